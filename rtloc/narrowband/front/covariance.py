"""The covariance of the last few updates, at a cost that does not depend on how many they are."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from rtloc.jit import Complexes, kernel
from rtloc.narrowband.front.band import CarrierTest

TILE = 512  # frames summed in single precision before they join a double-precision total


class SlidingSum:
    """The sum of the last `slots` arrays, without ever subtracting one.

    Subtraction would drift, and leave the rounding error of a loud burst behind. Instead, each time
    the ring is full its slots become sums from there to its end. The window is then what is left
    of the last round plus a running sum of this one: three additions an update on average.
    """

    def __init__(self, slots: int, shape: tuple[int, ...], dtype: DTypeLike) -> None:
        self._ring = np.zeros((slots + 1, *shape), dtype)  # the extra slot is the empty sum
        self.reset()

    def reset(self) -> None:
        self._ring[:] = 0
        self._round = np.zeros_like(self._ring[0])
        self._next = 0

    def push(self, value: Any) -> NDArray[Any]:
        if self._next == len(self._ring) - 1:
            for slot in reversed(range(self._next - 1)):  # cumsum is slow along a first axis
                self._ring[slot] += self._ring[slot + 1]
            self._round, self._next = np.zeros_like(self._round), 0
        self._ring[self._next] = value
        self._round += value
        self._next += 1
        return self._round + self._ring[self._next]


class Moments(NamedTuple):
    """Of a window. `kurtosis` is the mean of |x|⁴ over that of steady Gaussian samples, or 1."""

    covariance: Complexes
    mean: Complexes
    frames: int
    kurtosis: float  # it is also how many times fewer steady frames would carry the same weight
    power: float  # the covariance's trace

    def restored(self, corrections: Complexes, is_carrier: CarrierTest) -> Complexes:
        """The covariance of the channels times `corrections`, with the mean if it is a carrier."""
        covariance = self.covariance
        # A mean with less power than this could be chance, and would not be noticed in any case.
        noticeable = np.vdot(self.mean, self.mean).real ** 2 * self.frames > self.power**2
        if noticeable and is_carrier(self.mean * corrections):
            covariance = covariance + self.mean[:, None] * self.mean.conj()
        return covariance * (corrections[:, None] * corrections.conj())


class SlidingCovariance:
    """With `remove_mean`, the covariance is about the window's own mean.

    That removes each receiver's DC offset exactly, and spares a carrier that turns even once
    within the window.
    """

    def __init__(self, elements: int, slots: int, remove_mean: bool) -> None:
        self._remove_mean = remove_mean
        self._moments = SlidingSum(slots, (elements + 1, elements + 1), complex)
        self._squared_power = SlidingSum(slots, (), float)

    def reset(self) -> None:
        self._moments.reset()
        self._squared_power.reset()

    def push(self, samples: Complexes) -> Moments:
        """Slide on by one update of C-contiguous complex64 samples, shape (frames, M)."""
        return self.add(*moments(samples))

    def add(self, sums: Complexes, squared_power: float) -> Moments:
        """The same, from that update's `moments`."""
        total = self._moments.push(sums)
        squared_power = float(self._squared_power.push(squared_power))
        frames = round(total[-1, -1].real)
        total *= 1 / max(frames, 1)
        mean = total[:-1, -1] * self._remove_mean
        covariance = total[:-1, :-1] - mean[:, None] * mean.conj()
        # For steady Gaussian samples the mean of |x|⁴ is tr(R)² + tr(R²).
        power = sum(covariance.diagonal().tolist()).real
        steady = frames * (power**2 + float(np.vdot(covariance, covariance).real))
        kurtosis = max(squared_power / (steady or np.inf), 1.0)
        return Moments(covariance, mean, frames, kurtosis, power)


def moments_of_few(samples: Complexes) -> tuple[Complexes, float]:
    """`moments` in double precision, with the mean as the pivot. It needs no compiling."""
    extended = np.ones((len(samples), samples.shape[1] + 1), complex)
    extended[:, :-1] = samples
    sums = extended.T @ extended.conj()
    extended -= sums[:, -1] / max(len(samples), 1)
    powers = np.vecdot(extended, extended).real
    return sums, float(powers @ powers)


@kernel
def moments(samples: Complexes) -> tuple[Complexes, float]:
    """Σ z zᴴ with z = (x, 1), shape (M + 1, M + 1); and Σ |x − pivot|⁴.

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
    return sums, squared_power
