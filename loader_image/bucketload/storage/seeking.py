"""What the streams that can be read at any place have in common."""

import io


class Seeking(io.IOBase):
    """A seek only moves `_position`. The next read does whatever that takes."""

    size: int
    _position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(offset + (0, self._position, self.size)[whence], 0)
        return self._position
