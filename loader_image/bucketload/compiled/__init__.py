"""The loops that touch every byte, in Cython. They know only what is usual, and leave the rest to Python's rules."""
