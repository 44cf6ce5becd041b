"""Monte Carlo trials of the counters, in the enumeration paper's settings."""

import numpy as np

from rtloc.methods import counters
from rtloc.narrowband.count.auto import auto
from rtloc.train.situations import (
    SPAN_DEG,
    draw_bearings,
    draw_covariances,
    draw_situations,
    half_wave_line,
)

ELEMENTS, SNAPSHOTS = 7, 1000
FIXED_DEG = (-30.0, 45.0, 60.0)  # section 5.1
PUBLISHED = ("aic", "mdl", "sorte", "areg", "tgane")


def accuracy(method, covariances, counts, snapshots=SNAPSHOTS, threshold=0.0, spectra=None):
    """The percentage of `covariances` that `method` counts right."""
    if method == "auto":
        found = [auto(covariance, float(snapshots)) for covariance in covariances]
    else:
        spectra = np.linalg.eigvalsh(covariances) if spectra is None else spectra
        found = [counters.by_name(method, spectrum, snapshots, threshold) for spectrum in spectra]
    return 100 * np.mean(np.equal(found, counts))


def fixed_sources(rng, trials):
    theta_deg = np.tile(FIXED_DEG, (trials, 1))
    return draw_covariances(rng, half_wave_line(ELEMENTS), theta_deg, np.zeros(1), SNAPSHOTS)


def curves(rng, methods, snrs_db, trials, elements=ELEMENTS, snapshots=SNAPSHOTS, most=4):
    """Accuracy at each SNR, by label. `methods` maps a label to (method, T-GANE's threshold)."""
    rows = []
    for snr_db in snrs_db:
        drawn = draw_situations(
            rng, half_wave_line(elements), snapshots, (snr_db,) * 2, trials, most
        )
        spectra = np.linalg.eigvalsh(drawn[0])
        rows.append(
            [accuracy(name, *drawn, snapshots, gap, spectra) for name, gap in methods.values()]
        )
    return dict(zip(methods, np.transpose(rows), strict=True))


def snr_for(percent, snrs_db, curve):
    """Where a curve last rises through `percent`; NaN if it does not."""
    below = np.flatnonzero(curve < percent)
    if not len(below) or below[-1] == len(curve) - 1:
        return np.nan
    last = slice(below[-1], below[-1] + 2)
    return np.interp(percent, curve[last], snrs_db[last])


def harder_cases(rng, trials):
    """What the paper leaves out, as {label: (covariances, counts)}."""

    def draw(counts, least_db, most_db, gain_db=0.0):
        counts = rng.choice(counts, trials)
        theta_deg = draw_bearings(rng, counts, SPAN_DEG)
        snr_db = rng.uniform(least_db, most_db, theta_deg.shape)
        covariances = draw_covariances(rng, half_wave_line(ELEMENTS), theta_deg, snr_db, SNAPSHOTS)
        gains = 10 ** (rng.uniform(-gain_db, gain_db, (trials, ELEMENTS, 1)) / 20)
        return covariances * gains * gains.mT, counts

    return {
        "No source": draw([0], 0, 0),
        "No source, gains ±3 dB": draw([0], 0, 0, gain_db=3),
        "1 to 4 sources at 0 dB, gains ±3 dB": draw([1, 2, 3, 4], 0, 0, gain_db=3),
        "2 to 4 sources, each at -5 to 25 dB": draw([2, 3, 4], -5, 25),
        "5 sources at 0 dB": draw([5], 0, 0),
        "6 sources at 0 dB": draw([6], 0, 0),
        "6 sources at 10 dB": draw([6], 10, 10),
    }
