"""A critically sampled polyphase filter bank (Harris, Dick and Rice, 2003).

It costs little more than one FFT with no overlap. Unlike that, it uses every sample equally, and a
signal reaches no bin whose centre is more than one bin away.
"""

from typing import NamedTuple

import numpy as np

from rtloc.errors import InputError
from rtloc.jit import Complexes, Integers, Reals, disjoint, kernel
from rtloc.jit.memory import padded_zeros
from rtloc.methods.fourier import Plan, transform
from rtloc.narrowband.front.band import MAX_STORED

TAPS = 6  # of each branch: the fewest whose transition, at this rejection, ends within one bin
REJECTION_DB = 80.0  # of the design; 75 is reached
CUTOFF_BINS = 0.581  # puts the half-power point between two bins, so that their powers add up
CHUNK = 16384  # frames that are filtered at a time, within the processor's cache
TILE = 256  # values that one short loop takes, likewise


class Frames(NamedTuple):
    """T outputs of B bins, in bit-reversed order. The bins' powers add up to the input's."""

    spectra: Reals  # (2, M, T, B): real and imaginary parts
    # Over the input of one channel, with p its power about the mean of each run of B samples:
    squared_samples: float  # B Σ p²
    squared_runs: float  # Σ (Σ p)², which is half of that for steady noise


class FilterBank(NamedTuple):
    """B bins of M channels."""

    taps: Reals  # (tiles, TAPS, TILE) each twice, for real and imaginary parts
    plan: Plan
    waits: Integers  # (M,) delay each channel by whole samples
    memory: int  # the samples that one output depends on
    buffer: Complexes  # (M, memory + CHUNK)
    filled: Integers  # (1,) the samples in it that every channel has
    colour: float  # how many outputs, over time and bins, are worth one independent snapshot

    @classmethod
    def of(cls, bins: int, waits: Integers) -> "FilterBank":
        if waits.max() * len(waits) > MAX_STORED:
            raise InputError(f"`delay_s` spans {waits.max()} samples, too many; give it in seconds")
        taps, memory = prototype(bins), TAPS * bins + int(waits.max())
        doubled = np.tile(np.repeat(taps, 2, axis=1), max(TILE // 2 // bins, 1))
        tiles = padded_zeros((doubled.shape[1] // TILE, TAPS, TILE), np.float32)
        tiles[:] = doubled.reshape(TAPS, -1, TILE).transpose(1, 0, 2)
        buffer = padded_zeros((len(waits), memory + CHUNK), np.complex64)
        filled = -waits.max(keepdims=True)
        return cls(tiles, Plan.of(bins), waits, memory, buffer, filled, _colour(taps))

    @property
    def latency(self) -> int:
        return TAPS * self.plan.size // 2

    def reset(self) -> None:
        self.filled[0] = -self.waits.max()


def prototype(bins: int) -> Reals:
    """The Kaiser-windowed low-pass filter, as a column for each branch, shape (TAPS, bins)."""
    time = (np.arange(TAPS * bins) + 0.5) / bins - TAPS / 2
    window = np.i0(0.1102 * (REJECTION_DB - 8.7) * np.sqrt(1 - (2 * time / TAPS) ** 2))
    taps = (window * np.sinc(2 * CUTOFF_BINS * time)).reshape(TAPS, bins)
    taps /= taps.sum(axis=0)  # so that a DC offset, however large, reaches bin 0 alone
    return taps / np.sqrt(bins * np.sum(taps**2))


def _colour(taps: Reals) -> float:
    """The sum of the squared correlations of one output with all, for white noise."""
    overlaps = [np.sum(taps[lag:] * taps[: TAPS - lag], axis=0) for lag in range(TAPS)]
    squares = np.sum(np.square(overlaps), axis=1) * taps.shape[1] / np.sum(taps**2) ** 2
    return float(2 * squares.sum() - squares[0])


@kernel
def channelise(bank: FilterBank, chunk: Complexes) -> Frames:
    """What up to CHUNK C-contiguous complex64 samples, shape (frames, M), complete."""
    bins, buffer, filled = bank.plan.size, bank.buffer, bank.filled[0] + len(chunk)
    _append(chunk, bank.waits, bank.filled[0], buffer)
    frames = max(filled // bins - TAPS + 1, 0)
    folded = np.empty((len(buffer), frames * bins), np.complex64)
    squared_samples, squared_runs = _squares(buffer[0, TAPS // 2 * bins :], frames, bins)
    for m in range(len(buffer) * (frames > 0)):
        row = buffer[m]
        _fold(bank.taps, row.view(np.float32), 2 * bins, folded[m].view(np.float32))
        unused = row[frames * bins : filled + bank.waits[m]]
        for n in range(len(unused)):
            row[n] = unused[n]
    bank.filled[0] = filled - frames * bins
    spectra = transform(bank.plan, folded.reshape(len(buffer) * frames, bins))
    return Frames(spectra.reshape(2, len(buffer), frames, bins), squared_samples, squared_runs)


@kernel
def _append(chunk: Complexes, waits: Integers, filled: int, buffer: Complexes) -> None:
    for first in range(0, len(chunk), TILE):
        for m in range(len(waits)):
            start = max(first, -filled - waits[m])  # none from before the latest channel began
            row, column = buffer[m, filled + waits[m] + start :], chunk[start : first + TILE, m]
            for n in range(len(column)):
                row[n] = column[n]


@kernel
@disjoint
def _fold(taps: Reals, values: Reals, width: int, folded: Reals) -> None:
    """folded[n] = Σ over k of  taps[k, n mod width] values[n + k width].

    The taps go a tile at a time, so that they and their runs stay in cache.
    """
    for tile in range(len(taps)):
        for start in range(tile * TILE, len(folded), max(width, TILE)):
            out = folded[start : start + TILE]
            for n in range(len(out)):
                total = np.float32(0)
                for k in range(TAPS):  # unsigned, or it would be tested for a negative index
                    total += taps[tile, k, n] * values[np.uint64(start + k * width + n)]
                out[n] = total


@kernel
def _squares(samples: Complexes, runs: int, length: int) -> tuple[float, float]:
    """Those of `Frames`, over so many `runs` of one channel's `samples`."""
    squared_samples = squared_runs = 0.0
    for t in range(runs):
        run = samples[t * length :]
        real = imag = energy = np.float32(0)
        for n in range(length):
            real, imag = real + run[n].real, imag + run[n].imag
        real, imag = real / np.float32(length), imag / np.float32(length)
        for n in range(length):
            power = (run[n].real - real) ** 2 + (run[n].imag - imag) ** 2
            energy += power
            squared_samples += length * np.float64(power) ** 2
        squared_runs += np.float64(energy) ** 2
    return squared_samples, squared_runs
