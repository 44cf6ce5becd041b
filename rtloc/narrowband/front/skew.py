"""Noticing receiver channels that are samples apart, which makes one emitter look like several.

Delays come from the cross-correlation of hard-limited samples.
"""

import numpy as np
from scipy import fft

from rtloc.jit import Complexes, Reals
from rtloc.narrowband.front.band import FEWEST_SNAPSHOTS

FRAMES = 16384  # how many to correlate; delays of up to a quarter of this are found
PEAK_TO_MEDIAN = 6.5  # times the median magnitude: noise reaches it at one lag in 10^13
PEAK_TO_BEATS = 2.5  # times the highest that beats could have raised a peak
NEAR_PEAK_TO_BEATS = 5.0  # the same within a peak's width of 0, where emitters mimic a delay


def measure_skew(samples: Complexes) -> Reals | None:
    """How many frames late each of (frames, M) channels is, or None if none is clearly so.

    Aligned emitters at different frequencies also correlate best away from lag 0, as they beat.
    But then each channel correlates with itself at such lags, or the peak recurs on the other side
    of 0. A delay does neither.
    """
    if len(samples) < FEWEST_SNAPSHOTS:
        return None
    frames = 1 << (len(samples).bit_length() - 1)
    # All in one array, since new ones of this size cost more in page faults than the transforms do.
    centred = samples[-frames:].T.copy()
    centred -= centred.mean(axis=1, keepdims=True)
    centred *= 1 / (np.abs(centred) + 1e-30)  # so that clicks carry no weight
    spectra = fft.fft(centred, overwrite_x=True)
    spectra *= spectra[0].conj()
    correlations = fft.ifft(spectra, overwrite_x=True)  # with channel 0
    heights = np.abs(correlations)
    searched = np.hstack([heights[:, -frames // 4 :], heights[:, : frames // 4]])
    peaks = searched.argmax(axis=1) - frames // 4
    if not peaks.any():
        return None
    heard = searched.max(axis=1) > PEAK_TO_MEDIAN * np.median(searched[:, ::4], axis=1)
    moved = np.flatnonzero(heard & (peaks != 0))
    if not any(is_delay(heights[m], heights[0], peaks[m]) for m in moved):
        return None
    delays = np.array([_interpolate(*pair) for pair in zip(correlations, peaks, strict=True)])
    return np.where(heard, delays, np.nan)


def is_delay(cross: Reals, own: Reals, peak: int) -> bool:
    """Whether beats cannot explain a `peak`, given the magnitudes of two circular correlations.

    `cross` is between two channels, and `own` is one channel's with itself.
    """
    reach = min(4 * abs(peak), len(own) // 2)
    beyond_zero = cross[-np.sign(peak) * np.arange(reach + 1)].max()
    beats = max(beyond_zero, own[abs(peak) : reach].max(initial=0))
    half_width = np.argmax(own < cross[peak] / 2)
    return bool(
        cross[peak] > (PEAK_TO_BEATS if abs(peak) > 2 * half_width else NEAR_PEAK_TO_BEATS) * beats
    )


def _interpolate(correlation: Complexes, peak: int) -> float:
    """The lag of the greatest magnitude of a band-limited correlation, near `peak`."""
    fractions, near = np.linspace(-1, 1, 1001), np.arange(-32, 33)
    offsets = fractions[:, None] - near
    weights = np.sinc(offsets) * np.exp(-((offsets / 9) ** 2))
    between = weights @ correlation.take(peak + near, mode="wrap")
    return peak + fractions[np.abs(between).argmax()]
