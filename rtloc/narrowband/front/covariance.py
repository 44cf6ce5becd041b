"""The covariance of the last few updates, at a cost that does not depend on how many they are."""

from typing import NamedTuple

import numpy as np

from rtloc.jit import Complexes, Reals, kernel
from rtloc.methods.algebra import inner
from rtloc.narrowband.front.band import CarrierTest

TILE = 512  # frames summed in single precision before they join a double-precision total


class SlidingSum:
    """The sum of the last `slots` arrays of `size` numbers, by `slide`."""

    def __init__(self, slots: int, size: int) -> None:
        self._ring, self._pushes = new_ring(slots, size), 0

    def reset(self) -> None:
        self._ring[:] = self._pushes = 0

    def push(self, values: Reals) -> None:
        slide(self._ring, self._pushes, values)
        self._pushes += 1


def new_ring(slots: int, size: int) -> Reals:
    return np.zeros((slots + 2, size))  # then come the empty sum, and this round's


@kernel
def slide(ring: Reals, earlier: int, values: Reals) -> None:
    """Take contiguous float64 `values` after so many `earlier`, and leave the window's sum in them.

    Subtraction would drift, and leave the rounding error of a loud burst behind. Instead, each time
    the ring is full its slots become sums from there to its end. The window is then what is left
    of the last round plus a running sum of this one: three additions an update on average.
    """
    slots, so_far = len(ring) - 2, ring[-1]
    if earlier % slots == 0:
        for later in range(slots - 1, 0, -1):
            for n in range(len(values)):
                ring[later - 1, n] += ring[later, n]
        for n in range(len(values)):
            so_far[n] = 0
    own, rest = ring[earlier % slots], ring[earlier % slots + 1]
    for n in range(len(values)):
        own[n], so_far[n] = values[n], so_far[n] + values[n]
        values[n] = so_far[n] + rest[n]


class Moments(NamedTuple):
    """Of a window. `kurtosis` is the mean of |x|⁴ over that of steady Gaussian samples, or 1."""

    covariance: Complexes
    mean: Complexes
    frames: int
    kurtosis: float  # it is also how many times fewer steady frames would carry the same weight
    power: float  # the covariance's trace
    offset: float  # the mean's power

    def carrier(self, corrections: Complexes, is_carrier: CarrierTest) -> Complexes | None:
        """What the mean adds to the covariance of the channels times `corrections`, if anything."""
        # A mean with less power than this could be chance, and would not be noticed in any case.
        noticeable = self.offset**2 * self.frames > self.power**2
        if noticeable and is_carrier(mean := self.mean * corrections):
            return mean[:, None] * mean.conj()
        return None

    def restored(self, corrections: Complexes, is_carrier: CarrierTest) -> Complexes:
        """The covariance of the channels times `corrections`, with the mean if it is a carrier."""
        covariance = self.covariance * (corrections[:, None] * corrections.conj())
        carrier = self.carrier(corrections, is_carrier)
        return covariance if carrier is None else covariance + carrier


class SlidingCovariance:
    """With `remove_mean`, the covariance is about the window's own mean.

    That removes each receiver's DC offset exactly, and spares a carrier that turns even once
    within the window.
    """

    def __init__(self, elements: int, slots: int, remove_mean: bool) -> None:
        self._remove_mean = remove_mean
        self._sums = SlidingSum(slots, 2 * moments_size(elements))
        self._latest = np.zeros(moments_size(elements), complex)
        self._parts = self._latest.view(float)

    def reset(self) -> None:
        self._sums.reset()

    def push(self, samples: Complexes) -> Moments:
        """Slide on by one update of C-contiguous complex64 samples, shape (frames, M)."""
        moments(samples, self._latest)
        self._sums.push(self._parts)
        return central_moments(self._latest, samples.shape[1], self._remove_mean)


def moments_size(elements: int) -> int:
    return (elements + 1) ** 2 + 1


@kernel
def central_moments(sums: Complexes, size: int, remove_mean: bool) -> Moments:
    """From the row that `moments` fills, for `size` elements."""
    frames, power, squares, offset = round(sums[-2].real), 0.0, 0.0, 0.0
    covariance, mean = np.empty((size, size), np.complex128), np.empty(size, np.complex128)
    scale = 1 / max(frames, 1)
    for i in range(size):
        mean[i] = sums[i * (size + 1) + size] * (scale * remove_mean)
    for i in range(size):
        for j in range(size):
            entry = sums[i * (size + 1) + j] * scale - mean[i] * mean[j].conjugate()
            covariance[i, j], squares = entry, squares + entry.real**2 + entry.imag**2
        power, offset = power + covariance[i, i].real, offset + abs(mean[i]) ** 2
    steady = frames * (power**2 + squares)  # for Gaussian samples, mean |x|⁴ = tr(R)² + tr(R²)
    kurtosis = max(sums[-1].real / steady, 1.0) if steady else 1.0
    return Moments(covariance, mean, frames, kurtosis, power, offset)


@kernel
def moments_of_few(samples: Complexes, row: Complexes) -> None:
    """`moments` in double precision, with the mean as the pivot."""
    frames, size = samples.shape
    rows, squared_power = np.ones((size + 1, frames), np.complex128), 0.0
    for m in range(size):
        for n in range(frames):
            rows[m, n] = samples[n, m]
    sums = inner(rows, rows)
    for n in range(frames):
        power = 0.0
        for m in range(size):
            centred = rows[m, n] - sums[m, size] * (1 / frames)
            power += centred.real**2 + centred.imag**2
        squared_power += power**2
    _fill(row, sums, squared_power)


@kernel
def moments(samples: Complexes, row: Complexes) -> None:
    """Fill `row` with the (M + 1)² entries of Σ z zᴴ, where z = (x, 1); and then Σ |x − pivot|⁴.

    The sums are taken about a pivot, the mean of the first frames, so that a large DC offset does
    not use up single precision.
    """
    frames, size = samples.shape
    pivot = np.zeros(size + 1, np.complex64)
    for n in range(min(frames, TILE)):
        for m in range(size):
            pivot[m] += samples[n, m] / min(frames, TILE)

    sums = np.zeros((size + 1, size + 1), np.complex128)
    real, imag = np.empty((size, TILE), np.float32), np.empty((size, TILE), np.float32)
    powers = np.empty(TILE, np.float32)
    squared_power = 0.0
    for start in range(0, frames, TILE):
        tile = samples[start : start + TILE]
        length = len(tile)
        for i in range(size):  # real and imaginary parts apart, so that the products vectorise
            centre = pivot[i]
            for n in range(length):
                real[i, n], imag[i, n] = (
                    tile[n, i].real - centre.real,
                    tile[n, i].imag - centre.imag,
                )
        for n in range(length):
            powers[n] = 0
        for i in range(size):
            re = im = energy = np.float32(0)
            for n in range(length):
                power = real[i, n] * real[i, n] + imag[i, n] * imag[i, n]
                powers[n] += power
                re, im, energy = re + real[i, n], im + imag[i, n], energy + power
            sums[i, size] += complex(re, im)
            sums[i, i] += energy
            for j in range(i + 1, size):
                re = im = np.float32(0)
                for n in range(length):
                    re += real[i, n] * real[j, n] + imag[i, n] * imag[j, n]
                    im += imag[i, n] * real[j, n] - real[i, n] * imag[j, n]
                sums[i, j] += complex(re, im)
        for n in range(length):
            squared_power += np.float64(powers[n]) ** 2

    sums[size, size] = frames
    for i in range(size):  # back from the pivot to the origin, in double precision
        shift = np.complex128(pivot[i])
        total = sums[i, size] + frames * shift
        for j in range(i, size + 1):
            sums[i, j] += total * np.conj(pivot[j]) + shift * np.conj(sums[j, size])
            sums[j, i] = np.conj(sums[i, j])
    _fill(row, sums, squared_power)


@kernel
def _fill(row: Complexes, sums: Complexes, squared_power: float) -> None:
    for n, entry in enumerate(sums.reshape(-1)):
        row[n] = entry
    row[-1] = squared_power
