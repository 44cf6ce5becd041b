"""Weighted subspace fitting: move every source at once until the waves span the signal subspace.

Lengths are in wavelengths. With A the K steering vectors and S the weighted eigenvectors, both as
rows, the misfit is the least |S − B A|² over mixing matrices B. It holds for coherent sources too
(Viberg and Ottersten, 1991). B is eliminated by variable projection, with Kaufman's Jacobian.
"""

from typing import NamedTuple

import numpy as np

from rtloc.jit import Complexes, Integers, Reals, kernel
from rtloc.methods.algebra import inner, invert, orthonormalise, project_out
from rtloc.narrowband.locate.region import Learnt, Region
from rtloc.narrowband.locate.response import apply_learnt, spherical_wave

FIXED_RANGE = 1  # the flags of a source's constraints: hold ρ where it starts,
ON_RIM = 2  # and hold |s| at 1, which for a flat array means in its own plane
MAX_COSINE = 1.2  # |s| passes 1 when the wavelength is shorter than assumed
MAX_STEPS = 40  # bounds the time of a fit that does not converge; a good one takes a few
CONVERGED = 0.02  # a gain in χ² too small to go on for: a step of 0.14 standard deviations


class Linearisation(NamedTuple):
    """The fit at some places, to first order. P is the number of coordinates in a place."""

    waves: Complexes  # (K, M): A, of unit length
    residual: Complexes  # (K, M): S − B A
    mixing: Complexes  # (K, K): Bᵀ, a row a source
    slopes: Complexes  # (K P, M): the part of each ∂a/∂coordinate that A does not span


class Solution(NamedTuple):
    places: Reals  # (K, P)
    misfit: float
    fit: Linearisation
    constraints: Integers  # (K,)


def refine(region: Region, signal: Complexes, start: Reals, constraints: Integers) -> Solution:
    """The minimum nearest `start`, under `constraints`."""
    places, misfit, *fit = _levenberg_marquardt(
        region.elements, region.learnt, region.max_rho, signal, start, constraints
    )
    return Solution(places, misfit, Linearisation(*fit), constraints)


@kernel
def linearise(
    elements: Reals, learnt: Learnt | None, signal: Complexes, places: Reals
) -> Linearisation:
    waves, slopes = spherical_wave(elements, places)
    apply_learnt(learnt, places, waves, slopes)
    basis = waves.copy()
    triangle = orthonormalise(basis)
    residual = signal.copy()
    shares = project_out(residual, basis)
    project_out(slopes, basis)
    mixing = np.empty((len(places), len(signal)), np.complex128)
    for k in range(len(places) - 1, -1, -1):  # B T = shares, by back substitution
        for i in range(len(signal)):
            rest = shares[i, k]
            for later in range(k + 1, len(places)):
                rest -= mixing[later, i] * triangle[later, k]
            mixing[k, i] = rest * (1 / triangle[k, k].real)
    return Linearisation(waves, residual, mixing, slopes)


@kernel
def energy(rows: Complexes) -> float:
    total = 0.0
    for i in range(len(rows)):
        for m in range(rows.shape[1]):
            total += rows[i, m].real ** 2 + rows[i, m].imag ** 2
    return total


@kernel
def gauss_newton(slopes: Complexes, coupling: Complexes) -> Reals:
    """Re(slopes slopesᴴ ∘ coupling), with each source's entry of `coupling` (K, K) shared by its
    coordinates. For coupling = mixing mixingᴴ it is the misfit's Gauss-Newton matrix."""
    products = inner(slopes, slopes)
    width = len(slopes) // len(coupling)
    matrix = np.empty(products.shape)
    for i in range(len(slopes)):
        for j in range(len(slopes)):
            matrix[i, j] = (products[i, j] * coupling[i // width, j // width]).real
    return matrix


@kernel
def negative_gradient(fit: Linearisation) -> Reals:
    """Minus half the misfit's gradient, shape (K P,)."""
    products = inner(fit.slopes, fit.residual)
    width = len(fit.slopes) // len(fit.mixing)
    downhill = np.zeros(len(fit.slopes))
    for i in range(len(downhill)):
        for row in range(len(fit.residual)):
            downhill[i] += (products[i, row] * fit.mixing[i // width, row]).real
    return downhill


@kernel
def _confine(places: Reals, start: Reals, constraints: Integers, max_rho: float) -> None:
    dims = places.shape[1] - 1
    for k in range(len(places)):
        length = 1e-24
        for d in range(dims):
            length += places[k, d] ** 2
        length = np.sqrt(length)
        for d in range(dims):
            places[k, d] *= (1.0 if constraints[k] & ON_RIM else min(length, MAX_COSINE)) / length
        free = min(max(places[k, dims], -max_rho), max_rho)
        places[k, dims] = start[k, dims] if constraints[k] & FIXED_RANGE else free


@kernel
def regularise(matrix: Reals, places: Reals, constraints: Integers, damping: float) -> None:
    """Add Marquardt's damping, and a quadratic penalty that holds whatever is constrained."""
    count, width = places.shape
    for k in range(count):
        first, last = k * width, (k + 1) * width - 1
        scale = 1e-12
        for i in range(first, last + 1):
            scale += matrix[i, i]
        for i in range(first, last + 1):
            matrix[i, i] += damping * (matrix[i, i] + 1e-4 * scale)
        if constraints[k] & FIXED_RANGE:
            matrix[last, last] += 1e6 * scale
        if constraints[k] & ON_RIM:
            for i in range(first, last):
                for j in range(first, last):
                    matrix[i, j] += 1e6 * scale * places[k, i - first] * places[k, j - first]


@kernel
def _levenberg_marquardt(
    elements: Reals,
    learnt: Learnt | None,
    max_rho: float,
    signal: Complexes,
    start: Reals,
    constraints: Integers,
) -> tuple[Reals, float, Complexes, Complexes, Complexes, Complexes]:
    """The places, their misfit, and the fields of their `Linearisation`."""
    places = start.copy()
    _confine(places, start, constraints, max_rho)
    fit = linearise(elements, learnt, signal, places)
    misfit, damping = energy(fit.residual), 1e-4
    for _ in range(MAX_STEPS):
        matrix = gauss_newton(fit.slopes, inner(fit.mixing, fit.mixing))
        downhill = negative_gradient(fit)
        regularise(matrix, places, constraints, damping)
        invert(matrix)
        trial, predicted = places.copy(), 0.0
        for i in range(len(downhill)):
            for j in range(len(downhill)):
                trial[i // places.shape[1], i % places.shape[1]] += matrix[i, j] * downhill[j]
                predicted += downhill[i] * matrix[i, j] * downhill[j]
        if not predicted > CONVERGED * min(misfit / signal.size, 1.0) + 1e-6 * misfit:
            break
        _confine(trial, start, constraints, max_rho)
        trial_fit = linearise(elements, learnt, signal, trial)
        trial_misfit = energy(trial_fit.residual)
        if trial_misfit < misfit:
            places, fit, misfit = trial, trial_fit, trial_misfit
            damping = max(damping / 10, 1e-7)
        else:
            damping = max(damping * 10, 1e-2)
    return places, misfit, fit.waves, fit.residual, fit.mixing, fit.slopes
