"""The exact spherical wave, in the coordinates that every stage shares.

A *place* is a vector (s, ρ) of length D + 1. D is 1 for a line, 2 for a flat array and 3
otherwise. s holds the cosines between the source's direction and the array's first D axes, and ρ
is 1 / distance in 1/m; both are taken from the array's centre. These are exactly what the array
can sense, and they stay smooth at endfire, at the zenith, across ±180° and at infinity (ρ = 0).

`elements_m` is always `Geometry.elements_m`: shape (M, 3), on those axes.
"""

import numpy as np

from rtloc.jit import Complexes, Reals, kernel


@kernel
def paths_m(elements_m: Reals, place: Reals) -> Reals:
    """How much farther each element is from `place` than the centre is, shape (M,).

    With p the element and u the direction, |u/ρ − p| − 1/ρ is rearranged to hold at ρ = 0:

        path = (ρ|p|² − 2 u·p) / (1 + sqrt(1 − 2ρ u·p + ρ²|p|²))
    """
    dims = len(place) - 1
    rho = place[dims]
    forward = 1.0  # the squared cosine that the array cannot sense
    for d in range(dims):
        forward -= place[d] ** 2
    forward = np.sqrt(max(forward, 0.0))
    paths = np.empty(len(elements_m))
    for m in range(len(elements_m)):
        along = forward * elements_m[m, dims] if dims < 3 else 0.0
        for d in range(dims):
            along += place[d] * elements_m[m, d]
        square = elements_m[m, 0] ** 2 + elements_m[m, 1] ** 2 + elements_m[m, 2] ** 2
        stretch = np.sqrt(max(1 - 2 * rho * along + rho * rho * square, 1e-12))
        paths[m] = (rho * square - 2 * along) / (1 + stretch)
    return paths


@kernel
def path_jacobian(elements_m: Reals, place: Reals, paths: Reals) -> Reals:
    """∂path/∂place, shape (M, D + 1), given `paths` from `paths_m`.

    With e = 1 + ρ path:  ∂path/∂s = −p / e  and  ∂path/∂ρ = (|p|² − path²) / 2e.
    """
    dims = len(place) - 1
    jacobian = np.empty((len(elements_m), dims + 1))
    for m in range(len(elements_m)):
        stretch = max(1 + place[dims] * paths[m], 1e-6)
        square = elements_m[m, 0] ** 2 + elements_m[m, 1] ** 2 + elements_m[m, 2] ** 2
        for d in range(dims):
            jacobian[m, d] = -elements_m[m, d] / stretch
        jacobian[m, dims] = (square - paths[m] ** 2) / (2 * stretch)
    return jacobian


@kernel
def all_paths_m(elements_m: Reals, places: Reals) -> Reals:
    """`paths_m` for each row of `places`, shape (N, M)."""
    paths = np.empty((len(places), len(elements_m)))
    for n in range(len(places)):
        for m, path in enumerate(paths_m(elements_m, places[n])):
            paths[n, m] = path
    return paths


def steering(elements_m: Reals, places: Reals, wavelength_m: float) -> Complexes:
    """exp(−2πj d / λ) / d at each element, relative to the centre, shape (N, M)."""
    paths = all_paths_m(elements_m, np.ascontiguousarray(places, dtype=float))
    waves = np.exp(-2j * np.pi * paths / wavelength_m) / (1 + places[:, -1:] * paths)
    return np.asarray(waves, complex)
