"""The sample clock: cutting any blocks into the same hops, one for each update."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from rtloc.errors import InputError

MAX_RATE_HZ = 1e9
MAX_HOP_SAMPLES = 1 << 27


class Hops:
    """Hop n ends at frame round(n × rate / updates), so updates keep their pace exactly."""

    def __init__(
        self, sample_rate_hz: float, updates_per_s: float, elements: int, dtype: DTypeLike
    ) -> None:
        self._updates_per_s = updates_per_s
        self._buffer: NDArray[Any] = np.empty((0, elements), dtype)
        self.sample_rate_hz = 1.0
        self.rewind()
        self.change_rate(sample_rate_hz)

    @property
    def time_s(self) -> float:
        """The time at the end of the newest frame taken."""
        return self._origin_s + self._frame / self.sample_rate_hz

    def rewind(self) -> None:
        self._origin_s = 0.0
        self._frame = 0
        self._waiting = 0

    def change_rate(self, sample_rate_hz: float) -> None:
        """Carry on from the present time at another rate, dropping a hop that is part full."""
        if not self._updates_per_s <= sample_rate_hz <= MAX_RATE_HZ:
            raise InputError(
                f"the sample rate is {sample_rate_hz:g} Hz; give one from the update rate "
                f"({self._updates_per_s:g}) to {MAX_RATE_HZ:g}"
            )
        shape = (math.ceil(sample_rate_hz / self._updates_per_s) + 1, self._buffer.shape[1])
        if math.prod(shape) > MAX_HOP_SAMPLES:
            raise InputError(
                f"one update would hold {math.prod(shape):,} samples and the limit is "
                f"{MAX_HOP_SAMPLES:,}; raise `updates` or lower the sample rate"
            )
        if sample_rate_hz != self.sample_rate_hz:
            self._origin_s, self._frame = self.time_s, 0
        self.sample_rate_hz, self._waiting = float(sample_rate_hz), 0
        self._buffer = np.empty(shape, self._buffer.dtype)

    def skip(self, frames: int) -> None:
        self._frame += frames
        self._waiting = 0

    def cut(self, block: NDArray[Any]) -> Iterator[NDArray[Any]]:
        """Each hop that `block` completes: C-contiguous, and valid until the next is asked for."""
        flags = block.flags
        usable = block.dtype == self._buffer.dtype and flags.c_contiguous and flags.writeable
        while len(block):
            wanted = self._hop_end() - self._frame
            piece, block = block[:wanted], block[wanted:]
            self._frame += len(piece)
            if usable and not self._waiting and len(piece) == wanted:
                yield piece
                continue
            filled = self._waiting + len(piece)
            with np.errstate(over="ignore"):  # the health check reports what does not fit
                self._buffer[self._waiting : filled] = piece
            self._waiting = filled if len(piece) < wanted else 0
            if not self._waiting:
                yield self._buffer[:filled]

    def _hop_end(self) -> int:
        hop = self.sample_rate_hz / self._updates_per_s
        number = math.floor(self._frame / hop) + 1
        end = round(number * hop)
        return end if end > self._frame else round((number + 1) * hop)
