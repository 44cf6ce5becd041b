"""The header that GNU Radio's ZeroMQ sinks put before the samples when Pass Tags is on."""

import struct
from dataclasses import dataclass

MAGIC = struct.pack("=HB", 0x5FF0, 1)
_HEADER = struct.Struct("=3xQQ")
# Serialised PMTs, by type byte: numbers, other fixed sizes, and a uniform vector's element sizes.
_NUMBERS = {0x03: ">i", 0x04: ">d", 0x0B: ">Q", 0x0D: ">q"}
_FIXED_BYTES = {0x00: 0, 0x01: 0, 0x05: 16, 0x06: 0}
_ELEMENT_BYTES = dict(enumerate((1, 1, 2, 2, 4, 4, 8, 8, 4, 8, 8, 16)))
_SYMBOL, _PAIR, _VECTOR, _DICTIONARY, _UNIFORM, _TUPLE = 0x02, 0x07, 0x08, 0x09, 0x0A, 0x0C


@dataclass(frozen=True)
class Tags:
    """`tags` holds (item index, key, value); a value that is no number or symbol is None."""

    first_item: int
    tags: list[tuple[int, object, object]]
    size_bytes: int

    @classmethod
    def parse(cls, message: memoryview) -> "Tags | None":
        """The header of `message`, or None if it does not begin with a well-formed one."""
        if message[: len(MAGIC)] != MAGIC:
            return None
        try:
            (first_item, count), at, tags = _HEADER.unpack_from(message), _HEADER.size, []
            for _ in range(count):
                (item,) = struct.unpack_from("=Q", message, at)
                key, at = _read(message, at + 8)
                value, at = _read(message, at)
                _, at = _read(message, at)
                tags.append((item, key, value))
        except (struct.error, LookupError):
            return None
        return cls(first_item, tags, at) if at <= len(message) else None


def _read(message: memoryview, at: int) -> tuple[object, int]:
    """The PMT at `at`, and where the next begins. Containers are stepped over, to any depth."""
    value, inside, at = _read_one(message, at)
    while inside:
        _, more, at = _read_one(message, at)
        inside += more - 1
    return value, at


def _read_one(message: memoryview, at: int) -> tuple[object, int, int]:
    """A PMT's value, how many PMTs it contains, and where its own bytes end."""
    kind, at = message[at], at + 1
    if kind in _NUMBERS:
        form = _NUMBERS[kind]
        return struct.unpack_from(form, message, at)[0], 0, at + struct.calcsize(form)
    if kind == _SYMBOL:
        end = at + 2 + struct.unpack_from(">H", message, at)[0]
        return bytes(message[at + 2 : end]), 0, end
    if kind in (_PAIR, _DICTIONARY):
        return None, 2, at
    if kind in (_VECTOR, _TUPLE):
        return None, struct.unpack_from(">I", message, at)[0], at + 4
    if kind == _UNIFORM:
        element, count, padding = struct.unpack_from(">BIB", message, at)
        return None, 0, at + 6 + padding + count * _ELEMENT_BYTES[element]
    return None, 0, at + _FIXED_BYTES[kind]
