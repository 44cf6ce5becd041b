"""Writing a daemon's recording, in the form that `segments` describes."""

import os
from contextlib import suppress
from pathlib import Path

import msgspec

from rtloc.hw.files.growing import GrowingWav
from rtloc.hw.segments import Segment, Turn, segment_files
from rtloc.hw.source import Block
from rtloc.messages import Pose


class SegmentWriter:
    """Writes one run's blocks, each of which reaches the kernel at once.

    `notes` are the texts of the run's own files, by their endings.
    """

    def __init__(self, stem: Path, run: int, notes: dict[str, str], max_bytes: float) -> None:
        self._stem, self._run, self._max_bytes = stem, run, max_bytes
        self._notes = {Path(f"{stem}{ending}"): text for ending, text in notes.items()}
        self._segment: Segment | None = None
        self._pose: Pose | None = None
        self._number = self._frame = 0

    @property
    def open_bytes(self) -> int:
        return self._wav.data_bytes if self._segment else 0

    def write(self, block: Block) -> list[Path]:
        """Add a block. If that ends a segment, gives its files."""
        self._frame += block.lost_frames + block.skipped_frames
        finished = []
        if not self._continues(block):
            finished = self.close()
            self._begin(block)
        if block.pose and block.pose != self._pose:
            self._pose = block.pose
            with segment_files(self._wav.path).poses.open("ab") as file:
                file.write(msgspec.json.encode(Turn(self._frame, block.pose)) + b"\n")
        self._wav.write(block.samples)
        self._frame += len(block.samples)
        return finished

    def close(self) -> list[Path]:
        if self._segment is None:
            return []
        self._segment = None
        self._wav.close()
        files = segment_files(self._wav.path)
        # Whoever deletes files by their age then takes no samples' notes before the samples.
        for path in (files.notes, files.poses, *self._notes):
            with suppress(FileNotFoundError):
                os.utime(path)
        return list(files)

    def _continues(self, block: Block) -> bool:
        segment = self._segment
        return (
            segment is not None
            and not (block.lost_frames or block.skipped_frames or block.restart)
            and (segment.sample_rate_hz, segment.carrier_hz, segment.channel_count)
            == (block.sample_rate_hz, block.carrier_hz, block.samples.shape[1])
            and self._frame - segment.first_frame < segment.full_frames
            and self._wav.data_bytes < self._max_bytes
        )

    def _begin(self, block: Block) -> None:
        for path, text in self._notes.items():
            if not path.exists():
                path.write_text(text, encoding="utf-8")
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
        files = segment_files(Path(f"{self._stem}.{self._number:06}.wav"))
        with files.notes.open("xb") as notes:
            notes.write(msgspec.json.encode(segment))
        self._wav = GrowingWav(files.wav, segment.sample_rate_hz, segment.frame_bytes // 4)
        self._segment, self._pose = segment, None
        self._number += 1
