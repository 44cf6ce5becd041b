"""Bytes from a file or a pipe, without ever hanging on a live one."""

import os
import select
import stat
import time
from collections.abc import Generator
from pathlib import Path
from typing import TypeVar

from rtloc.errors import InputError
from rtloc.hw.source import PATIENCE_S, POLL_S, Outage

Result = TypeVar("Result")
Waiting = Generator[Outage, None, Result]  # `result = yield from ...` passes outages on


class ByteStream:
    """The file at `path`, or standard input for None. `size` is None for a pipe."""

    def __init__(self, path: Path | None, live: bool = False) -> None:
        self.name, self.live = str(path or "standard input"), live
        try:
            self._file = open(path or 0, "rb", buffering=0, closefd=path is not None)  # noqa: SIM115
        except OSError as error:
            raise unreadable(self.name, error) from None
        if self._file.isatty():
            raise InputError(f"{self.name} is a terminal; pipe samples into it, or name a file")
        status = os.fstat(self._file.fileno())
        self.size = status.st_size if stat.S_ISREG(status.st_mode) else None
        self.position = 0
        self._ahead = b""

    def some(self, most: int) -> Waiting[bytes]:
        """Whatever has arrived, up to `most` bytes; nothing only at the end."""
        data, self._ahead = self._ahead[:most], self._ahead[most:]
        data = data or (yield from self._arrivals(most))
        self.position += len(data)
        return data

    def peek(self, count: int) -> Waiting[bytes]:
        """The next `count` bytes, which stay unread; fewer only at the end."""
        while len(self._ahead) < count:
            if not (data := (yield from self._arrivals(count - len(self._ahead)))):
                break
            self._ahead += data
        return self._ahead[:count]

    def take(self, count: int) -> Waiting[bytes]:
        yield from self.peek(count)
        return (yield from self.some(count))

    def skip(self, count: int) -> Waiting[None]:
        while count > 0 and (data := (yield from self.some(min(count, 1 << 20)))):
            count -= len(data)

    def close(self) -> None:
        self._file.close()

    def _arrivals(self, most: int) -> Waiting[bytes]:
        since_s = time.monotonic()
        while self.size is None and not select.select([self._file], [], [], POLL_S)[0]:
            if self.live and time.monotonic() - since_s >= PATIENCE_S:
                yield Outage(f"nothing is arriving on {self.name}")
        try:
            return self._file.read(most) or b""
        except OSError as error:
            raise unreadable(self.name, error) from None


def finish(waiting: Waiting[Result]) -> Result:
    """The result, however long it takes."""
    try:
        while True:
            next(waiting)
    except StopIteration as end:
        return end.value


def unreadable(name: object, error: OSError) -> InputError:
    return InputError(f"cannot read {name}: {error.strerror or error}; check the path")
