"""The FFT in Pease's form (1968), where each stage is one long loop.

So it fills whatever vectors this processor has, while SciPy's is built for the oldest. Rows of a
power of two go in interleaved, and come out one after another, each in bit-reversed order.
"""

from typing import NamedTuple

import numpy as np

from rtloc.jit import Complexes, Integers, Reals, disjoint, kernel
from rtloc.jit.memory import padded_zeros

SHORTEST = 512  # shorter rows are taken together up to this length, and so share their loops


class Plan(NamedTuple):
    """For L values at a time. Real and imaginary parts lie apart."""

    twiddles: Reals  # (stages, 6, L / 4) the parts of w², w and w³, for each stage of radix 4
    work: Reals  # (2, 2, L) a stage's input and output
    size: int  # of a row

    @classmethod
    def of(cls, size: int, together: int | None = None) -> "Plan":
        together = together or max(SHORTEST // size, 1)
        length, strides = size * together, 4 ** np.arange((size.bit_length() - 1) // 2)[:, None]
        steps = np.arange(length // 4) // together // strides * strides
        turns = np.exp(-2j * np.pi / size * steps[:, None] * [[2], [1], [3]])
        twiddles = padded_zeros((len(strides), 6, length // 4), np.float32)
        twiddles[:, ::2, : length // 4], twiddles[:, 1::2, : length // 4] = turns.real, turns.imag
        return cls(twiddles, padded_zeros((2, 2, length), np.float32), size)


class RealPlan(NamedTuple):
    """For N = 2 R P real samples, with P a power of two and R small and odd.

    Taken in pairs as complex numbers, they are R interleaved rows. With Y a row's transform,

        X[k] = Σ over rows of  A[k] Y[k mod P] + B[k] Y*[−k mod P].
    """

    rows: Plan
    order: Integers  # (P + 1,) where each bin of a row is left, and then the first again
    row: Reals  # (2, P + 1) room for one Y
    weights: Reals  # (R, R, 4, P) the parts of A and B, for each row and each run of P bins

    @classmethod
    def of(cls, samples: int) -> "RealPlan":
        size = (samples & -samples) // 2
        rows = samples // 2 // size
        turns = np.exp(-2j * np.pi / samples * np.arange(samples // 2)).reshape(rows, size)
        delays = turns ** (2 * np.arange(rows)[:, None, None])
        a, b = delays * (1 - 1j * turns) / 2, delays * (1 + 1j * turns) / 2
        weights = np.stack([a.real, a.imag, b.real, b.imag], axis=2, dtype=np.float32)
        order = np.append(bit_reversed(size), 0).astype(np.uint32)
        return cls(Plan.of(size, rows), order, np.zeros((2, size + 1), np.float32), weights)


def bit_reversed(size: int) -> Integers:
    """Which bin `transform` leaves in each place."""
    return np.arange(size).reshape([2] * (size.bit_length() - 1)).T.ravel()


@kernel
def transform(plan: Plan, rows: Complexes) -> Reals:
    """X[k] = Σ x[n] exp(−2πj k n / N) for complex64 `rows` (R, N): its two parts, (2, R N).

    The bins stay in bit-reversed order, which work that is done bin by bin never notices.
    """
    (count, size), real, imag = rows.shape, plan.work[0, 0], plan.work[0, 1]
    spectra, together = np.empty((2, count * size), np.float32), len(real) // size
    for first in range(0, count, together):
        some = rows[first : first + together]
        for r in range(len(some)):
            row = some[r]
            if together == 1:  # which vectorises
                for n in range(size):
                    real[n], imag[n] = row[n].real, row[n].imag
            else:
                for n in range(size):
                    real[n * together + r], imag[n * together + r] = row[n].real, row[n].imag
        last = _stages(plan, len(real))
        for part in range(2):
            done, out = plan.work[last, part], spectra[part, first * size :]
            for n in range(len(some) * size):
                out[n] = done[n]
    return spectra


@kernel
def real_transform(plan: RealPlan, samples: Reals, window: Reals, spectrum: Complexes) -> None:
    """Fill `spectrum` (N / 2 + 1,) with the same X, of `window` (N,) times the first `samples`."""
    work, size, half = plan.rows.work, plan.rows.size, len(window) // 2
    for n in range(half):
        pair = samples[2 * n] * window[2 * n], samples[2 * n + 1] * window[2 * n + 1]
        work[0, 0, n], work[0, 1, n] = pair
    last, real, imag = _stages(plan.rows, half), plan.row[0], plan.row[1]
    for k in range(half + 1):
        spectrum[k] = 0
    for r in range(len(plan.weights)):
        done_real, done_imag = work[last, 0, r * size :], work[last, 1, r * size :]
        for k in range(size + 1):
            real[k], imag[k] = done_real[plan.order[k]], done_imag[plan.order[k]]
        for run in range(len(plan.weights)):
            _add_row(real, imag, plan.weights[r, run], spectrum[run * size :])
        spectrum[half] += real[0] - imag[0]


@kernel
@disjoint
def _add_row(real: Reals, imag: Reals, w: Reals, spectrum: Complexes) -> None:
    size = w.shape[1]
    for k in range(size):
        mirror = np.uint64(size - k)  # unsigned, or it would be tested for a negative index
        a, b, c, d = real[k], imag[k], real[mirror], imag[mirror]
        first = w[0, k] * a - w[1, k] * b + w[2, k] * c + w[3, k] * d
        second = w[0, k] * b + w[1, k] * a + w[3, k] * c - w[2, k] * d
        spectrum[k] += np.complex64(complex(first, second))


@kernel
def _stages(plan: Plan, length: int) -> int:
    """Transform the first `length` values of `work[0]`. Returns which `work` holds the result."""
    twiddles, work, size = plan
    stages = len(twiddles)
    for s in range(stages):
        x, y = work[s % 2], work[1 - s % 2]
        _radix_4(x[0], x[1], twiddles[s], y[0], y[1], length // 4)
    if 1 << 2 * stages == size:
        return stages % 2
    for part in range(2):  # a last stage of radix 2, which turns nothing
        before, after = work[stages % 2, part], work[1 - stages % 2, part]
        second = before[length // 2 :]
        for n in range(length // 2):
            after[2 * n], after[2 * n + 1] = before[n] + second[n], before[n] - second[n]
    return 1 - stages % 2


@kernel
@disjoint
def _radix_4(re: Reals, im: Reals, w: Reals, to_re: Reals, to_im: Reals, quarter: int) -> None:
    """From the input's quarters x₀ to x₃ come a + c, (a − c) w², (b + d) w and (b − d) w³ in turn.

    a = x₀ + x₂,  b = x₀ − x₂,  c = x₁ + x₃,  d = −j (x₁ − x₃)
    """
    re1, re2, re3 = re[quarter:], re[2 * quarter :], re[3 * quarter :]
    im1, im2, im3 = im[quarter:], im[2 * quarter :], im[3 * quarter :]
    for n in range(quarter):
        a, b = (re[n] + re2[n], im[n] + im2[n]), (re[n] - re2[n], im[n] - im2[n])
        c, d = (re1[n] + re3[n], im1[n] + im3[n]), (im1[n] - im3[n], re3[n] - re1[n])
        second = _turned(a[0] - c[0], a[1] - c[1], w[0, n], w[1, n])
        third = _turned(b[0] + d[0], b[1] + d[1], w[2, n], w[3, n])
        fourth = _turned(b[0] - d[0], b[1] - d[1], w[4, n], w[5, n])
        to_re[4 * n], to_im[4 * n] = a[0] + c[0], a[1] + c[1]
        to_re[4 * n + 1], to_im[4 * n + 1] = second
        to_re[4 * n + 2], to_im[4 * n + 2] = third
        to_re[4 * n + 3], to_im[4 * n + 3] = fourth


@kernel
def _turned(real: float, imag: float, cos: float, sin: float) -> tuple[float, float]:
    return real * cos - imag * sin, real * sin + imag * cos
