"""SigMF recordings, collections and archives as sources."""

import hashlib
import math
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from sigmf.sigmffile import dtype_info

from rtloc.angles import wrap_deg
from rtloc.array.array import Array
from rtloc.errors import InputError
from rtloc.hw.files.merge import Merged
from rtloc.hw.files.pcm import Layout
from rtloc.hw.files.sigmf_fields import Capture, Collection, Element, positions_m
from rtloc.hw.files.sigmf_store import Stored, load
from rtloc.hw.hints import Hints, check_channels, check_rate
from rtloc.hw.source import BLOCK_SAMPLES, Block, SampleSource
from rtloc.messages import Pose

MAX_HASHED_BYTES = 1 << 26  # hashing takes several times as long as locating
CLOCK_SLACK_S = 0.002  # captures whose dates agree this well follow on without a break


def open_sigmf(path: Path, hints: Hints) -> SampleSource:
    recordings, collection = load(path)
    sources = [SigmfRecording(recording, hints) for recording in recordings]
    whole = sources[0] if len(sources) == 1 else Merged([*sources], [r.name for r in recordings])
    if hints.array is None:
        whole.own_array = _array(recordings, collection)
    return whole


def _array(recordings: list[Stored], collection: Collection) -> Array | None:
    if (elements_m := positions_m(list(_elements(recordings, collection)))) is None:
        return None
    captures = recordings[0].metadata.captures
    sides = positions_m([capture.facing for capture in captures if capture.facing])
    facing = None if sides is None else tuple(sides[0])
    headings_deg = _headings_deg(recordings[0])
    heading_deg = headings_deg.pop() if len(headings_deg) == 1 else 0.0
    return Array(elements_m, heading_deg=heading_deg, facing=facing)


def _headings_deg(recording: Stored) -> set[float]:
    stated = (capture.heading_deg for capture in recording.metadata.captures)
    return {wrap_deg(heading_deg) for heading_deg in stated if heading_deg is not None}


def _elements(recordings: list[Stored], collection: Collection) -> Iterator[Element]:
    """Each channel's element. A list holds either the whole array or one file's own channels."""
    first = 0
    for recording in recordings:
        whole, captures = recording.metadata.whole, recording.metadata.captures
        stated = [capture.geometry for capture in captures if capture.geometry]
        if any(geometry != stated[0] for geometry in stated):
            raise InputError(f"{recording.name}'s geometry changes between captures; give --array")
        listed = next(iter(stated), None) or collection.geometry or whole.geometry or []
        first, count = max(first, whole.channel_index), whole.channel_count
        own = listed if len(listed) == count else listed[first : first + count]
        yield from own + [Element()] * (count - len(own))
        first += count


@dataclass(frozen=True)
class Stretch:
    """A capture's frames: where they begin among the data's bytes and frames, and how many."""

    capture: Capture
    first_byte: int
    first_frame: int
    frames: int
    lost_before: int


def stretches(recording: Stored) -> list[Stretch]:
    """The recording's captures, in order. The last runs to the end of the data."""
    metadata, frame_bytes = recording.metadata, _layout(recording).frame_bytes
    captures = sorted(metadata.captures, key=lambda capture: capture.start) or [Capture()]
    starts = [0, *(capture.start - metadata.origin for capture in captures[1:])]
    overhead = sum(capture.header_bytes for capture in captures) + metadata.whole.trailing_bytes
    total = max(recording.data_bytes - overhead, 0) // frame_bytes
    found: list[Stretch] = []
    headers = drift = 0
    for capture, start, end in zip(captures, starts, [*starts[1:], total], strict=True):
        headers, lost = headers + capture.header_bytes, 0
        if capture.global_index is not None:
            lost = max(capture.global_index - capture.start - drift, 0) if found else 0
            drift = capture.global_index - capture.start
        frames = max(min(end, total) - start, 0)
        found.append(Stretch(capture, headers + start * frame_bytes, start, frames, lost))
    return found


def _layout(recording: Stored) -> Layout:
    whole = recording.metadata.whole
    check_channels(whole.channel_count, recording.name)
    info = dtype_info(whole.datatype)
    order, component = info["component_dtype"].str[0], info["component_dtype"].str[1:]
    return Layout(component, whole.channel_count * (1 + info["is_complex"]), order)


class SigmfRecording(SampleSource):
    sample_rate_hz: float
    channel_count: int
    total_frames: int

    def __init__(self, recording: Stored, hints: Hints) -> None:
        whole, name = recording.metadata.whole, recording.name
        self._recording, self._layout = recording, _layout(recording)
        self.iq, self.channel_count = whole.datatype.startswith("c"), whole.channel_count
        self.sample_rate_hz = whole.sample_rate_hz or hints.need_rate_hz(name)
        check_rate(self.sample_rate_hz, name)
        self._stretches = stretches(recording)
        self.total_frames = sum(stretch.frames for stretch in self._stretches)
        data = [s.capture for s in self._stretches if s.frames and s.capture.calibration is None]
        if not data:
            raise InputError(f"{name} holds no samples, or only calibration; check what wrote it")
        if self.iq:
            self.carrier_hz = _carrier_hz(data[0]) or hints.need_carrier_hz(name)
        self._turns = hints.array is None and len(_headings_deg(recording)) > 1
        self._blocks = self._read()

    def __iter__(self) -> Iterator[Block]:
        return self._blocks

    def close(self) -> None:
        self._blocks.close()

    def _read(self) -> Generator[Block, None, None]:
        rate_hz, carrier_hz = self.sample_rate_hz, self.carrier_hz
        unix_s, lost, skipped, restart, pose = None, 0, 0, False, None
        with self._recording.store.open(self._recording.data_name) as file:
            for stretch in self._stretches:
                capture, lost = stretch.capture, lost + stretch.lost_before
                if self._turns and capture.heading_deg is not None:
                    pose = Pose(heading_deg=wrap_deg(capture.heading_deg))
                if capture.calibration is not None or not stretch.frames:
                    skipped += stretch.frames
                    continue
                if unix_s is not None:
                    unix_s += (lost + skipped) / rate_hz
                if (dated_s := _unix_s(capture)) is not None:
                    restart = unix_s is not None and abs(dated_s - unix_s) > CLOCK_SLACK_S
                    unix_s = dated_s
                carrier_hz = (_carrier_hz(capture) or carrier_hz) if self.iq else None
                file.seek(stretch.first_byte)
                size = max(BLOCK_SAMPLES // self._layout.columns, 1)
                for start in range(0, stretch.frames, size):
                    count = min(size, stretch.frames - start)
                    samples = self._decode(file.read(count * self._layout.frame_bytes), capture)
                    yield Block(
                        samples, rate_hz, carrier_hz, unix_s, lost, skipped, restart, pose=pose
                    )
                    lost, skipped, restart = 0, 0, False
                    unix_s = None if unix_s is None else unix_s + count / rate_hz
        self._check_whole()
        _check_hash(self._recording)

    def _decode(self, data: bytes, capture: Capture) -> np.ndarray:
        samples = self._layout.decode(data)
        if not self.iq:
            return samples
        iq = samples.view(np.complex64)
        if capture.phase_offset_deg:
            iq = iq * np.complex64(np.exp(-1j * np.radians(capture.phase_offset_deg)))
        return iq

    def _check_whole(self) -> None:
        recording, last = self._recording, self._stretches[-1]
        metadata = recording.metadata
        end_byte = last.first_byte + last.frames * self._layout.frame_bytes
        noted = max((each.start + each.count for each in metadata.annotations), default=0)
        if (
            end_byte + metadata.whole.trailing_bytes != recording.data_bytes
            or noted - metadata.whole.offset > self.total_frames
        ):
            raise InputError(
                f"{recording.name}'s data is cut off after "
                f"{self.total_frames / self.sample_rate_hz:.3f} s, inside a frame or before what "
                "its metadata describes. That much was read; check `core:datatype` and "
                "`core:num_channels`, or copy it again"
            )


def _check_hash(recording: Stored) -> None:
    """The only sign of data that was cut between two frames."""
    stated = recording.metadata.whole.sha512
    if stated and recording.data_bytes <= MAX_HASHED_BYTES:
        with recording.store.open(recording.data_name) as file:
            actual = hashlib.sha512(file.read()).hexdigest()
        if actual != stated.lower():
            raise InputError(
                f"{recording.name}'s data does not match its checksum, so it was truncated or "
                "changed. It was read as it is; copy it again, or remove `core:sha512`"
            )


def _carrier_hz(capture: Capture) -> float | None:
    """Writers that do not know the frequency often put 0."""
    return capture.carrier_hz if 0 < (capture.carrier_hz or 0) < math.inf else None


def _unix_s(capture: Capture) -> float | None:
    try:
        date = datetime.fromisoformat(capture.datetime or "")
    except ValueError:
        return None
    return date.replace(tzinfo=date.tzinfo or UTC).timestamp()
