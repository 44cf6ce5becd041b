"""A folder of clips and its index, which stay true through a kill, a full disk and a size limit.

    000012-Anna.wav             a finished clip: a serial number, and its label as far as is safe
    index.jsonl                 a `Clip` for each finished one
    000013.wav  000013.open     one that is being written, and what is known of it so far

The next process to use the folder finishes any clip that was left open.
"""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from rtloc.errors import InputError
from rtloc.hw.files.growing import GrowingWav, layout
from rtloc.hw.files.staging import replacing
from rtloc.messages import Kind
from rtloc.service.locks import try_lock
from rtloc.service.retention import Limits, Retention

INDEX = "index.jsonl"
LOCK = ".rtloc.lock"
LABEL_CHARACTERS = 40  # of up to four bytes each; a file's name may have 255 bytes
MOST_STALE = 0.05  # the share of the index's lines that may outlast their clips
_NAME = re.compile(r"(?P<serial>\d{6,})(-[\w-]*)?\.(wav|open)")


class Clip(msgspec.Struct, frozen=True):
    """A line of the index. `start_s` is the stream time of the first sample of `file`."""

    stream: str
    run: int
    id: int
    label: str | None
    kind: Kind | None
    file: str
    start_s: float
    duration_s: float


class ClipFolder:
    """Only one process at a time may have it. `on_clip` is told of each clip that it makes."""

    def __init__(
        self, folder: Path, limits: Limits, on_clip: Callable[[Clip], None] | None = None
    ) -> None:
        self.path, self._index, self._on_clip = folder, folder / INDEX, None
        folder.mkdir(parents=True, exist_ok=True)
        if _is_foreign(self._index):
            raise InputError(f"{self._index} is not an index of clips; give --audio another folder")
        self._lock = (folder / LOCK).open("ab")
        if not try_lock(self._lock):
            self._lock.close()
            raise InputError(
                f"another rtloc is writing clips in {folder}; give each its own folder"
            )
        self._index.touch()
        listed = [clip.file for clip in _clips_in(self._index)]
        names = filter(None, map(_NAME.fullmatch, [*listed, *(p.name for p in folder.iterdir())]))
        self._serial = max((int(name["serial"]) for name in names), default=0)
        self._lines, self._stale = len(listed), 0
        own = ([folder / name] for name in listed if _NAME.fullmatch(name))
        self._retention = Retention(limits, own)
        self._unlisted = [*self._left_open(set(listed))]
        with suppress(OSError):  # on a full disk, they wait for the next clip
            self._list()
        self._on_clip = on_clip

    def begin(self, rate_hz: float) -> GrowingWav:
        self._serial += 1
        return GrowingWav(self.path / f"{self._serial:06}.wav", rate_hz)

    def note(self, clip: Clip) -> None:
        """Keep what is known of an open clip, in case this process is killed."""
        _append(self._notes(clip), clip)

    def finish(self, clip: Clip) -> None:
        """Name and list an open clip, whose file is closed."""
        self._unlisted.append(clip)
        self._list()

    def prune(self, open_bytes: int) -> None:
        self._forget(self._retention.prune(open_bytes), MOST_STALE)

    def close(self) -> None:
        if not self._lock.closed:
            with suppress(OSError):
                self._list()
            self._forget([], 0.0)
            self._lock.close()

    def _notes(self, clip: Clip) -> Path:
        return (self.path / clip.file).with_suffix(".open")

    def _left_open(self, listed: set[str]) -> Iterator[Clip]:
        for notes in sorted(self.path.glob("*.open")):
            *_, clip = None, *_clips_in(notes)
            if clip and _NAME.fullmatch(notes.name) and clip.file == f"{notes.stem}.wav":
                if _final_name(clip) in listed:
                    notes.unlink()
                else:
                    yield clip

    def _list(self) -> None:
        """Each step can be taken again, so a kill or a failure between any two loses nothing."""
        while self._unlisted:
            clip = self._unlisted[0]
            path = self.path / _final_name(clip)
            with suppress(FileNotFoundError):
                (self.path / clip.file).rename(path)
            rate_hz, _, frames = layout(path) or (1, 1, 0)
            done = msgspec.structs.replace(clip, file=path.name, duration_s=frames / rate_hz)
            if frames:
                _append(self._index, done)
            else:
                path.unlink(missing_ok=True)
            del self._unlisted[0]
            self._notes(clip).unlink(missing_ok=True)
            if frames:
                self._lines += 1
                if self._on_clip:
                    self._on_clip(done)
                self._forget(self._retention.add([path]), MOST_STALE)

    def _forget(self, deleted: list[Path], most_stale: float) -> None:
        """Drop deleted clips from the index, in batches, since each time costs a whole copy."""
        self._stale += len(deleted)
        if self._stale > most_stale * self._lines:
            with suppress(InputError):  # there is no room for the copy just now
                kept = [clip for clip in _clips_in(self._index) if (self.path / clip.file).exists()]
                with replacing(self._index) as draft:
                    draft.write_bytes(msgspec.json.Encoder().encode_lines(kept))
                self._lines, self._stale = len(kept), 0


def _final_name(clip: Clip) -> str:
    label = re.sub(r"[^\w-]+", "_", clip.label or "")[:LABEL_CHARACTERS]
    return f"{Path(clip.file).stem}-{label}.wav" if label else clip.file


def _append(path: Path, clip: Clip) -> None:
    """Add a whole line or nothing, after ending any line that a power cut left unfinished."""
    with path.open("a+b", buffering=0) as file:
        size = file.seek(0, os.SEEK_END)
        is_ended = not size or os.pread(file.fileno(), 1, size - 1) == b"\n"
        line = b"\n" * (not is_ended) + msgspec.json.encode(clip) + b"\n"
        try:
            while line:
                line = line[file.write(line) :]
        except OSError:
            file.truncate(size)
            raise


def _clips_in(path: Path) -> Iterator[Clip]:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for line in file:
            with suppress(msgspec.DecodeError):
                yield msgspec.json.decode(line, type=Clip)


def _is_foreign(index: Path) -> bool:
    """Whether it holds something other than clips, or than the start of one."""
    if not index.exists() or next(_clips_in(index), None):
        return False
    with index.open("rb") as file:
        line = file.readline(1 << 16).strip(b"\0")
    return line.endswith(b"\n") or line[:10] != b'{"stream":'[: len(line)]
