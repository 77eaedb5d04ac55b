"""IP addresses, each with an optional prefix length, as in `10.0.0.0/8`."""

import re
import socket
from collections.abc import Callable
from typing import NamedTuple, Self

import pyarrow as pa

_ADDRESS = re.compile(r"([0-9a-fA-F:.]{2,45})(?:/(0|[1-9][0-9]{0,2}))?")


class Address(NamedTuple):
    octets: bytes
    prefix_bits: int

    @classmethod
    def parse(cls, text: str) -> Self | None:
        """None for anything doubtful, such as 010.0.0.1, which some read as octal."""
        if not (match := _ADDRESS.fullmatch(text)) or re.search(r"\.0\d|(^|:)0\d+\.", text):
            return None
        try:
            octets = socket.inet_pton(socket.AF_INET6 if ":" in text else socket.AF_INET, match[1])
        except OSError:
            return None
        bits = int(match[2] or 8 * len(octets))
        return cls(octets, bits) if bits <= 8 * len(octets) else None

    @property
    def is_v4(self) -> bool:
        return len(self.octets) == 4

    def __str__(self) -> str:
        """The one spelling that is stored, so that equal addresses are equal as text."""
        text = socket.inet_ntop(socket.AF_INET if self.is_v4 else socket.AF_INET6, self.octets)
        return text if self.prefix_bits == 8 * len(self.octets) else f"{text}/{self.prefix_bits}"


def map_addresses(text: pa.Array, write: Callable[[Address], str | bytes], type: pa.DataType) -> pa.Array:
    """Write each address anew, and null whatever is not one."""
    coded = text.dictionary_encode()
    parsed = map(Address.parse, coded.dictionary.to_pylist())
    return pa.array([address and write(address) for address in parsed], type).take(coded.indices)
