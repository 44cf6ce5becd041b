"""Estimates as JSON Lines or CSV, on standard output or in a file."""

import contextlib
import csv
import io
import os
import sys
from collections.abc import Iterable, Sequence
from dataclasses import fields
from pathlib import Path
from typing import IO, Any, Literal

import msgspec

from rtloc.errors import InputError
from rtloc.messages import Estimate, Source
from rtloc.service.wire import plain_number

Form = Literal["jsonl", "csv"]

_OWN = [field.name for field in fields(Estimate) if field.name not in ("sources", "unplaced")]
_SOURCES = [field.name for field in fields(Source)]
ESTIMATE_COLUMNS = (*_OWN, *_SOURCES, "unplaced")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


class Log:
    """Writes each record whole and at once, so that a crash costs at most the last line.

    With no `path` it writes to standard output. A file is not touched until there is something to
    put in it. `mode` is `open`'s: "x" makes a new file, "w" replaces one and "a" appends.
    """

    def __init__(
        self,
        form: Form,
        path: Path | None = None,
        mode: Literal["x", "w", "a"] = "x",
        columns: Sequence[str] = ESTIMATE_COLUMNS,
    ) -> None:
        self._form, self._path, self._mode = form, path, mode
        self._file: IO[bytes] | None = None
        self._json = msgspec.json.Encoder(enc_hook=plain_number).encode
        self._preamble = _csv_lines([columns]) if form == "csv" else b""
        if path and mode == "a":
            self._carry_on_from(path)

    def write(self, record: Any) -> None:
        """Add an `Estimate`, or a flat dataclass whose fields are the columns."""
        self._put(_csv_lines(_rows(record)) if self._form == "csv" else self._json(record) + b"\n")

    def finish(self) -> None:
        """Make sure that the file and its header exist, even if nothing was written."""
        self._put(b"")

    def close(self) -> None:
        if self._path and self._file:
            with contextlib.suppress(OSError):  # the write that failed has already said so
                self._file.close()

    def _put(self, lines: bytes) -> None:
        try:
            if self._file is None:
                self._file = self._path.open(f"{self._mode}b") if self._path else sys.stdout.buffer
                lines = self._preamble + lines
            self._file.write(lines)
            self._file.flush()
        except BrokenPipeError:
            raise
        except OSError as error:
            raise InputError(
                f"cannot write to {self._path or 'standard output'}: {error.strerror}; "
                "make room, or write somewhere else"
            ) from None

    def _carry_on_from(self, path: Path) -> None:
        """Append only to a log of the same form, and end a line that a crash cut short."""
        if not path.is_file() or not path.stat().st_size:
            return
        expected = self._preamble.rstrip() or b"{"
        with path.open("rb") as file:
            start = file.read(len(expected) + 3).removeprefix(b"\xef\xbb\xbf")
            file.seek(-1, os.SEEK_END)
            self._preamble = b"" if file.read() == b"\n" else b"\n"
        if start[: len(expected)] != expected[: len(start)]:
            raise InputError(
                f"{path} exists and is not a {self._form.upper()} log of estimates; "
                "give --out another name"
            )


def _rows(record: Any) -> list[list[Any]]:
    if not isinstance(record, Estimate):
        return [[getattr(record, field.name) for field in fields(record)]]
    own = [getattr(record, name) for name in _OWN]
    sources = [[getattr(source, name) for name in _SOURCES] for source in record.sources]
    return [[*own, *cells, record.unplaced] for cells in sources or [[None] * len(_SOURCES)]]


def _csv_lines(rows: Iterable[Sequence[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows([_cell(value) for value in row] for row in rows)
    return text.getvalue().encode()


def _cell(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS):
        return f"'{value}"  # or a spreadsheet would run it
    return value
