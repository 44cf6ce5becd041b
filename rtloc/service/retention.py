"""Keeping a folder that grows for ever within its limits, and off the last of the disk."""

import math
import shutil
import time
from collections import deque
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

RESERVE_BYTES = 1 << 30
RESERVE_SHARE = 0.05  # of a disk that is too small to spare that much


class Limits(NamedTuple):
    """With neither limit, nothing is ever deleted."""

    max_bytes: float = math.inf
    max_age_s: float = math.inf


class _Group(NamedTuple):
    paths: Sequence[Path]
    size_bytes: int
    written_s: float


class Retention:
    """Deletes the oldest of the files that it is given, in groups that belong together.

    `existing` are earlier runs' groups, oldest first. Only files that rtloc made may be given.
    """

    def __init__(self, limits: Limits, existing: Iterable[Sequence[Path]] = ()) -> None:
        self._limits, self._bytes = limits, 0
        self._groups: deque[_Group] = deque()
        if limits != Limits():
            for paths in existing:
                self._note(paths)

    def add(self, paths: Sequence[Path]) -> list[Path]:
        """Take a finished group, and prune."""
        if self._limits != Limits():
            self._note(paths)
        return self.prune()

    def prune(self, open_bytes: int = 0) -> list[Path]:
        """Delete until the rest, with `open_bytes` more, is within the limits. Gives what went."""
        max_bytes, max_age_s = self._limits
        deleted: list[Path] = []
        while self._groups and (
            self._bytes + open_bytes > max_bytes
            or time.time() - self._groups[0].written_s > max_age_s
        ):
            paths, size_bytes, _ = self._groups.popleft()
            self._bytes -= size_bytes
            for path in paths:
                path.unlink(missing_ok=True)
            deleted += paths
        return deleted

    def _note(self, paths: Sequence[Path]) -> None:
        size_bytes, written_s = 0, 0.0
        for path in paths:
            with suppress(FileNotFoundError):
                status = path.stat()
                size_bytes, written_s = size_bytes + status.st_size, max(written_s, status.st_mtime)
        self._groups.append(_Group(paths, size_bytes, written_s))
        self._bytes += size_bytes


def has_room(folder: Path) -> bool:
    """Whether its disk has more free than the reserve that is left to everything else."""
    usage = shutil.disk_usage(folder)
    return usage.free >= min(RESERVE_BYTES, RESERVE_SHARE * usage.total)
