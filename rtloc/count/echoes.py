"""Telling a faint source from an echo, a moving source or a flaw of the receiver.

All of them add an eigenvalue, so eigenvalues alone cannot tell. But only a source adds a wave that
comes from one place, apart from the others, and has a signal of its own.
"""

import numpy as np

from rtloc.count.auto import FAINT
from rtloc.jit import Complexes, Reals

RELATED = 0.5  # the correlation above which one signal is an echo of the other
COMPARABLE = 0.1  # sources within this ratio of power are more than an echo could be
MISFIT = 0.1  # the share of an eigenvector that a roughly calibrated array leaves unexplained
LUCK = 1e-4  # how often a random vector may pass for a given place's wave


def are_sources(waves: Complexes, values: Reals, vectors: Complexes, blur: float) -> bool:
    """Whether `waves`, the steering vectors (K, M) of K located sources, bear out that count.

    `values` and `vectors` are the covariance's, from `eigh`. `blur` is the share of a source's
    power that the band's width may spread into a second eigenvalue.
    """
    count, size = waves.shape
    waves = waves / np.linalg.norm(waves, axis=1, keepdims=True)
    overlaps = waves.conj() @ waves.T
    closest = np.abs(overlaps - np.eye(count)).max()
    # Two halves of one smeared source overlap by 1 − 2 λ₂ / λ₁.
    if closest > 1 - max(FAINT, 2 * blur):
        return False
    projections = waves.conj() @ vectors[:, -count:]
    amplitudes = np.linalg.lstsq(overlaps, projections)[0]
    signals = amplitudes * (values[-count:] - values[:-count].mean()) @ amplitudes.conj().T
    powers = signals.diagonal().real
    if (np.abs(np.triu(signals, 1)) ** 2 > RELATED**2 * np.outer(powers, powers)).any():
        return False
    if powers.min() > COMPARABLE * powers.max() and closest < 1 - 2 * FAINT:
        return True
    # A random vector comes within ε of a given wave with probability ε^(M − K). With one
    # dimension to spare, some place or other fits anything.
    unexplained = 1 - np.sum(projections.conj() * amplitudes, axis=0).real.min()
    return bool(size - count > 1 and unexplained < min(MISFIT, LUCK ** (1 / (size - count))))
