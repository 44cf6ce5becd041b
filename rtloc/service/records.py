"""Messages as lines of JSON or CSV, and how to tell a file of such lines from any other."""

import csv
import io
from collections.abc import Iterable, Sequence
from dataclasses import MISSING, Field, fields
from typing import IO, Any, get_args, get_type_hints

import msgspec

from rtloc.service.wire import MAX_MESSAGE_BYTES, plain_number

_BOM = b"\xef\xbb\xbf"
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


class JsonLines:
    """A line for each message of the dataclass `kind`."""

    name, header = "JSON Lines", b""

    def __init__(self, kind: type) -> None:
        self._kind = kind
        self._encode = msgspec.json.Encoder(enc_hook=plain_number).encode

    def lines(self, message: Any) -> bytes:
        return self._encode(message) + b"\n"

    def carry_on(self, file: IO[bytes]) -> bool:
        """Whether the file's first whole line is such a message."""
        keys = [field.name for field in fields(self._kind)]
        opening = f'{{"{keys[0]}":'.encode()
        while line := file.readline(MAX_MESSAGE_BYTES):
            line = line.removeprefix(_BOM).strip(b"\0 \r\n")
            try:
                record = msgspec.json.decode(line)
            except (ValueError, msgspec.DecodeError):
                if line[: len(opening)] == opening[: len(line)]:
                    continue  # a crash cut it short
                return False
            try:
                msgspec.convert(record, self._kind)
            except msgspec.ValidationError:
                return False
            return set(record) <= set(keys)
        return True


class Csv:
    """A row for each of a message's `sources`, beside its other fields; else one row for it."""

    name = "CSV"

    def __init__(self, kind: type) -> None:
        self._fields = _flattened(kind)
        self._columns = [field.name for field in self._fields]
        self.header = _csv_lines([self._columns])

    def lines(self, message: Any) -> bytes:
        return _csv_lines(
            [getattr(source, name, getattr(message, name, None)) for name in self._columns]
            for source in getattr(message, "sources", None) or [None]
        )

    def carry_on(self, file: IO[bytes]) -> bool:
        """Whether the file's header has the essential columns. If so, rows will follow it."""
        line = file.readline(MAX_MESSAGE_BYTES).removeprefix(_BOM).decode(errors="replace")
        try:
            header = next(csv.reader([line]), [])
        except csv.Error:
            return False
        known = set(self._columns)
        self._columns = [name if name in known else "" for name in header]
        essential = (f.name for f in self._fields if f.default is f.default_factory is MISSING)
        return set(header) >= set(essential)


def _flattened(kind: type) -> list[Field[Any]]:
    """A message's fields, with those of a source in the place of `sources`."""
    hints = get_type_hints(kind)
    return [
        each
        for field in fields(kind)
        if field.metadata.get("in_csv", True)
        for each in (fields(get_args(hints["sources"])[0]) if field.name == "sources" else [field])
    ]


def _csv_lines(rows: Iterable[Sequence[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows([_cell(value) for value in row] for row in rows)
    return text.getvalue().encode()


def _cell(value: Any) -> Any:
    if isinstance(value, list):
        value = ";".join(map(str, value))
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS):
        return f"'{value}"  # or a spreadsheet would run it
    return value
