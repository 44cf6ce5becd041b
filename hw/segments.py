"""A daemon's recording: numbered WAV segments, each an unbroken stretch of the input.

The files of one run share a stem, the time at which it began:

    STEM.array.toml  STEM.settings.toml    what the daemon was told
    STEM.000000.wav  STEM.000000.json      float32 samples (IQ as channel pairs), and a `Segment`
    STEM.000000.poses.jsonl                for a moving array, a `Turn` at each change of pose

Any of them may be deleted. The samples that are left still replay, and keep their place in time.
"""

import logging
import re
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import groupby, takewhile
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np

from rtloc.errors import InputError
from rtloc.hw.files.growing import HEADER, layout
from rtloc.hw.hints import MAX_CHANNELS, MAX_RATE_HZ
from rtloc.hw.source import Block, SampleSource
from rtloc.messages import Pose

SEGMENT_S = 60.0
SEGMENT_BYTES = 1 << 30
BLOCK_BYTES = 1 << 20
ARRAY_ENDING, SETTINGS_ENDING = ".array.toml", ".settings.toml"
_NAME = re.compile(
    r"(?P<run>\d{8}T\d{9}Z)\.((?P<number>\d{6,})\.(wav|json|poses\.jsonl)|(array|settings)\.toml)"
)

_log = logging.getLogger(__name__)


class Segment(msgspec.Struct, frozen=True):
    """Where a segment lies in its run. `first_frame` counts lost and skipped frames too."""

    run: int
    first_frame: Annotated[int, msgspec.Meta(ge=0)]
    sample_rate_hz: Annotated[float, msgspec.Meta(ge=1, le=MAX_RATE_HZ)]
    channel_count: Annotated[int, msgspec.Meta(ge=1, le=MAX_CHANNELS)]
    carrier_hz: Annotated[float, msgspec.Meta(gt=0)] | None
    unix_s: float | None
    skipped_frames: Annotated[int, msgspec.Meta(ge=0)]
    restart: bool

    @property
    def dtype(self) -> np.dtype:
        return np.dtype("<c8" if self.carrier_hz else "<f4")

    @property
    def frame_bytes(self) -> int:
        return self.channel_count * self.dtype.itemsize

    @property
    def full_frames(self) -> float:
        """Its length if nothing interrupts it."""
        return min(SEGMENT_S * self.sample_rate_hz, SEGMENT_BYTES / self.frame_bytes)


class Turn(msgspec.Struct, frozen=True):
    """The array's pose from a frame of the run on."""

    frame: int
    pose: Pose


class SegmentFiles(NamedTuple):
    wav: Path
    notes: Path
    poses: Path


def segment_files(wav: Path) -> SegmentFiles:
    return SegmentFiles(wav, wav.with_suffix(".json"), wav.with_suffix(".poses.jsonl"))


def run_stem(folder: Path, run: int) -> Path:
    """`run` is the Unix time at which it began, in milliseconds."""
    return folder / f"{datetime.fromtimestamp(run // 1000, UTC):%Y%m%dT%H%M%S}{run % 1000:03}Z"


def recorded_runs(folder: Path) -> list[Path]:
    """The stem of each run that has segments in `folder`, oldest first."""
    names = {name["run"] for name in _names(folder) if name.string.endswith(".wav")}
    return [folder / name for name in sorted(names)]


def recorded_groups(folder: Path) -> Iterator[list[Path]]:
    """Each segment's files, oldest first. A run's own files go with its last segment."""
    for _, run in groupby(_names(folder), lambda name: name["run"]):
        groups = [
            [folder / name.string for name in names]
            for _, names in groupby(run, lambda name: name["number"])
        ]
        yield from groups[:-2]
        yield [path for group in groups[-2:] for path in group]


def _names(folder: Path) -> list[re.Match[str]]:
    """The names of a folder's recorded files, by run and number, with each run's own last."""
    names = filter(None, (_NAME.fullmatch(path.name) for path in folder.iterdir()))
    return sorted(names, key=lambda n: (n["run"], float(n["number"] or "inf"), n.string))


class Segments(SampleSource):
    """One recorded run, with the gaps, retunes, poses and times that the daemon saw."""

    def __init__(self, stem: Path) -> None:
        self.array_path = Path(f"{stem}{ARRAY_ENDING}")
        self.settings_path = Path(f"{stem}{SETTINGS_ENDING}")
        names = [name.string for name in _names(stem.parent) if name["run"] == stem.name]
        self._placed = _place([stem.parent / name for name in names if name.endswith(".wav")])
        if not self._placed:
            raise InputError(f"the run {stem.name} holds no samples; delete its files")
        first = next(iter(self._placed.values()))
        self.run, self.iq = first.run, bool(first.carrier_hz)
        self.sample_rate_hz, self.carrier_hz = first.sample_rate_hz, first.carrier_hz
        self.channel_count = first.channel_count
        self.total_frames = sum(map(_frames, self._placed))
        self.moving = any(name.endswith(".poses.jsonl") for name in names)

    def __iter__(self) -> Iterator[Block]:
        frame = 0
        for wav, segment in self._placed.items():
            # Frames that are missing before the first segment were deleted, not lost.
            gap = max(segment.first_frame - frame, 0)
            skipped = min(segment.skipped_frames, gap) if frame else gap
            tuning = segment.sample_rate_hz, segment.carrier_hz
            events: dict[str, Any] = {
                "unix_s": segment.unix_s,
                "lost_frames": gap - skipped,
                "skipped_frames": skipped,
                "restart": segment.restart,
            }
            for samples, pose in _read(wav, segment):
                yield Block(samples, *tuning, pose=pose, **events)
                frame, gap, events = frame + gap + len(samples), 0, {}


def _read(wav: Path, segment: Segment) -> Iterator[tuple[np.ndarray, Pose | None]]:
    """A segment's samples, cut wherever the pose changes."""
    turns, frame = _turns(wav), segment.first_frame
    starts = [turn.frame for turn in turns]
    with suppress(FileNotFoundError), wav.open("rb") as file:  # a daemon may be pruning the folder
        file.seek(HEADER.size)
        while True:
            passed, frames = bisect_right(starts, frame), BLOCK_BYTES // segment.frame_bytes
            if passed < len(starts):
                frames = min(frames, starts[passed] - frame)
            data = file.read(frames * segment.frame_bytes)
            if not (frames := len(data) // segment.frame_bytes):
                return
            samples = np.frombuffer(data, segment.dtype, frames * segment.channel_count)
            yield samples.reshape(frames, -1), turns[passed - 1].pose if passed else None
            frame += frames


def _turns(wav: Path) -> list[Turn]:
    turns = []
    with suppress(FileNotFoundError):
        for line in segment_files(wav).poses.read_bytes().splitlines():
            with suppress(msgspec.DecodeError):  # a crash may have cut the last
                turns.append(msgspec.json.decode(line, type=Turn))
    return turns


def _frames(wav: Path) -> int:
    _, _, frames = layout(wav) or (0, 0, 0)
    return frames


def _notes(wav: Path) -> Segment | None:
    try:
        return msgspec.json.decode(segment_files(wav).notes.read_bytes(), type=Segment)
    except (FileNotFoundError, msgspec.DecodeError):
        return None


def _place(wavs: list[Path]) -> dict[Path, Segment]:
    """Each segment that has samples, in its place. One without notes goes beside its neighbour."""
    frames = {wav: count for wav in wavs if (count := _frames(wav))}
    notes = {wav: _notes(wav) for wav in frames}
    if not notes:
        return {}
    # Those before the first with notes end where it begins; any other follows the one before it.
    early = list(takewhile(lambda wav: notes[wav] is None, frames))
    like = next(filter(None, notes.values()), None) or _bare(early[0])
    frame = max(like.first_frame - sum(frames[wav] for wav in early), 0)
    placed, follows_on = {}, False
    for wav, segment in notes.items():
        is_full = frames[wav] >= like.full_frames  # if not, it may have ended at a retune
        if segment:
            placed[wav] = like = segment
            frame = segment.first_frame
        elif like.carrier_hz and not (is_full if wav in early else follows_on):
            _log.warning("%s has lost its .json, which held its carrier, so it is left out", wav)
        else:
            _log.warning("%s has lost its .json, so it is placed beside its neighbour", wav)
            unknown = {"unix_s": None, "skipped_frames": 0, "restart": False}
            placed[wav] = msgspec.structs.replace(like, first_frame=frame, **unknown)
        frame, follows_on = frame + frames[wav], is_full and wav in placed
    return placed


def _bare(wav: Path) -> Segment:
    """What a WAV's name and header say, where no notes are left at all."""
    began = datetime.strptime(wav.name[:19], "%Y%m%dT%H%M%S%fZ").replace(tzinfo=UTC)
    rate_hz, columns, _ = layout(wav) or (1, 1, 0)
    return Segment(round(1000 * began.timestamp()), 0, rate_hz, columns, None, None, 0, False)
