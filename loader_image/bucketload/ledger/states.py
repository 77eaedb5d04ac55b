"""The states of an entry. docs/architecture.md has the diagram, and `transitions` makes every change."""

from enum import StrEnum


class State(StrEnum):
    LOADED = "loaded"
    """Its rows went into the table."""
    HELD = "held"
    """It cannot be loaded faithfully, and waits for a person or for other settings."""
    PENDING = "pending"
    """It waits for a loader."""
    REPLACED = "replaced"
    """Another version or delivery has taken its place."""
    IGNORED = "ignored"
    """It is not to be loaded: for good, or only while the source's settings stay as they are."""
    MISSING = "missing"
    """It was deleted or overwritten before it was read."""
    ADOPTED = "adopted"
    """Another tool loaded it, so it was never read."""
    UNLOADED = "unloaded"
    """A person took its rows out of the table."""
