"""Thrift's compact encoding, for the parts of a file that PyArrow does not show: page headers, and the schema."""

from collections.abc import Iterator
from typing import Any, TypeVar

Struct = dict[int, Any]
"""Values by their field numbers, which parquet.thrift in the format's specification gives."""
Value = TypeVar("Value")

_TRUE, _FALSE, _BYTE, _I16, _I32, _I64, _DOUBLE, _BINARY, _LIST, _SET, _MAP, _STRUCT = range(1, 13)


class Reader:
    """Decodes Thrift values from bytes.

    Raises EOFError where the data ends too soon, and ValueError where it is not Thrift.
    """

    def __init__(self, data: bytes | memoryview, position: int = 0) -> None:
        self._data, self.position = data, position

    def take(self, size: int) -> bytes | memoryview:
        start, self.position = self.position, self.position + size
        if self.position > len(self._data):
            raise EOFError("it is cut short")
        return self._data[start : self.position]

    def byte(self) -> int:
        try:
            byte = self._data[self.position]
        except IndexError as error:
            raise EOFError("it is cut short") from error
        self.position += 1
        return byte

    def varint(self) -> int:
        number = shift = 0
        while (byte := self.byte()) >= 0x80:
            number |= (byte & 0x7F) << shift
            if (shift := shift + 7) > 63:
                raise ValueError("a number is too long")
        return number | byte << shift

    def fields(self) -> Iterator[tuple[int, int]]:
        """Yield the number and type of each field of a struct. The caller must read each one's value."""
        number = 0
        while header := self.byte():
            number = number + (header >> 4) if header >> 4 else self.value(_I16)
            yield number, header & 0x0F

    def list_header(self) -> tuple[int, int]:
        """Read the count and type of a list's items."""
        count, type = divmod(self.byte(), 16)
        return self.varint() if count == 15 else count, type

    def struct(self) -> Struct:
        return {number: self.value(type) for number, type in self.fields()}

    def value(self, type: int) -> Any:
        if _I16 <= type <= _I64:
            zigzag = self.varint()
            return (zigzag >> 1) ^ -(zigzag & 1)
        if type == _STRUCT:
            return self.struct()
        if type in (_TRUE, _FALSE):
            return type == _TRUE
        if type in (_BYTE, _DOUBLE, _BINARY):
            return self.take(self.varint() if type == _BINARY else 8 if type == _DOUBLE else 1)
        if type in (_LIST, _SET):
            count, item = self.list_header()
            return [self.value(max(item, _BYTE)) for _ in range(count)]  # In a list, a boolean is a byte.
        raise ValueError(f"Parquet does not use Thrift's type {type}")


def field(struct: Struct, number: int, default: Value) -> Value:
    """Return an optional field. Raises ValueError unless it has the type of its default."""
    value: Value = struct.get(number, default)
    if type(value) is not type(default):
        raise ValueError("a field has the wrong type")
    return value


class Long(int):
    """An i64. Any other int is written as an i32."""


def encode(value: Any) -> bytes:
    """Encode an int, bytes, a list or a struct.

    A list must have 1 to 14 items, and a struct's fields must be in order and at most 15 apart.
    """
    if isinstance(value, int):
        return varint(value << 1)
    if isinstance(value, bytes):
        return varint(len(value)) + value
    if isinstance(value, list):
        return bytes([len(value) << 4 | _type_of(value[0])]) + b"".join(map(encode, value))
    encoded, previous = b"", 0
    for number, member in value.items():
        encoded += bytes([(number - previous) << 4 | _type_of(member)]) + encode(member)
        previous = number
    return encoded + b"\0"


def varint(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + varint(number >> 7)


def _type_of(value: Any) -> int:
    return {int: _I32, Long: _I64, bytes: _BINARY, list: _LIST, dict: _STRUCT}[type(value)]
