"""Telling a faint source from an echo, a moving source or a flaw of the receiver.

All of them add an eigenvalue, so eigenvalues alone cannot tell. But only a source adds a wave that
comes from one place, apart from the others, and has a signal of its own.
"""

import numpy as np

from rtloc.jit import Complexes, Reals
from rtloc.narrowband.count.auto import ECHO_RATIO

ECHO_CORRELATION = 0.5  # the correlation above which one signal is an echo of the other
COMPARABLE = 0.1  # sources within this ratio of power are more than an echo could be
MANIFOLD_ERROR = 0.1  # the share of an eigenvector that a rough array leaves unexplained
FALSE_WAVE = 1e-3  # how often a random vector may pass for a wave


def are_sources(
    waves: Complexes,
    coordinates: int,
    eigen: tuple[Reals, Complexes],
    snapshots: float,
    dispersion: float,
) -> bool:
    """Whether `waves`, the steering vectors (K, M) of K located sources, confirm that count.

    Each place has this many `coordinates`, and `eigen` is the covariance's `eigh`. `dispersion` is
    the share of a source's power that the band's width may spread into a second eigenvalue.
    """
    count, size = waves.shape
    values, vectors = eigen
    noise = values[:-count].mean()
    waves = waves / np.linalg.norm(waves, axis=1, keepdims=True)
    overlaps = waves.conj() @ waves.T
    closest = np.abs(overlaps - np.eye(count)).max()
    # Two halves of one smeared source overlap by 1 − 2 λ₂ / λ₁.
    if closest > 1 - max(ECHO_RATIO, 2 * dispersion):
        return False
    if closest > 0.5 and values[-count] < 3 * dispersion * values[-1]:
        return False  # its curvature is smeared too
    projections = waves.conj() @ vectors[:, -count:]
    amplitudes = np.linalg.lstsq(overlaps, projections)[0]
    signals = amplitudes * (values[-count:] - noise) @ amplitudes.conj().T
    powers = signals.diagonal().real
    if (np.abs(np.triu(signals, 1)) ** 2 > ECHO_CORRELATION**2 * np.outer(powers, powers)).any():
        return False
    unexplained = 1 - np.sum(projections.conj() * amplitudes, axis=0).real.min()
    if powers.min() > COMPARABLE * powers.max() and closest < 1 - 2 * ECHO_RATIO:
        return bool(unexplained < 2 * MANIFOLD_ERROR)
    spare = size - count - coordinates / 2  # complex dimensions that no choice of place can fit
    if spare <= 0:
        return False
    # A random vector comes within ε of some place's wave with a probability of about ε^spare.
    sampling = (size - count) * values[-count] * noise / (values[-count] - noise) ** 2 / snapshots
    allowed = max(
        min(FALSE_WAVE ** (1 / spare), MANIFOLD_ERROR), min(5 * sampling, MANIFOLD_ERROR / 10)
    )
    return bool(unexplained < allowed)
