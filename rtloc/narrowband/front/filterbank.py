"""A critically sampled polyphase filter bank (Harris, Dick and Rice, 2003), and its bins' moments.

It costs little more than one FFT with no overlap. Unlike that, it uses every sample equally, and a
signal reaches no bin whose centre is more than one bin away.
"""

from collections.abc import Iterator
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
TILE = 256  # frames that are transposed at a time, or bins whose products are summed, likewise


class Frames(NamedTuple):
    """T outputs of B bins, in bit-reversed order. The bins' powers add up to the input's."""

    spectra: Reals  # (2, M, T, B): real and imaginary parts
    # Over the input of one channel, with p its power about the mean of each run of B samples:
    squared_samples: float  # B Σ p²
    squared_runs: float  # Σ (Σ p)², which is half of that for steady noise


class FilterBank:
    """`waits` delays each channel by whole samples.

    `colour` is how many of its outputs, over time and bins, are worth one independent snapshot.
    """

    def __init__(self, bins: int, waits: Integers) -> None:
        if waits.max() * len(waits) > MAX_STORED:
            raise InputError(f"`delay_s` spans {waits.max()} samples, too many; give it in seconds")
        taps = prototype(bins)
        self.latency = TAPS * bins // 2
        self.memory = TAPS * bins + int(waits.max())  # the samples that one output depends on
        self.colour = _colour(taps)
        doubled = np.repeat(taps, 2, axis=1)  # for real and imaginary parts
        tiles = doubled.reshape(TAPS, -1, min(2 * bins, TILE)).transpose(1, 0, 2)
        self._taps = padded_zeros(tiles.shape, np.float32)
        self._taps[:] = tiles
        self._plan = Plan.of(bins)
        self._bins, self._waits, self._chunk = bins, waits, max(CHUNK, bins)
        self._buffer = padded_zeros((len(waits), self.memory + self._chunk), np.complex64)
        self.reset()

    def reset(self) -> None:
        self._filled = -int(self._waits.max())  # samples that every channel has

    def process(self, samples: Complexes) -> Iterator[Frames]:
        """What these C-contiguous complex64 samples, shape (frames, M), complete."""
        for start in range(0, len(samples), self._chunk):
            chunk = samples[start : start + self._chunk]
            _append(chunk, self._waits, self._filled, self._buffer)
            self._filled += len(chunk)
            frames = max(self._filled // self._bins - TAPS + 1, 0)
            kept = self._filled + self.memory - TAPS * self._bins
            folded, *squares = _fold(self._buffer.view(np.float32), self._taps, frames, kept)
            self._filled -= frames * self._bins
            spectra = transform(self._plan, folded.view(np.complex64).reshape(-1, self._bins))
            yield Frames(spectra.reshape(2, len(folded), frames, self._bins), *squares)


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
def _append(chunk: Complexes, waits: Integers, filled: int, buffer: Complexes) -> None:
    for first in range(0, len(chunk), TILE):
        for m in range(len(waits)):
            start = max(first, -filled - waits[m])  # none from before the latest channel began
            row, column = buffer[m, filled + waits[m] + start :], chunk[start : first + TILE, m]
            for n in range(len(column)):
                row[n] = column[n]


@kernel
def _fold(buffer: Reals, taps: Reals, frames: int, kept: int) -> tuple[Reals, float, float]:
    """Each branch's output, and the squares of `Frames`. The used samples are then dropped.

    `buffer` (M, 2 N) holds at most `kept` samples a channel, as real and imaginary parts in turn.
    `taps` (tiles, TAPS, size) go a tile at a time, so that they and their runs stay in cache.
    """
    tiles, _, size = taps.shape
    width = tiles * size
    folded = np.empty((len(buffer), frames, width), np.float32)
    for m in range(len(buffer) * (frames > 0)):
        runs = buffer[m, : (frames + TAPS - 1) * width].reshape(-1, tiles, size)
        for tile in range(tiles):
            for t in range(frames):
                out = folded[m, t, tile * size : (tile + 1) * size]
                for n in range(size):
                    total = np.float32(0)
                    for tap in range(TAPS):
                        total += taps[tile, tap, n] * runs[t + tap, tile, n]
                    out[n] = total

    squared_samples = squared_runs = 0.0
    for t in range(frames):
        run = buffer[0, (t + TAPS // 2) * width :]
        real = imag = energy = np.float32(0)
        for n in range(width // 2):
            real, imag = real + run[2 * n], imag + run[2 * n + 1]
        real, imag = real * np.float32(2 / width), imag * np.float32(2 / width)
        for n in range(width // 2):
            power = (run[2 * n] - real) ** 2 + (run[2 * n + 1] - imag) ** 2
            energy += power
            squared_samples += width / 2 * np.float64(power) ** 2
        squared_runs += np.float64(energy) ** 2

    for m in range(len(buffer) * (frames > 0)):
        row, rest = buffer[m], buffer[m, frames * width : 2 * kept]
        for n in range(len(rest)):
            row[n] = rest[n]
    return folded, squared_samples, squared_runs


@kernel
def add_moments(spectra: Reals, products: Reals, squared_powers: Reals) -> None:
    """Add each bin's Σ x xᴴ to `products` (M, M, B), and its Σ |x|⁴ to `squared_powers` (B,).

    Real parts lie on and above the diagonal, and the imaginary part of entry (i, j) is at (j, i).
    """
    _, size, frames, bins = spectra.shape
    values, stride = spectra.reshape(2, size, frames * bins), max(bins, TILE)
    powers, sums = np.empty(TILE, np.float32), np.zeros((size, size, TILE), np.float32)
    squares, width = np.zeros(TILE), min(bins, TILE)
    for first in range(0, bins, TILE):
        for start in range(first, frames * bins, stride):  # few bins make a tile of several frames
            length = min(TILE, frames * bins - start)
            for n in range(length):
                powers[n] = 0
            for i in range(size):
                a, b = values[0, i, start:], values[1, i, start:]
                for n in range(length):
                    power = a[n] * a[n] + b[n] * b[n]
                    sums[i, i, n] += power
                    powers[n] += power
                for j in range(i):
                    c, d = values[0, j, start:], values[1, j, start:]
                    for n in range(length):
                        product = c[n] * a[n] + d[n] * b[n], d[n] * a[n] - c[n] * b[n]
                        sums[j, i, n] += product[0]
                        sums[i, j, n] += product[1]
            for n in range(length):
                squares[n] += np.float64(powers[n]) ** 2
        _move(squares, squared_powers[first : first + width])
        for i in range(size):
            for j in range(size):
                _move(sums[i, j], products[i, j, first : first + width])


@kernel
@disjoint
def _move(tile: Reals, totals: Reals) -> None:
    """Add each run of a `tile` to `totals`, and empty it."""
    for start in range(0, len(tile), len(totals)):
        run = tile[start:]
        for n in range(len(totals)):
            totals[n] += run[n]
    for n in range(len(tile)):
        tile[n] = 0
