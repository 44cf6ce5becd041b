"""One file a microphone, read as one recording."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rtloc.errors import InputError
from rtloc.hw.source import Block, SampleSource

# Recorders stop their tracks a buffer apart. Any more suggests files from different takes.
MAX_MISMATCH_S = 0.1


class Merged(SampleSource):
    """The channels of `sources` side by side, for as long as they all last."""

    def __init__(self, sources: list[SampleSource], names: list[str]) -> None:
        self._sources, self._names = sources, names
        first = sources[0]
        self.iq, self.sample_rate_hz, self.carrier_hz = (
            first.iq,
            first.sample_rate_hz,
            first.carrier_hz,
        )
        self.channel_count = sum(source.channel_count or 0 for source in sources)
        self.total_frames = first.total_frames
        for name, source in zip(names, sources, strict=True):
            if (source.sample_rate_hz, source.iq) != (first.sample_rate_hz, first.iq):
                raise InputError(
                    f"{names[0]} is sampled at {first.sample_rate_hz:g} Hz, but {name} at "
                    f"{source.sample_rate_hz:g} Hz or in another form; export them all alike"
                )

    def __iter__(self) -> Iterator[Block]:
        readers = [_Reader(source) for source in self._sources]
        while count := min(reader.ready() for reader in readers):
            block = readers[0].block
            for name, reader in zip(self._names, readers, strict=True):
                if reader.block.carrier_hz != block.carrier_hz:
                    raise InputError(
                        f"{self._names[0]} and {name} are tuned to different frequencies; "
                        "an array's channels must be recorded together"
                    )
            events = readers[0].events()
            samples = np.hstack([reader.take(count) for reader in readers])
            yield Block(samples, block.sample_rate_hz, block.carrier_hz, pose=block.pose, **events)
        spare = [reader.drain(MAX_MISMATCH_S) for reader in readers]
        if max(spare) > MAX_MISMATCH_S:
            raise InputError(
                f"{self._names[int(np.argmin(spare))]} is shorter than "
                f"{self._names[int(np.argmax(spare))]}, so only the part that they share was read; "
                "export every track over the same selection"
            )

    def close(self) -> None:
        for source in self._sources:
            source.close()


class _Reader:
    """A source's frames, in pieces of any size."""

    def __init__(self, source: SampleSource) -> None:
        self._blocks = (item for item in source if isinstance(item, Block))
        self.block, self._used = Block(np.empty((0, 0)), 1.0), 0

    def ready(self) -> int:
        """How many frames can be taken at once; 0 at the end."""
        if self._used == len(self.block.samples) and (block := next(self._blocks, None)):
            self.block, self._used = block, 0
        return len(self.block.samples) - self._used

    def events(self) -> dict[str, Any]:
        names = () if self._used else ("unix_s", "lost_frames", "skipped_frames", "restart")
        return {name: getattr(self.block, name) for name in names}

    def take(self, count: int) -> NDArray[Any]:
        self._used += count
        return self.block.samples[self._used - count : self._used]

    def drain(self, most_s: float) -> float:
        """The seconds that are left, counted no further than past `most_s`."""
        left_s = 0.0
        while left_s <= most_s and (count := self.ready()):
            left_s += len(self.take(count)) / self.block.sample_rate_hz
        return left_s
