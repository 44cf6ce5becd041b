"""`--audio`: each source's sound, cut into clips."""

import errno
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from rtloc.errors import InputError
from rtloc.messages import Audio, Estimate, Kind
from rtloc.service.clipfolder import Clip, ClipFolder
from rtloc.service.retention import Limits, has_room
from rtloc.service.sink import Sink

LONGEST_S = 60.0  # so that a fan's sound is listed, and can be deleted, while it goes on
LONG_S = 30.0  # from here on, a clip ends at its source's next pause
SHORTEST_S = 1.0  # before a change of label ends it, since a source may sit on a zone's edge
FEWEST_CLIPS = 8  # within a limit on size, so that deleting one leaves most of it filled
FADE_S = 0.01  # long enough not to click
SAMPLE_BYTES = 4


class _OpenClip:
    """Its last few samples are held back, so that it can end with a fade."""

    def __init__(self, folder: ClipFolder, first: Audio, start_s: float) -> None:
        self._folder, self._first, self._start_s = folder, first, start_s
        self._labels: Counter[str] = Counter()
        self._kinds: Counter[Kind] = Counter()
        self._held = np.zeros(0, np.float32)
        self._noted: Clip | None = None
        self._wav = folder.begin(first.rate_hz)
        self.rate_hz, self.frames = first.rate_hz, 0

    @property
    def duration_s(self) -> float:
        return self.frames / self.rate_hz

    @property
    def label(self) -> str | None:
        return max(self._labels, key=self._labels.__getitem__, default=None)

    def leads_to(self, audio: Audio) -> bool:
        gap_s = audio.time_s - self._start_s - self.duration_s
        return audio.rate_hz == self.rate_hz and abs(gap_s) * self.rate_hz < 0.5

    def write(self, samples: np.ndarray, audio: Audio) -> None:
        if audio.kind:
            self._kinds[audio.kind] += 1
        if audio.label:
            self._labels[audio.label] += 1
        if (clip := self._clip()) != self._noted:
            self._folder.note(clip)
            self._noted = clip
        waiting = np.concatenate([self._held, samples])
        ready = max(len(waiting) - round(FADE_S * self.rate_hz), 0)
        self._wav.write(waiting[:ready])
        self._held, self.frames = waiting[ready:], self.frames + len(samples)

    def close(self, fade: bool) -> None:
        try:
            self._wav.write(self._held * np.linspace(1, not fade, len(self._held)))
        finally:
            self._wav.close()
            self._folder.finish(self._noted or self._clip())

    def _clip(self) -> Clip:
        first, name = self._first, self._wav.path.name
        start_s = round(self._start_s, 9)
        kind = max(self._kinds, key=self._kinds.__getitem__, default=None)
        return Clip(first.stream, first.run, first.id, self.label, kind, name, start_s, 0.0)


class Clips(Sink):
    """Writes in `folder`, beside any earlier clips. `on_clip` is told of each finished one.

    If `live`, it pauses while the disk is nearly full; otherwise that is an error.
    """

    topics = ("opened", "audio", "estimate")

    def __init__(
        self,
        folder: Path,
        limits: Limits,
        live: bool = False,
        on_clip: Callable[[Clip], None] | None = None,
    ) -> None:
        self._path, self._limits, self._live, self._on_clip = folder, limits, live, on_clip
        self._most_frames = limits.max_bytes / FEWEST_CLIPS / SAMPLE_BYTES
        self._open: dict[int, _OpenClip] = {}
        self._folder: ClipFolder | None = None
        try:
            self._claim()
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise InputError(
                    f"cannot write clips in {folder}: {error.strerror}; "
                    "give --audio a writable folder"
                ) from None
            self._fail(error)

    def send(self, topic: str, message: Any) -> None:
        try:
            if topic == "audio":
                self._write(message)
            elif topic == "estimate":
                self._review(message)
            else:
                self._end_all()
        except OSError as error:
            self._fail(error)

    def finish(self) -> None:
        try:
            self._end_all()
        except OSError as error:
            self._fail(error)

    def close(self) -> None:
        self._salvage()
        if self._folder:
            self._folder.close()

    def _claim(self) -> ClipFolder:
        self._folder = self._folder or ClipFolder(self._path, self._limits, self._on_clip)
        return self._folder

    def _write(self, audio: Audio) -> None:
        samples, folder = np.frombuffer(audio.samples, "<f4"), self._claim()
        folder.prune(SAMPLE_BYTES * (len(samples) + sum(c.frames for c in self._open.values())))
        if not has_room(self._path):
            raise OSError(errno.ENOSPC, "its disk is nearly full")
        if clip := self._open.get(audio.id):
            is_renamed = audio.label and clip.label and audio.label != clip.label
            if not clip.leads_to(audio):
                self._end(audio.id)
            elif is_renamed and clip.duration_s >= SHORTEST_S:
                self._end(audio.id, fade=False)
        most, done = max(int(min(LONGEST_S * audio.rate_hz, self._most_frames)), 1), 0
        while done < len(samples):
            if audio.id not in self._open:
                self._open[audio.id] = _OpenClip(folder, audio, audio.time_s + done / audio.rate_hz)
            clip = self._open[audio.id]
            piece = samples[done : done + most - clip.frames]
            clip.write(piece, audio)
            done += len(piece)
            if clip.frames == most:
                self._end(audio.id, fade=False)
        self.trouble = None

    def _review(self, estimate: Estimate) -> None:
        sources = {source.id: source for source in estimate.sources}
        for id, clip in list(self._open.items()):
            if id not in sources:
                self._end(id)
            elif clip.duration_s >= LONG_S and not sources[id].active:
                self._end(id, fade=False)
        if self._folder:
            self._folder.prune(0)  # clips grow old in a silent room too

    def _end(self, id: int, fade: bool = True) -> None:
        self._open.pop(id).close(fade)

    def _end_all(self) -> None:
        for id in list(self._open):
            self._end(id)

    def _salvage(self) -> None:
        for id in list(self._open):
            with suppress(OSError):  # its notes remain, and it is listed once there is room
                self._end(id)

    def _fail(self, error: OSError) -> None:
        self._salvage()
        self.trouble = (
            f"cannot write clips in {self._path}: {error.strerror}; make room, or set --keep-gb"
        )
        if not self._live:
            raise InputError(self.trouble) from None
