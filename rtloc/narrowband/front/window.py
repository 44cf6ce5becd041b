"""The window of a whole capture: each bin's moments over the last few updates."""

from typing import NamedTuple

import numpy as np

from rtloc.jit import Complexes, Held, Integers, Reals, disjoint, kernel
from rtloc.methods.fourier import bit_reversed
from rtloc.narrowband.front.covariance import (
    Moments,
    central_moments,
    moments_of_few,
    moments_size,
    new_ring,
    slide,
)
from rtloc.narrowband.front.filterbank import CHUNK, TILE, FilterBank, channelise


class Window(NamedTuple):
    """B bins of M elements. `sums` is one row, so that it slides at once; the rest are its parts.

    The central bin holds the receivers' DC offsets, so it also has sums in double precision.
    """

    bank: FilterBank
    ring: Reals  # for `slide`
    sums: Reals
    products: Reals  # (M, M, B) these two are as in `add_moments`,
    squared_powers: Reals  # (B,)
    squares: Reals  # (2,) these as in `Frames`,
    central: Complexes  # and this as from `moments`
    ranks: Integers  # (B,) each of the bank's outputs' place among the rising bins
    corrections: Complexes  # (B, M) multiply each channel of those
    covariances: Complexes  # (B, M, M) these two are the result, as in `Bins`
    kurtosis: Reals  # (B,)

    @classmethod
    def empty(cls, bank: FilterBank, slots: int, corrections: Complexes) -> "Window":
        bins, size = corrections.shape
        ends = np.cumsum([size * size * bins, bins, 2, 2 * moments_size(size)])
        sums = np.zeros(ends[-1])
        products, squared_powers, squares, central = np.split(sums, ends[:-1])
        parts = products.reshape(size, size, bins), squared_powers, squares, central.view(complex)
        ranks = (bit_reversed(bins) + bins // 2) % bins
        results = np.zeros((bins, size, size), complex), np.ones(bins)
        return cls(bank, new_ring(slots, len(sums)), sums, *parts, ranks, corrections, *results)


@kernel
def take_update(
    held: Held[Window], samples: Complexes, updates: int
) -> tuple[Complexes, Moments, float, float]:
    """Slide on by C-contiguous complex64 `samples` (frames, M), after so many earlier `updates`.

    Returns the central bin's new frames and its window, and the two powers of `unpack`.
    """
    window, size, frames = held.value, samples.shape[1], 0
    for n in range(len(window.sums)):
        window.sums[n] = 0
    latest = np.empty((len(samples) // len(window.ranks) + 1, size), np.complex64)
    for start in range(0, len(samples), CHUNK):
        spectra, squared_samples, squared_runs = channelise(window.bank, samples[start:][:CHUNK])
        add_moments(spectra, window.products, window.squared_powers)
        window.squares[0] += squared_samples
        window.squares[1] += squared_runs
        for t in range(spectra.shape[2]):
            for m in range(size):
                latest[frames, m] = complex(spectra[0, m, t, 0], spectra[1, m, t, 0])
            frames += 1
    moments_of_few(latest[:frames], window.central)
    slide(window.ring, updates, window.sums)
    centre = central_moments(window.central, size, True)
    peak, beside = unpack(window, centre)
    return latest[:frames], centre, peak, beside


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


@kernel
def unpack(window: Window, centre: Moments) -> tuple[float, float]:
    """Fill the `covariances` and `kurtosis`, with the `centre` for the central bin.

    Returns the greatest power at an element in any other, and the lesser total two bins from it.
    """
    products, covariances, corrections = window.products, window.covariances, window.corrections
    size, _, count = products.shape
    traces, squares, scale = np.zeros(count), np.zeros(count), 1 / max(centre.frames, 1)
    for first in range(0, count, min(count, 64)):  # a few at a time, as the rows lie far apart
        for i in range(size):
            for j in range(i + 1):
                for own in range(first, first + min(count, 64)):
                    b = window.ranks[own]
                    value = complex(products[j, i, own], -products[i, j, own] * (j < i)) * scale
                    traces[b] += value.real * (j == i)
                    squares[b] += (value.real**2 + value.imag**2) * (1 + (j < i))
                    value = centre.covariance[i, j] if b == count // 2 else value
                    value *= corrections[b, i] * corrections[b, j].conjugate()
                    covariances[b, i, j], covariances[b, j, i] = value, value.conjugate()
    peak, middle, below, above = 0.0, count // 2, 0.0, 0.0
    for own, b in enumerate(window.ranks):
        steady = traces[b] ** 2 + squares[b] + 1e-300
        window.kurtosis[b] = max(window.squared_powers[own] * scale / steady, 1.0)
        peak = max(peak, traces[b] / size * (b != middle))
    window.kurtosis[middle] = centre.kurtosis
    for m in range(size):
        below += covariances[middle - 2, m, m].real
        above += covariances[middle + 2, m, m].real
    return peak, min(below, above)
