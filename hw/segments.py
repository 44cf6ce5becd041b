"""A daemon's recording: numbered WAV segments, each an unbroken stretch of the input.

The files of one run share a stem, the time at which it began:

    STEM.array.toml  STEM.settings.toml    what the daemon was told
    STEM.000000.wav  STEM.000000.json      float32 samples (IQ as channel pairs), and a `Segment`

Old segments may be deleted; the rest keep their place in time.
"""

import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np

from rtloc.errors import InputError
from rtloc.hw.hints import MAX_CHANNELS, MAX_RATE_HZ
from rtloc.hw.source import Block, SampleSource

SEGMENT_S = 60.0
SEGMENT_BYTES = 1 << 30
BLOCK_BYTES = 1 << 20
_HEADER = struct.Struct("<4sI4s4sIHHIIHH4sI")
_IEEE_FLOAT = 3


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


class SegmentWriter:
    """Writes one run's blocks. Each reaches the kernel at once, and the WAV is always whole."""

    def __init__(self, stem: Path, run: int) -> None:
        self._stem, self._run = stem, run
        self._segment: Segment | None = None
        self._number = self._frame = self._bytes = 0

    def write(self, block: Block) -> None:
        self._frame += block.lost_frames + block.skipped_frames
        segment = self._segment if self._continues(block) else None
        segment = segment or self._begin(block)
        self._bytes += self._file.write(np.ascontiguousarray(block.samples, segment.dtype).data)
        self._frame += len(block.samples)
        self._file.seek(0)
        self._file.write(_wav_header(segment, self._bytes))
        self._file.seek(0, 2)

    def close(self) -> None:
        if self._segment:
            self._segment = None
            self._file.close()

    def _continues(self, block: Block) -> bool:
        segment = self._segment
        return (
            segment is not None
            and not (block.lost_frames or block.skipped_frames or block.restart)
            and (segment.sample_rate_hz, segment.carrier_hz, segment.channel_count)
            == (block.sample_rate_hz, block.carrier_hz, block.samples.shape[1])
            and self._frame - segment.first_frame < SEGMENT_S * segment.sample_rate_hz
            and self._bytes < SEGMENT_BYTES
        )

    def _begin(self, block: Block) -> Segment:
        self.close()
        segment = Segment(
            self._run,
            self._frame,
            float(block.sample_rate_hz),
            block.samples.shape[1],
            float(block.carrier_hz) if block.carrier_hz else None,
            block.unix_s,
            int(block.skipped_frames),
            bool(block.restart),
        )
        name = f"{self._stem}.{self._number:06}"
        with Path(f"{name}.json").open("xb") as notes:
            notes.write(msgspec.json.encode(segment))
        self._file = Path(f"{name}.wav").open("xb")  # noqa: SIM115  (open until the next begins)
        self._segment, self._bytes = segment, 0
        self._number += 1
        self._file.write(_wav_header(segment, 0))
        return segment


def _wav_header(segment: Segment, data_bytes: int) -> bytes:
    rate, frame_bytes = round(segment.sample_rate_hz), segment.frame_bytes
    layout = (frame_bytes // 4, rate, min(rate * frame_bytes, 0xFFFFFFFF), frame_bytes, 32)
    riff = (b"RIFF", _HEADER.size - 8 + data_bytes, b"WAVE")
    return _HEADER.pack(*riff, b"fmt ", 16, _IEEE_FLOAT, *layout, b"data", data_bytes)


def recorded_runs(folder: Path) -> list[Path]:
    """The stem of each run that has segments in `folder`, oldest first."""
    names = {path.name.split(".")[0] for path in folder.glob("????????T*Z.[0-9]*.wav")}
    return [folder / name for name in sorted(names)]


class Segments(SampleSource):
    """One recorded run, with the gaps, retunes and times that the daemon saw."""

    def __init__(self, stem: Path) -> None:
        self.array_path = Path(f"{stem}.array.toml")
        self.settings_path = Path(f"{stem}.settings.toml")
        paths = stem.parent.glob(f"{stem.name}.[0-9]*.wav")
        self._paths = sorted(paths, key=lambda path: (len(path.name), path.name))
        first = _notes(self._paths[0])
        self.run, self.iq = first.run, bool(first.carrier_hz)
        self.sample_rate_hz, self.carrier_hz = first.sample_rate_hz, first.carrier_hz
        self.channel_count = first.channel_count
        self.total_frames = sum(path.stat().st_size for path in self._paths) // first.frame_bytes

    def __iter__(self) -> Iterator[Block]:
        frame = 0
        for path in self._paths:
            segment = _notes(path)
            # Frames that are missing before the first segment were deleted, not lost.
            gap = max(segment.first_frame - frame, 0)
            skipped = min(segment.skipped_frames, gap) if frame else gap
            events = (gap - skipped, skipped, segment.restart)
            unix_s, frames = segment.unix_s, BLOCK_BYTES // segment.frame_bytes
            with path.open("rb") as file:
                file.seek(_HEADER.size)  # the length in the header may predate a crash
                while (
                    count := len(data := file.read(frames * segment.frame_bytes))
                    // segment.frame_bytes
                ):
                    samples = np.frombuffer(data, segment.dtype, count * segment.channel_count)
                    shaped = samples.reshape(count, -1)
                    yield Block(shaped, segment.sample_rate_hz, segment.carrier_hz, unix_s, *events)
                    frame += events[0] + events[1] + count
                    unix_s, events = None, (0, 0, False)


def _notes(wav: Path) -> Segment:
    path = wav.with_suffix(".json")
    try:
        return msgspec.json.decode(path.read_bytes(), type=Segment)
    except (OSError, msgspec.DecodeError) as error:
        raise InputError(
            f"cannot read {path}, which places its segment in time ({error}); "
            f"move {wav.name} out of the folder and replay it alone"
        ) from None
