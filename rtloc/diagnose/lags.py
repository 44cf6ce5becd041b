"""Whole-sample lags too long for a short frame to span, and shifting channels to undo them."""

import numpy as np
from scipy import fft

from rtloc.diagnose.spectra import Samples
from rtloc.jit import Integers, Reals

MOST_FRAMES = 1 << 18
PARTNERS = 3  # several sources can cancel between one pair of channels, but not between all
SIGNIFICANT = 30.0  # times the mean power of the correlation; chance reaches about 15
CLEARLY_BETTER = 2.0  # times the best power with no such lag


def long_lags(samples: Samples, slack: int) -> Integers:
    """How many samples late each channel is, shape (M,); 0 within `slack` of the median channel."""
    samples = samples[:MOST_FRAMES]
    size = fft.next_fast_len(len(samples))
    spectra = fft.fft(samples.T, size)
    if not np.iscomplexobj(samples):  # sound is too coloured to give a sharp peak as it is
        spectra /= np.abs(spectra) + 1e-30
    count = len(spectra)
    shifts = np.rint(fft.fftfreq(size, 1 / size)).astype(int)

    def power(m: int, n: int) -> Reals:
        correlation = np.abs(fft.ifft(spectra[m] * spectra[n].conj())) ** 2
        return correlation / (correlation.mean() + 1e-30)

    first = max(range(count), key=lambda m: power(m, m - 1).max())
    lags, placed = np.zeros(count, int), [first]
    for m in sorted(range(count), key=lambda m: abs(m - first))[1:]:
        partners = sorted(placed, key=lambda n: abs(n - m))[:PARTNERS]
        score = np.mean([np.roll(power(m, n), lags[n]) for n in partners], axis=0)
        lags[m] = lags[partners[0]]
        if score.max() > SIGNIFICANT:
            placed.append(m)
            if score.max() > CLEARLY_BETTER * score[np.abs(shifts - lags[m]) <= slack].max():
                lags[m] = shifts[score.argmax()]
    lags -= np.sort(lags[placed])[(len(placed) - 1) // 2]
    return np.where((np.abs(lags) > slack) & np.isin(range(count), placed), lags, 0)


def aligned(samples: Samples, lags: Integers) -> Samples:
    """`samples` with each channel brought forward by its lag, cut to what all channels cover."""
    starts, length = lags - lags.min(), len(samples) - np.ptp(lags)
    return np.stack([samples[s : s + length, m] for m, s in enumerate(starts)], axis=1)
