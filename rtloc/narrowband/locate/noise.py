"""Making uneven noise even, so that a covariance's leading eigenvectors are the sources'."""

import numpy as np

from rtloc.jit import Complexes, Reals, kernel
from rtloc.methods.algebra import invert
from rtloc.methods.eigen import decompose
from rtloc.narrowband.count.auto import LEAST_NOISE

DAMPING = 0.05  # holds a channel's noise at the mean where the sources leave it undetermined


def with_even_noise(covariance: Complexes, count: int) -> Complexes:
    """R − Ψ + mean(Ψ) I, where the diagonal Ψ is each channel's noise beside `count` sources.

    Scaling the channels would even the noise too, but would bend the waves. Ψ comes from factor
    analysis (Lawley and Maxwell, 1971): one Newton step from what the others cannot predict.
    """
    noise = _unpredictable(covariance)
    scale = noise**-0.5
    noise *= noise_factors(*decompose(covariance * (scale[:, None] * scale)), count)
    evened = covariance.copy()
    evened.flat[:: len(noise) + 1] += sum(noise.tolist()) / len(noise) - noise
    return evened


@kernel
def _unpredictable(covariance: Complexes) -> Reals:
    """1 / diag(R⁻¹)."""
    inverse, noise, greatest = covariance.copy(), np.empty(len(covariance)), 0.0
    for m in range(len(noise)):
        greatest = max(greatest, covariance[m, m].real)
    for m in range(len(noise)):
        inverse[m, m] += LEAST_NOISE * greatest
    invert(inverse)
    for m in range(len(noise)):
        noise[m] = 1 / inverse[m, m].real
    return noise


@kernel
def noise_factors(values: Reals, vectors: Complexes, count: int) -> Reals:
    """The diagonal ψ that best fits P ψ P to P W P, from the eigenpairs of W.

    P projects out the `count` leading vectors. The normal equations are |P|² ψ = diag(P W P).
    """
    size, rest, mean = len(values), len(values) - count, 0.0
    for k in range(rest):
        mean += max(values[k], LEAST_NOISE) / rest
    normal, excess, factors = np.empty((size, size)), np.empty(size), np.empty(size)
    for i in range(size):
        for j in range(size):
            entry = 0j
            for k in range(rest):
                entry += vectors[i, k] * vectors[j, k].conjugate()
            normal[i, j] = entry.real**2 + entry.imag**2 + DAMPING * (i == j)
        excess[i] = 0.0
        for k in range(rest):
            excess[i] += (values[k] - mean) * (vectors[i, k].real ** 2 + vectors[i, k].imag ** 2)
    invert(normal)
    for i in range(size):
        factor = mean
        for j in range(size):
            factor += normal[i, j] * excess[j]
        factors[i] = max(factor, mean / 10)  # a step may overshoot, but noise stays positive
    return factors
