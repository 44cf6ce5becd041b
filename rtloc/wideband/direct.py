"""The direct wave in a source's response, by multichannel linear prediction.

An echo repeats what the array has already heard, so the channels' past predicts it, even if it is
the stronger. The direct wave is what nothing predicts. With y a bin's focused wave, b its beam, and
z each of that beam and its derivatives by the cosines, the *innovation* is the least-squares

    e = b − Σ g z exp(−jωτ),    over each z and each lag τ > 0.

The elements' phases against e are then the direct wave's. Only z's magnitudes tell an echo from a
change of direction, so these waves have had no phase transform.
"""

import numpy as np

from rtloc.array.wavefront import paths_m
from rtloc.jit import Reals, kernel
from rtloc.methods.elementary import cis
from rtloc.wideband.focus import Group, focus
from rtloc.wideband.grid import LANES, Grid
from rtloc.wideband.steps import linearise, measured_errors_m, take_step
from rtloc.wideband.tuning import FIRST_LAG, LAGS, SWEEPS


@kernel
def direct_place(grid: Grid, waves: Reals, weights: Reals, place: Reals) -> float:
    """Move `place` to the direct wave of a response. Returns the share of its beam that is that.

    `waves` (2, V, K) may have any scale in each bin, and `weights` (K,) say how well each is known.
    """
    size, bins = waves.shape[1], waves.shape[2]
    wavenumbers, scales = np.empty(bins, np.float32), np.zeros(bins, np.float32)
    for part in range(2):
        for v in range(size):
            for k in range(bins):
                scales[k] += waves[part, v, k] * waves[part, v, k]
    for k in range(bins):
        wavenumber = wavenumbers[k] = np.float32(grid.rad_m_per_bin * (grid.first_bin + k))
        # Precision grows as its square, and the diffuse sound's share of a beam falls too.
        scales[k] = np.sqrt(weights[k] * wavenumber**3 / (scales[k] + np.float32(1e-20)))
    group = Group(waves, wavenumbers, weights, np.empty_like(waves), np.empty_like(weights))
    paths, turned = paths_m(grid.voters_m, place), group.turned
    jacobian, inverse = linearise(grid.voters_m, place, paths)
    focus(group, paths)

    beams = np.zeros((len(place), 2, bins + -bins % LANES), np.float32)  # whole vectors
    for c in range(len(beams)):
        for v in range(size):
            gain = np.float32(jacobian[v, c - 1] if c else 1.0)
            for part in range(2):
                for k in range(bins):
                    beams[c, part, k] += gain * scales[k] * turned[part, v, k]
    left = innovation(beams, bins)
    for v in range(size):
        _multiply(turned[0, v], turned[1, v], left[0], left[1], np.float32(-1))
    for k in range(bins):
        group.emphasis[k] = scales[k]
    take_step(place, jacobian, inverse, measured_errors_m(group), grid.most_rho)
    return np.float64(_energy(left) / _energy(beams[0]))


@kernel
def innovation(beams: Reals, bins: int) -> Reals:
    """What the past of `beams` (C, 2, K) leaves of the first. They are 0 from `bins` on.

    A lag of 1 is one turn across the bins. Delayed copies of a beam are nearly orthogonal, so a
    few sweeps of Gauss-Seidel solve for them.
    """
    left = beams[0].copy()
    delay, energies = np.zeros(left.shape, np.float32), np.empty(len(beams), np.float32)
    for k in range(bins):
        delay[0, k], delay[1, k] = cis(np.float32(-2 * np.pi * k / bins))
    for c in range(len(beams)):
        energies[c] = _energy(beams[c])
    for _ in range(SWEEPS):
        past = beams.copy()
        for lag in range(1, min(FIRST_LAG + LAGS, bins // 4)):
            for c in range(len(beams)):
                a, b = past[c, 0], past[c, 1]
                _multiply(a, b, delay[0], delay[1], np.float32(1))
                if lag >= FIRST_LAG:
                    _remove(left[0], left[1], a, b, energies[c])
    return left


@kernel
def _multiply(real: Reals, imag: Reals, c: Reals, d: Reals, sign: np.float32) -> None:
    """real + j imag *= c + j sign d."""
    for k in range(len(real)):
        a, b = real[k], imag[k]
        real[k], imag[k] = a * c[k] - sign * b * d[k], b * c[k] + sign * a * d[k]


@kernel
def _remove(real: Reals, imag: Reals, a: Reals, b: Reals, energy: np.float32) -> None:
    """Take from real + j imag its projection on a + jb, which has that `energy`."""
    x = y = np.float32(0)
    for k in range(len(real)):
        x, y = x + real[k] * a[k] + imag[k] * b[k], y + imag[k] * a[k] - real[k] * b[k]
    x, y = x / energy, y / energy
    for k in range(len(real)):
        real[k], imag[k] = real[k] - x * a[k] + y * b[k], imag[k] - x * b[k] - y * a[k]


@kernel
def _energy(parts: Reals) -> np.float32:
    total = np.float32(1e-30)
    for k in range(parts.shape[1]):
        total += parts[0, k] * parts[0, k] + parts[1, k] * parts[1, k]
    return total
