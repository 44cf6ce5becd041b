"""Whether one candidate is a delayed copy of another, as an echo is of its source.

Each of its cells is split by least squares into a wave s from it and a wave r from the other. If
s is r delayed by a path d, then s r* has the phase −k d in every cell, whatever the sound. So this
is GCC-PHAT (Knapp and Carter, 1976) between two beams. Two talkers share no such delay.
"""

import numpy as np

from rtloc.jit import Reals, kernel
from rtloc.wideband.focus import Group, cis

MOST_DELAYS = 160  # each way; for speech they reach 7 m, beyond which an echo is in a later frame


@kernel
def delayed_coherence(group: Group, own_m: Reals, other_m: Reals) -> tuple[float, float, float]:
    """How well the group follows the other wave at some delay, and how well it leads: 0 to 1.

    The third result is the number of cells that these rest on. The paths have shape (M,).
    """
    wavenumbers = group.wavenumbers
    real, imag = _cross_spectrum(group, own_m, other_m)
    total = square = top = np.float32(1e-12)
    for n in range(len(real)):
        size = real[n] * real[n] + imag[n] * imag[n]
        total, square, top = total + np.sqrt(size), square + size, max(top, wavenumbers[n])
    # Whatever leaks from one beam into the other lies within the array's own delays.
    step_m, least_m = np.float64(5 / top), 0.0
    for m in range(len(own_m)):
        least_m += (own_m[m] - other_m[m]) ** 2 / len(own_m)
    least_m = np.sqrt(least_m) + 2 * step_m
    follows = _highest(real, imag, wavenumbers, least_m, step_m)
    leads = _highest(real, imag, wavenumbers, -least_m, -step_m)
    return float(follows / total), float(leads / total), np.float64(total * total / square)


@kernel
def _cross_spectrum(group: Group, own_m: Reals, other_m: Reals) -> tuple[Reals, Reals]:
    """s r* for each cell, with the cell's weight for its size, less as the two beams grow alike.

    With the beams b and c, and their overlap γ:  s ∝ b − γ c  and  r ∝ c − γ* b.
    """
    sums = np.zeros((6, len(group.wavenumbers)), np.float32)
    for m in range(len(own_m)):
        x, y, own, other = group.phasors[0, m], group.phasors[1, m], own_m[m], other_m[m]
        for n, wavenumber in enumerate(group.wavenumbers):
            p, q = cis(wavenumber * np.float32(own))
            u, v = cis(wavenumber * np.float32(other))
            a, b = x[n], y[n]
            sums[0, n] += a * p - b * q
            sums[1, n] += a * q + b * p
            sums[2, n] += a * u - b * v
            sums[3, n] += a * v + b * u
            sums[4, n] += p * u + q * v
            sums[5, n] += q * u - p * v
    for n, weight in enumerate(group.weights):
        first, second = complex(sums[0, n], sums[1, n]), complex(sums[2, n], sums[3, n])
        overlap = complex(sums[4, n], sums[5, n]) * np.float32(1 / len(own_m))
        cross = (first - overlap * second) * (second.conjugate() - overlap * first.conjugate())
        distinct = np.float32(1) - overlap.real * overlap.real - overlap.imag * overlap.imag
        size = np.sqrt(cross.real * cross.real + cross.imag * cross.imag) + np.float32(1e-9)
        scale = weight * distinct / size
        sums[0, n], sums[1, n] = scale * cross.real, scale * cross.imag
    return sums[0], sums[1]


@kernel
def _highest(real: Reals, imag: Reals, wavenumbers: Reals, first_m: float, step_m: float) -> float:
    """The greatest |Σ cross × exp(j k d)| over d = first_m, first_m + step_m, and so on."""
    work = np.empty((4, len(real)), np.float32)
    x, y, turn_x, turn_y = work[0], work[1], work[2], work[3]
    for n in range(len(real)):
        p, q = cis(wavenumbers[n] * np.float32(first_m))
        x[n], y[n] = real[n] * p - imag[n] * q, real[n] * q + imag[n] * p
        turn_x[n], turn_y[n] = cis(wavenumbers[n] * np.float32(step_m))
    highest = np.float32(0)
    for _ in range(MOST_DELAYS):
        sum_x = sum_y = np.float32(0)
        for n in range(len(x)):
            a, b, c, d = x[n], y[n], turn_x[n], turn_y[n]
            sum_x, sum_y = sum_x + a, sum_y + b
            x[n], y[n] = a * c - b * d, a * d + b * c
        highest = max(highest, sum_x * sum_x + sum_y * sum_y)
    return np.sqrt(highest)
