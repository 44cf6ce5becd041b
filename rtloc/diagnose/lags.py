"""Whole-sample lags too long for a short frame to span, and shifting channels to undo them."""

import numpy as np
from scipy import fft
from scipy.ndimage import uniform_filter1d

from rtloc.diagnose.spectra import Samples
from rtloc.jit import Complexes, Integers, Reals
from rtloc.narrowband.front.skew import is_delay

MOST_FRAMES = 1 << 18
PARTNERS = 3  # several sources can cancel between one pair of channels, but not between all
PEAK_TO_MEAN = 30.0  # times the mean power of the correlation; chance reaches about 15
CLEARLY_BETTER = 2.0  # times the best power with no such lag
SMOOTHING_BINS = 64  # of a spectrum that whitens


def long_lags(samples: Samples, slack: int) -> Integers:
    """How many samples late each channel is, shape (M,); 0 within `slack` of the median channel."""
    samples = samples[:MOST_FRAMES]
    size = fft.next_fast_len(len(samples))
    spectra = fft.fft(samples.T, size)
    if not np.iscomplexobj(samples):  # sound is too coloured to give a sharp peak as it is
        return _lags(spectra / (np.abs(spectra) + 1e-30), slack, may_beat=False)
    if (lags := _lags(spectra, slack, may_beat=True)).any():
        return lags
    # A strong narrow emitter hides the delays of wider ones, until the spectrum is whitened.
    density = uniform_filter1d(np.mean(np.abs(spectra) ** 2, axis=0, dtype=float), SMOOTHING_BINS)
    return _lags(spectra / np.sqrt(np.abs(density) + 1e-30), slack, may_beat=True)


def _lags(spectra: Complexes, slack: int, may_beat: bool) -> Integers:
    """By generalised cross-correlation (Knapp and Carter, 1976), from `spectra` of shape (M, F).

    Emitters at different frequencies `may_beat`: they then correlate best away from lag 0 too.
    """
    count, size = spectra.shape
    shifts = np.rint(fft.fftfreq(size, 1 / size)).astype(int)

    def correlation(m: int, n: int) -> Reals:
        return np.abs(fft.ifft(spectra[m] * spectra[n].conj()))

    def power(m: int, n: int) -> Reals:
        squares = correlation(m, n) ** 2
        return squares / (squares.mean() + 1e-30)

    def is_beat(m: int, n: int, lag: int) -> bool:
        return may_beat and not is_delay(correlation(m, n), correlation(n, n), lag)

    first = max(range(count), key=lambda m: power(m, m - 1).max())
    lags, placed = np.zeros(count, int), [first]
    for m in sorted(range(count), key=lambda m: abs(m - first))[1:]:
        partners = sorted(placed, key=lambda n: abs(n - m))[:PARTNERS]
        score = np.mean([np.roll(power(m, n), lags[n]) for n in partners], axis=0)
        lags[m] = lags[partners[0]]
        if score.max() > PEAK_TO_MEAN:
            placed.append(m)
            if score.max() > CLEARLY_BETTER * score[np.abs(shifts - lags[m]) <= slack].max():
                lag = shifts[score.argmax()]
                if any(lags[n] == lag or not is_beat(m, n, lag - lags[n]) for n in partners):
                    lags[m] = lag
    lags -= np.sort(lags[placed])[(len(placed) - 1) // 2]
    return np.where((np.abs(lags) > slack) & np.isin(range(count), placed), lags, 0)


def aligned(samples: Samples, lags: Integers) -> Samples:
    """`samples` with each channel brought forward by its lag, cut to what all channels cover."""
    starts, length = lags - lags.min(), len(samples) - np.ptp(lags)
    return np.stack([samples[s : s + length, m] for m, s in enumerate(starts)], axis=1)
