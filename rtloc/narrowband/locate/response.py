"""The array's response to a source: the spherical wave, times what a survey has learnt.

Lengths are in wavelengths. The learnt factor of element m is a sum of Gaussian kernels,

    g_m(place) = gain_m + Σₛ weight_sm exp(−|scales (place − centreₛ)|² / 2)
"""

import numpy as np

from rtloc.array.wavefront import path_jacobian, paths_m, steering
from rtloc.jit import Complexes, Reals, kernel
from rtloc.narrowband.locate.region import Learnt, Region


@kernel
def spherical_wave(elements: Reals, places: Reals) -> tuple[Complexes, Complexes]:
    """Steering vectors (K, M) and their derivatives (K P, M), scaled so that |a| = 1.

    a = exp(−2πj path) / e,   e = 1 + ρ path,   ∂a = −a (2πj ∂path + ∂e / e)
    """
    count, width = places.shape
    waves = np.empty((count, len(elements)), np.complex128)
    slopes = np.empty((count * width, len(elements)), np.complex128)
    for k in range(count):
        rho = places[k, -1]
        paths = paths_m(elements, places[k])
        jacobian = path_jacobian(elements, places[k], paths)
        total = 0.0
        for path in paths:
            total += 1 / max(1 + rho * path, 1e-3) ** 2
        for m in range(len(paths)):
            nearness, phase = 1 / max(1 + rho * paths[m], 1e-3), 2 * np.pi * paths[m]
            waves[k, m] = nearness / np.sqrt(total) * complex(np.cos(phase), -np.sin(phase))
            for d in range(width):
                fading = (rho * jacobian[m, d] + (d == width - 1) * paths[m]) * nearness
                slopes[k * width + d, m] = waves[k, m] * complex(
                    -fading, -2 * np.pi * jacobian[m, d]
                )
    return waves, slopes


@kernel
def apply_learnt(learnt: Learnt | None, places: Reals, waves: Complexes, slopes: Complexes) -> None:
    """Change `spherical_wave`'s results to a g and ∂a g + a ∂g, scaled so that |a g| = 1."""
    if learnt is None:  # and the rest is then never compiled
        return
    centres, scales, weights, gains = learnt
    width, size = places.shape[1], len(gains)
    for k in range(len(places)):
        factors, changes = gains.copy(), np.zeros((width, size), np.complex128)
        for s in range(len(centres)):
            square = 0.0
            for d in range(width):
                square += (scales[d] * (places[k, d] - centres[s, d])) ** 2
            height = np.exp(-square / 2)
            for m in range(size):
                factors[m] += height * weights[s, m]
            for d in range(width):
                slope = height * scales[d] ** 2 * (centres[s, d] - places[k, d])
                for m in range(size):
                    changes[d, m] += slope * weights[s, m]
        energy = 1e-24
        for m in range(size):
            energy += abs(waves[k, m] * factors[m]) ** 2
        for m in range(size):
            for d in range(width):
                change = slopes[k * width + d, m] * factors[m] + waves[k, m] * changes[d, m]
                slopes[k * width + d, m] = change * (1 / np.sqrt(energy))
            waves[k, m] *= factors[m] * (1 / np.sqrt(energy))


def response(region: Region, places: Reals) -> tuple[Complexes, Complexes]:
    """As `spherical_wave`, with the region's learnt factors."""
    waves, slopes = spherical_wave(region.elements, places)
    apply_learnt(region.learnt, places, waves, slopes)
    return waves, slopes


def unit_waves(region: Region, places: Reals) -> Complexes:
    """`response`'s steering vectors alone, for many places."""
    waves = steering(region.elements, places, 1.0)
    if region.learnt:
        waves *= learnt_factors(region.learnt, places)
    return waves / np.linalg.norm(waves, axis=1, keepdims=True)


def learnt_factors(learnt: Learnt, places: Reals) -> Complexes:
    """g at each of `places`, shape (N, M)."""
    return learnt.gains + similarities(places, learnt.centres, learnt.scales) @ learnt.weights


def similarities(places: Reals, centres: Reals, scales: Reals) -> Reals:
    """The kernel between each place and each centre, shape (N, S)."""
    first, second = places * scales, centres * scales
    squares = np.sum(first**2, axis=1)[:, None] + np.sum(second**2, axis=1) - 2 * first @ second.T
    return np.exp(-squares / 2)
