"""One recording's messages, kept on disk in parts that a browser can fetch in any order."""

import gzip
import os
from typing import IO, Any

import msgspec

from rtloc.service.wire import plain_number

PART_S = 10.0
STANDING = ("scene", "status", "site")  # each holds until the next

encode = msgspec.json.Encoder(enc_hook=plain_number).encode


class Tape:
    """Part n is a gzipped JSON list of [time_s, topic, message], from n × `PART_S` on.

    A message without a time of its own has that of the one before. Each part opens with the
    messages that still stand, so it can be read alone. Tapes may share one `spool`.
    """

    def __init__(self, spool: IO[bytes]) -> None:
        self._spool = spool
        self._time_s = 0.0
        self._extents: list[tuple[int, int]] = []  # each closed part's size and offset
        self._open: list[bytes] = []
        self._standing: dict[str, bytes] = {}

    def add(self, topic: str, message: Any) -> None:
        self._time_s = max(self._time_s, getattr(message, "time_s", 0.0))
        if self._time_s // PART_S > len(self._extents):
            self._close_part()
            if skipped := int(self._time_s // PART_S) - len(self._extents):
                self._close_part()
                self._extents += self._extents[-1:] * (skipped - 1)
        self._open.append(entry := encode((self._time_s, topic, message)))
        if topic in STANDING:
            self._standing[topic] = entry

    def end(self) -> None:
        """Free the memory of the last part."""
        self._close_part()

    def part(self, number: int) -> bytes:
        """Raises `IndexError` beyond the end."""
        if number == len(self._extents):
            return self._packed()
        return os.pread(self._spool.fileno(), *self._extents[number])

    def _packed(self) -> bytes:
        return gzip.compress(b"[%b]" % b",".join(self._open), compresslevel=1)

    def _close_part(self) -> None:
        offset = self._spool.tell()
        self._extents.append((self._spool.write(self._packed()), offset))
        self._spool.flush()
        self._open = list(self._standing.values())
