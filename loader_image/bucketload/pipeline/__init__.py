"""The work itself, written once for every format, mode and destination.

plan → load → prepare → commit is the way of a file. `operations`, `reloading` and `restoring` are what people ask for.
"""
