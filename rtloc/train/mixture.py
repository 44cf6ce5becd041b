"""One-dimensional Gaussian mixtures by EM, with the size chosen by BIC.

T-GANE fits up to a hundred mixtures to a quarter of a million gaps. To do that in seconds, the
sorted values are cut into a few hundred narrow groups, whose members share their responsibilities.
Each group's mean and variance then give the exact EM step for a tight bound on the likelihood.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from rtloc.jit import Reals

GROUPS = 200  # edges at equal steps of rank, and as many again at equal steps of value
MAX_STEPS = 200
TOLERANCE = 0.05  # the gain in total log-likelihood per step at which EM stops


class Mixture(NamedTuple):
    """Σ weight × N(mean, variance); each field has shape (K,)."""

    weights: Reals
    means: Reals
    variances: Reals

    def density(self, x: Reals) -> Reals:
        """The density at `x`, shape (N,), truncated to [0, 1]."""
        exponent = (x[:, None] - self.means) ** 2 / (2 * self.variances)
        heights = self.weights / np.sqrt(2 * np.pi * self.variances)
        return np.exp(-exponent) @ heights / self._mass(np.ones(1))

    def below(self, x: Reals) -> Reals:
        """The integral of `density` from 0 to `x`."""
        return self._mass(x) / self._mass(np.ones(1))

    def _mass(self, x: Reals) -> Reals:
        std = np.sqrt(self.variances)
        return (ndtr((x[:, None] - self.means) / std) - ndtr(-self.means / std)) @ self.weights


def fit_mixture(values: Reals, max_components: int, blur: float) -> tuple[Mixture, Reals]:
    """The mixture of least BIC, and the BIC of every size from 2 to `max_components`.

    `blur`² is added to every variance, so that no component collapses onto a few values.
    """
    scale = float(np.std(values)) or 1.0
    counts, moments = _groups(np.sort(values) / scale)
    sizes = np.arange(2, max_components + 1)
    fits = [_maximise(counts, moments, size, blur / scale) for size in sizes.tolist()]
    likelihoods = np.array([likelihood for _, likelihood in fits]) - len(values) * np.log(scale)
    bic = (3 * sizes - 1) * np.log(len(values)) - 2 * likelihoods
    weights, means, variances = fits[bic.argmin()][0]
    return Mixture(weights, means * scale, variances * scale**2), bic


def _groups(rising: Reals) -> tuple[Reals, Reals]:
    """Each group's size, shape (G,), and its means of (1, x, x²), shape (G, 3)."""
    by_rank = np.linspace(0, len(rising), GROUPS, endpoint=False).astype(int)
    by_value = np.searchsorted(rising, np.linspace(rising[0], rising[-1], GROUPS))
    starts = np.union1d(by_rank, by_value)
    sums = np.add.reduceat(np.vander(rising, 3, increasing=True), starts)
    return sums[:, 0], sums / sums[:, :1]


def _maximise(counts: Reals, moments: Reals, size: int, blur: float) -> tuple[Mixture, float]:
    """EM from `size` slices of equal mass, on values of unit spread; also the log-likelihood."""
    slices = ((np.cumsum(counts) - counts / 2) / counts.sum() * size).astype(int)
    shares = np.eye(size)[slices]
    likelihood = -np.inf
    for _ in range(MAX_STEPS):
        mass, first, second = (moments.T * counts) @ shares + [[1e-9], [0], [0]]
        means = first / mass
        variances = np.maximum(second / mass - means**2, 1e-8) + blur**2
        mixture = Mixture(mass / mass.sum(), means, variances)

        height = np.log(mixture.weights / np.sqrt(2 * np.pi * variances))
        log_shares = moments @ [
            height - means**2 / 2 / variances,
            means / variances,
            -0.5 / variances,
        ]
        peak = log_shares.max(axis=1, keepdims=True)
        shares = np.exp(np.maximum(log_shares - peak, -60))  # subnormal numbers are slow
        total = shares.sum(axis=1, keepdims=True)
        shares /= total
        previous, likelihood = likelihood, float(counts @ (peak + np.log(total))[:, 0])
        if likelihood - previous < TOLERANCE:
            break
    return mixture, likelihood
