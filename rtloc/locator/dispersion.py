"""What a band's width does to places that were found at its central wavelength."""

import numpy as np

from rtloc.array.wavefront import all_paths_m, path_jacobian, paths_m
from rtloc.jit import Reals, kernel


def blur(elements_m: Reals, places: Reals, wavelength_m: float, relative_width: float) -> float:
    """The most power that a source which fills the band spreads into a second eigenvalue.

    That share is the variance of its phase over the elements and over the band.
    """
    variance_m2 = all_paths_m(elements_m, places).var(axis=1).max()
    return float(variance_m2) * (2 * np.pi * relative_width / wavelength_m) ** 2 / 12


@kernel
def rescale(elements_m: Reals, place: Reals, ratio: float) -> None:
    """Move `place` so that its phases stay the same at `ratio` times the frequency.

    That divides each path by `ratio`, give or take a constant. The coordinates are nearly
    independent, so a few sweeps of least squares, one coordinate at a time, get there.
    """
    size, dims = len(elements_m), len(place) - 1
    found = paths_m(elements_m, place)
    before = _length(place)
    for step in range(3 * len(place)):
        d = step % len(place)
        paths = paths_m(elements_m, place)
        slopes = path_jacobian(elements_m, place, paths)
        mean = squares = pull = 0.0
        for m in range(size):
            mean += slopes[m, d] / size
        for m in range(size):
            squares += (slopes[m, d] - mean) ** 2 + 1e-6 * mean**2
            pull += (slopes[m, d] - mean) * (found[m] / ratio - paths[m])
        place[d] += pull / (squares + 1e-300)
    after = _length(place)
    if after > 1 or before > 1 - 1e-6:  # cosines that the locator held at their limit stay there
        for d in range(dims):
            place[d] /= after


@kernel
def _length(place: Reals) -> float:
    squares = 0.0
    for d in range(len(place) - 1):
        squares += place[d] ** 2
    return np.sqrt(squares)
