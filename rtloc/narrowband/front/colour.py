"""How many frames of the noise are worth one independent snapshot: 1 if it is white."""

import numpy as np

from rtloc.jit import Reals
from rtloc.narrowband.front.covariance import Moments, SlidingSum
from rtloc.narrowband.front.history import History

INTERVAL = 4  # updates between measurements, while the noise is steady and has no colour of its own


class Colour:
    """Measures the quietest beams, which hold noise alone. `least` is the tuner's own colour."""

    def __init__(self, slots: int, least: float) -> None:
        self._least = least
        self._measured = SlidingSum(slots, 2)
        self.reset()

    def reset(self) -> None:
        self._measured.reset()
        self._latest = self._least
        self._power = 0.0
        self._since = 0

    def update(self, window: Moments, history: History) -> float:
        """The greater of the latest measurement and the window's mean, as one alone is noisy."""
        power = window.power
        steady = abs(power - self._power) <= 0.05 * power and self._latest < 1.5 * self._least
        self._since += 1
        due = window.frames > 1 and (self._since >= INTERVAL or not steady)
        if due:
            self._latest, self._power, self._since = _measure(window, history), power, 0
        self._measured.push(sums := np.array([self._latest * due, due], float))
        total, count = sums.tolist()
        return max(self._latest, total / max(count, 1), self._least)


def _measure(window: Moments, history: History) -> float:
    scale = (np.abs(window.covariance.diagonal()) + 1e-300) ** -0.5
    vectors = np.linalg.eigh(window.covariance * scale * scale[:, None])[1]
    quietest = vectors[:, : min(max(len(vectors) // 2, 2), 4)]
    return frames_per_snapshot(history.spectra(quietest.conj().T * scale, window.mean))


def frames_per_snapshot(spectra: Reals) -> float:
    """How many frames of noise with these spectra (K ≥ 2, F) are worth one independent sample.

    The variance of two independent channels' sample covariance is F Σ Pᵢ(f) Pⱼ(f) times what
    white noise would give. Taking products of different beams leaves no bias from the estimates'
    own scatter, and none from a tone that is in only one of them. If just a few channels are
    coloured they gather in the quietest beam, the first, which is therefore also paired with
    itself, farther along than a tone is wide.
    """
    beams, bins = spectra.shape
    products = np.sum(spectra.sum(axis=0) ** 2) - np.sum(spectra**2)
    return float(bins * max(products / (beams * (beams - 1)), spectra[0, 8:] @ spectra[0, :-8]))
