"""What a band's width does to places that were found at its central wavelength."""

import numpy as np

from rtloc.array.wavefront import all_paths_m
from rtloc.jit import Complexes, Reals
from rtloc.narrowband.locate.region import Region
from rtloc.narrowband.locate.response import response

MAX_STEPS = 4  # the start is already near
SAME_WAVE = 0.95  # the overlap of two waves that are taken for one source at two frequencies


def dispersion(
    elements_m: Reals, places: Reals, wavelength_m: float, relative_width: float
) -> float:
    """The most power that a source which fills the band spreads into a second eigenvalue.

    That share is the variance of its phase over the elements and over the band.
    """
    variance_m2 = all_paths_m(elements_m, places).var(axis=1).max()
    return float(variance_m2) * (2 * np.pi * relative_width / wavelength_m) ** 2 / 12


def refit(region: Region, signal: Complexes, places: Reals, wavelengths_m: Reals) -> Reals:
    """`places` (K, P) after Gauss-Newton steps on |S − B A|², each source at its own wavelength.

    `signal` is S, as `refine` takes it. A source that starts at infinity stays there.
    """
    regions, width = [region.at(wavelength_m) for wavelength_m in wavelengths_m], places.shape[1]
    free = np.ones(places.shape)
    free[:, -1] = places[:, -1] != 0
    units = np.ones(places.shape)  # `response` counts lengths in wavelengths
    units[:, -1] = wavelengths_m
    trial = places * units
    best, least = trial, np.inf
    for _ in range(MAX_STEPS):
        each = [response(own, trial[k : k + 1]) for k, own in enumerate(regions)]
        waves, slopes = map(np.concatenate, zip(*each, strict=True))
        inverse = np.linalg.pinv(waves)
        mixing, outside = signal @ inverse, np.eye(len(region.elements)) - inverse @ waves
        residual = (signal @ outside).ravel()
        if not (misfit := np.vdot(residual, residual).real) < least:
            break
        best, least = trial, misfit
        shares = np.repeat(mixing, width, axis=1) * free.ravel()
        jacobian = (shares.T[:, :, None] * (slopes @ outside)[:, None]).reshape(places.size, -1)
        step = np.linalg.lstsq(
            np.ascontiguousarray(jacobian).view(float).T, residual.view(float), rcond=1e-4
        )[0]
        trial = trial + step.reshape(places.shape)
    return best / units


def count_distinct(waves: Complexes) -> int:
    """How many of these steering vectors (K, M) are not, near enough, an earlier one."""
    waves = waves / np.linalg.norm(waves, axis=1, keepdims=True)
    return int(np.sum(np.abs(np.tril(waves @ waves.conj().T, -1)).max(axis=1) < SAME_WAVE))
