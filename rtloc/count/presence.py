"""What noise alone can do to a covariance's eigenvalues, and whether more than that is there."""

import numpy as np

from rtloc.jit import Complexes, Reals

# Quantiles of the Tracy-Widom law, which the largest noise eigenvalue exceeds this seldom.
ONE_IN_100 = 0.48
ONE_IN_A_MILLION = 3.55


def noise_edge(size: int, snapshots: float, quantile: float) -> float:
    """The largest eigenvalue that unit white noise reaches in `size` dimensions.

    edge = r² + quantile × r^(4/3) / (M^(1/6) √L),  where r = 1 + √(M / L)
    """
    root = 1 + (size / snapshots) ** 0.5
    return root**2 + quantile * root ** (4 / 3) / (size ** (1 / 6) * snapshots**0.5)


def unit_diagonal(covariance: Complexes) -> Complexes:
    """The coherence matrix, which no channel's gain affects. A silent channel counts as noise."""
    scale = (covariance.diagonal().real + 1e-300) ** -0.5
    coherence = covariance * scale * scale[:, None]
    coherence.flat[:: len(coherence) + 1] = 1
    return coherence


def is_present(coherence: Complexes, snapshots: float, quantile: float) -> bool:
    """Whether the channels share more than chance gives to independent noise."""
    size = len(coherence)
    edge = noise_edge(size - 1, snapshots, quantile)  # a fixed diagonal costs about a dimension
    # Σλ² / Σλ is at most the largest λ, which spares most sources the decomposition.
    return bool(
        np.vdot(coherence, coherence).real > size * edge or np.linalg.eigvalsh(coherence)[-1] > edge
    )


def stands_out(spectrum: Reals, snapshots: float, quantile: float) -> bool:
    """Whether the last of these rising eigenvalues is too large for all to be of even noise."""
    size = len(spectrum)
    edge = noise_edge(max(size - 1, 1), snapshots, quantile)  # their mean takes a dimension
    return size > 1 and bool(spectrum[-1] * size > spectrum.sum() * edge)
