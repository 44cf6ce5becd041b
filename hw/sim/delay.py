"""Reading a signal between its samples, at a delay that may change as it goes."""

import numpy as np

from rtloc.jit import Complexes, Reals, kernel

TAPS = 16
PHASES = 256


def sinc_table() -> Reals:
    """Kaiser-windowed sincs, shape (PHASES + 1, TAPS); row p reads at TAPS/2 − 1 + p/PHASES.

    For a signal sampled at twice its bandwidth, the error is below −90 dB.
    """
    offsets = np.arange(TAPS) - (TAPS // 2 - 1) - np.arange(PHASES + 1)[:, None] / PHASES
    window = np.i0(12 * np.sqrt(1 - (2 * offsets / TAPS) ** 2)) / np.i0(12)
    return (np.sinc(offsets) * window).astype(np.float32)


@kernel
def add_delayed(
    out: Complexes, planes: Reals, table: Reals, at: Reals, phase: Reals, gain: Reals
) -> None:
    """out[m, n] += gain · exp(j phase) · s(at + TAPS/2 − 1), with s = planes[0] + j planes[1].

    `out` has shape (M, K·L). `at`, `phase` and `gain` have shape (M, K + 1): their values at every
    L-th frame, between which they are linear.
    """
    knots = at.shape[1] - 1
    span = out.shape[1] // knots
    for m in range(len(out)):
        for k in range(knots):
            advance = (at[m, k + 1] - at[m, k]) / span
            swell = (gain[m, k + 1] - gain[m, k]) / span
            turn = (phase[m, k + 1] - phase[m, k]) / span
            rotor = complex(np.cos(phase[m, k]), np.sin(phase[m, k]))
            step = complex(np.cos(turn), np.sin(turn))
            for n in range(span):
                fine = (at[m, k] + n * advance) * PHASES
                first, row = (
                    np.uint64(fine) // np.uint64(PHASES),
                    np.uint64(fine) % np.uint64(PHASES),
                )
                blend = np.float32(fine - np.uint64(fine))
                real = imag = np.float32(0)
                for tap in range(np.uint64(table.shape[1])):
                    below, above = table[row, tap], table[row + np.uint64(1), tap]
                    weight = below + blend * (above - below)
                    real += weight * planes[0, first + tap]
                    imag += weight * planes[1, first + tap]
                out[m, k * span + n] += (gain[m, k] + n * swell) * rotor * complex(real, imag)
                rotor *= step
