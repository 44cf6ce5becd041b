"""The FFT of a power of two in Pease's form (1968), where each stage is one long loop.

So it fills whatever vectors this processor has, while SciPy's is built for the oldest. Its bins are
left in bit-reversed order, which work that is done bin by bin never notices.
"""

from typing import NamedTuple

import numpy as np

from rtloc.jit import Complexes, Integers, Reals, kernel
from rtloc.jit.memory import padded_zeros

SHORTEST = 512  # shorter rows are interleaved up to this length, and so share their loops


class Plan(NamedTuple):
    """For rows that are taken L values at a time. Real and imaginary parts lie apart."""

    twiddles: Reals  # (stages, 2, L / 2)
    work: Reals  # (2, 2, L) a stage's input and output

    @classmethod
    def of(cls, size: int) -> "Plan":
        length, strides = max(size, SHORTEST), 2 ** np.arange(size.bit_length() - 1)[:, None]
        angles = -2 * np.pi / size * (np.arange(length // 2) * size // length // strides * strides)
        twiddles = padded_zeros((len(strides), 2, length // 2), np.float32)
        twiddles[:, 0], twiddles[:, 1] = np.cos(angles), np.sin(angles)
        return cls(twiddles, padded_zeros((2, 2, length), np.float32))


def bit_reversed(size: int) -> Integers:
    """Which bin `transform` leaves in each place."""
    return np.arange(size).reshape([2] * (size.bit_length() - 1)).T.ravel()


@kernel
def transform(plan: Plan, rows: Complexes) -> Reals:
    """X[k] = Σ x[n] exp(−2πj k n / N) for complex64 `rows` (R, N): its two parts, (2, R N)."""
    (count, size), (twiddles, work) = rows.shape, plan
    spectra, together = np.empty((2, count * size), np.float32), work.shape[2] // size
    for first in range(0, count, together):
        some = rows[first : first + together]
        real, imag = work[0, 0], work[0, 1]
        for r in range(len(some)):
            row = some[r]
            if together == 1:  # which vectorises
                for n in range(size):
                    real[n], imag[n] = row[n].real, row[n].imag
            else:
                for n in range(size):
                    real[n * together + r], imag[n * together + r] = row[n].real, row[n].imag
        for s in range(len(twiddles)):
            x, w, y = work[s % 2], twiddles[s], work[1 - s % 2]
            _butterflies(x[0], x[1], w[0], w[1], y[0], y[1])
        for part in range(2):
            done, out = work[len(twiddles) % 2, part], spectra[part, first * size :]
            for n in range(len(some) * size):
                out[n] = done[n]
    return spectra


@kernel
def _butterflies(
    real: Reals, imag: Reals, cos: Reals, sin: Reals, to_real: Reals, to_imag: Reals
) -> None:
    """With a and b the halves of the input, the outputs are a + b and (a − b) w in turn."""
    second_real, second_imag = real[len(cos) :], imag[len(cos) :]
    for n in range(len(cos)):
        a, b, c, d = real[n], imag[n], second_real[n], second_imag[n]
        turned = (a - c) * cos[n] - (b - d) * sin[n], (a - c) * sin[n] + (b - d) * cos[n]
        to_real[2 * n], to_real[2 * n + 1] = a + c, turned[0]
        to_imag[2 * n], to_imag[2 * n + 1] = b + d, turned[1]
