"""The limit on what one object may unpack to."""

from bucketload.errors import BadFile
from bucketload.errors.causes import Kind

MAX_EXPANSION = 500
FREE_EXPANSION_BYTES = 64 << 20  # Any archive may unpack to this much, however small it is.


class UnpackBudget:
    """Counts the bytes that one object unpacks to, and refuses it past a limit, in case it is a zip bomb."""

    def __init__(self, packed_bytes: int) -> None:
        self._left = max(FREE_EXPANSION_BYTES, packed_bytes * MAX_EXPANSION)

    def spend(self, count: int) -> None:
        self._left -= count
        if self._left < 0:
            problem = f"it unpacks to over {MAX_EXPANSION} times its size, the limit"
            raise BadFile(Kind.LIMIT, problem, remedy="Send it unpacked")
