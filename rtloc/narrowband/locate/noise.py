"""Making uneven noise even, so that a covariance's leading eigenvectors are the sources'."""

import numpy as np

from rtloc.jit import Complexes

ROUNDS = 3


def with_even_noise(covariance: Complexes, count: int) -> Complexes:
    """R − Ψ + mean(Ψ) I, where the diagonal Ψ is each channel's noise beside `count` sources.

    Scaling the channels would even the noise too, but would bend the waves. Ψ comes from
    factor analysis (Lawley and Maxwell, 1971): whiten by it, take the sources off the top, and
    what is left on the diagonal is Ψ.
    """
    size = len(covariance)
    powers = covariance.diagonal().real
    loading = 1e-6 * powers.max()
    noise = 1 / np.linalg.inv(covariance + loading * np.eye(size)).diagonal().real
    for _ in range(ROUNDS):
        values, vectors = np.linalg.eigh(covariance / np.sqrt(np.outer(noise, noise)))
        values[-count:] = values[:-count].mean()
        noise = np.maximum(noise * (np.abs(vectors) ** 2 @ values), loading)
    return covariance + np.diag(noise.mean() - noise)
