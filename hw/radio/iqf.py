"""Heimdall's recorded frames: a file each, together one stream."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from rtloc.errors import InputError
from rtloc.hw.files.bytestream import unreadable
from rtloc.hw.radio.frames import Header, Timeline
from rtloc.hw.radio.heimdall import HEADER_BYTES, SYNC, cut_off, parse
from rtloc.hw.source import Block, SampleSource


class IqfFiles(SampleSource):
    iq = True

    def __init__(self, paths: Sequence[Path], name: str) -> None:
        self._paths = paths
        first = next((header for header, _, _ in self._frames() if not header.trouble), None)
        if first is None:
            raise InputError(
                f"{name} holds only calibration, dummy or unsynchronised frames; "
                "record again once the receiver has synchronised"
            )
        self.sample_rate_hz, self.carrier_hz = first.sample_rate_hz, first.carrier_hz
        self.channel_count = first.channel_count
        self.total_frames = first.frames * len(paths)  # near enough for a progress bar

    def __iter__(self) -> Iterator[Block]:
        timeline = Timeline()
        for header, path, offset in self._frames():
            size = 0 if header.trouble else header.payload_bytes
            yield from timeline.blocks(header, np.fromfile(path, np.uint8, size, offset=offset))

    def _frames(self) -> Iterator[tuple[Header, Path, int]]:
        """Each frame's header, its file, and where its payload begins there."""
        for path in self._paths:
            try:
                with path.open("rb") as file:
                    size, raw = path.stat().st_size, file.read(HEADER_BYTES)
                    # The stock recorder leaves zeros after the frame; others add further frames.
                    while file.tell() <= HEADER_BYTES or raw.startswith(SYNC):
                        header, offset = parse(raw, path), file.tell()
                        if size - offset < header.payload_bytes:
                            raise cut_off(path, size - offset, header.payload_bytes)
                        yield header, path, offset
                        file.seek(offset + header.payload_bytes)
                        if not (raw := file.read(HEADER_BYTES)):
                            break
            except OSError as error:
                raise unreadable(path, error) from None
