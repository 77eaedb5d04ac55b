"""What a destination can store. Each one declares its own, and files are validated against them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Capabilities:
    """Only what warehouses disagree on. Names are the same in all of them, so that a source can move to another."""

    title: str
    """What a message calls the warehouse."""
    max_columns: int
    """Not counting the lineage columns."""
    stores_nul: bool
    """Whether text and JSON may hold the character U+0000."""
