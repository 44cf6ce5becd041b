"""What the narrowband chain shows of its last update. Nothing here runs unless it is asked for."""

import math

import numpy as np

from rtloc.jit import Reals
from rtloc.messages import Insight
from rtloc.narrowband.chain import BandChain

MAX_POINTS = 1024  # of a power spectrum: about a display's width


def insight(chains: list[BandChain], is_radio: bool) -> Insight:
    """The spatial spectra of all bands together, and the eigenvalues of the strongest."""
    shown = [one for chain in chains for one in chain.covariances()]
    shown = [(locator, covariance, count) for locator, covariance, count in shown if count] or shown
    spectra = [locator.spectrum(covariance, count) for locator, covariance, count in shown]
    _, covariance, count = max(shown, key=lambda one: one[1].trace().real)
    values = np.maximum(np.linalg.eigvalsh(covariance)[::-1], 0)
    frequency_hz, powers = _power_spectrum(chains) if is_radio else (np.empty(0), np.empty(0))
    return Insight(
        theta_deg=spectra[0][0].tolist(),
        spectrum=np.max([heights for _, heights in spectra], axis=0).tolist(),
        kind="eigenvalues",
        strengths=(values / (values.sum() or 1.0)).tolist(),
        count=count,
        frequency_hz=frequency_hz.tolist(),
        power_db=(10 * np.log10(powers + 1e-30)).tolist(),
    )


def _power_spectrum(chains: list[BandChain]) -> tuple[Reals, Reals]:
    """The power in even steps of frequency. Between given bands it is the least within them."""
    spectra = [chain.front.spectrum() for chain in chains]
    frequency_hz, powers = map(np.concatenate, zip(*spectra, strict=True))
    if min(len(part) for part, _ in spectra) < 2:
        return frequency_hz[:0], powers[:0]
    widths_hz = np.concatenate([np.full(len(part), part[1] - part[0]) for part, _ in spectra])
    first_hz, span_hz = frequency_hz[0] - widths_hz[0] / 2, np.ptp(frequency_hz)
    step_hz = widths_hz.max() * math.ceil(span_hz / widths_hz.max() / MAX_POINTS)
    steps = ((frequency_hz - first_hz) // step_hz).astype(int)
    totals, covered_hz = np.bincount(steps, powers).astype(float), np.bincount(steps, widths_hz)
    heard = covered_hz > 0
    totals[heard] *= step_hz / covered_hz[heard]
    totals[~heard] = totals[heard].min()
    return first_hz + step_hz * (np.arange(len(totals)) + 0.5), totals
