"""Messages as JSON Lines or CSV, on standard output or in a file."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any, Literal

from rtloc.errors import InputError
from rtloc.hw.files.staging import replacing
from rtloc.messages import Estimate
from rtloc.service.locks import try_lock
from rtloc.service.records import Csv, JsonLines
from rtloc.service.sink import Sink

Form = Literal["jsonl", "csv"]
Mode = Literal["append", "empty", "replace"]


class Log(Sink):
    """Writes each message of one topic whole and at once, so that a crash costs at most a line.

    With no `path` it writes to standard output. A file is locked while it is open, and is not
    changed until there is something to put in it. `mode` says what becomes of one that exists: it
    is added to, or emptied first, or replaced only by `finish`, when the new one is complete.
    """

    def __init__(
        self,
        form: Form,
        path: Path | None = None,
        mode: Mode = "append",
        topic: str = "estimate",
        kind: type = Estimate,
    ) -> None:
        self.topics = (topic,)
        self._path, self._mode = path, mode
        self._records = Csv(kind) if form == "csv" else JsonLines(kind)
        self._preamble = self._records.header
        self._claimed: IO[bytes] | None = None
        self._file: IO[bytes] | None = None
        with ExitStack() as held, self._explaining():
            if path and (path.is_file() or not path.exists()):
                self._claim(path, held)
            self._held = held.pop_all()

    def send(self, topic: str, message: Any) -> None:
        self._put(self._records.lines(message))

    def finish(self) -> None:
        """Make sure that the file and its header exist, even if nothing was written."""
        self._put(b"")
        self._held.close()

    def close(self) -> None:
        with suppress(InputError):  # leaving by an error abandons an unfinished replacement
            self._held.__exit__(InputError, InputError("unfinished"), None)

    def _claim(self, path: Path, held: ExitStack) -> None:
        is_new = not os.path.lexists(path)
        self._claimed = file = held.enter_context(path.open("a+b", buffering=0))
        if not try_lock(file):
            raise InputError(
                f"{path} is being written by another rtloc; stop that one, or give --out another "
                "name. `rtloc listen` can log several daemons in one file"
            )
        if is_new:
            held.callback(self._remove_if_unused, path)
        if not path.stat().st_size:
            self._mode = "append"
        elif self._mode == "append":
            self._carry_on_from(path)

    def _remove_if_unused(self, path: Path) -> None:
        if self._file is None:
            path.unlink(missing_ok=True)

    def _carry_on_from(self, path: Path) -> None:
        """Append only to a log of the same kind, and end a line that a crash cut short."""
        with path.open("rb") as file:
            if not self._records.carry_on(file):
                raise InputError(
                    f"{path} exists and is not a {self._records.name} log of `{self.topics[0]}` "
                    "messages; give --out another name"
                )
            file.seek(-1, os.SEEK_END)
            self._preamble = b"" if file.read() == b"\n" else b"\n"

    def _open(self) -> IO[bytes]:
        """Unbuffered, so that a pipe that is stuck holds no lock of Python's."""
        if self._path is None:
            return self._held.enter_context(os.fdopen(os.dup(sys.stdout.fileno()), "wb", 0))
        if self._claimed is None or self._mode == "replace":
            draft = self._held.enter_context(replacing(self._path))
            return self._held.enter_context(draft.open("wb", buffering=0))
        if self._mode == "empty":
            self._claimed.truncate(0)
        return self._claimed

    def _put(self, lines: bytes) -> None:
        with self._explaining():
            if self._file is None:
                self._file, lines = self._open(), self._preamble + lines
            written = 0
            try:
                while written < len(lines):
                    written += self._file.write(lines[written:])
            except OSError:
                if written and self._file is self._claimed:  # a full disk leaves no half line
                    self._file.truncate(self._file.tell() - written)
                raise

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except BrokenPipeError:
            raise
        except OSError as error:
            raise InputError(
                f"cannot write to {self._path or 'standard output'}: {error.strerror}; "
                "make room, or write somewhere else"
            ) from None
