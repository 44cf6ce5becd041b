"""What noise alone can do to a covariance's eigenvalues, and whether more than that is there.

The largest eigenvalue of white noise follows the Tracy-Widom law (Johnstone, 2001).
"""

import numpy as np

from rtloc.jit import Complexes, Reals, kernel
from rtloc.methods.eigen import eigenvalues

# Quantiles of the Tracy-Widom law, which the largest noise eigenvalue exceeds this seldom.
ONE_IN_100 = 0.48
ONE_IN_A_MILLION = 3.55


@kernel
def noise_edge(size: int, snapshots: float, quantile: float) -> float:
    """The largest eigenvalue that unit white noise reaches in `size` dimensions.

    edge = r² + quantile × r^(4/3) / (M^(1/6) √L),  where r = 1 + √(M / L)
    """
    root = 1 + np.sqrt(size / snapshots)
    return root**2 + quantile * root ** (4 / 3) / (size ** (1 / 6) * np.sqrt(snapshots))


@kernel
def unit_diagonal(covariance: Complexes) -> Complexes:
    """The coherence matrix, which no channel's gain affects. A silent channel counts as noise."""
    coherence = np.empty(covariance.shape, np.complex128)
    for i in range(len(covariance)):
        for j in range(len(covariance)):
            power = covariance[i, i].real * covariance[j, j].real
            coherence[i, j] = covariance[i, j] * (1 / np.sqrt(power)) if power > 0 else 0
        coherence[i, i] = 1
    return coherence


def is_present(coherence: Complexes, snapshots: float, quantile: float) -> bool:
    """Whether the channels share more than chance gives to independent noise."""
    size = len(coherence)
    edge = noise_edge(size - 1, snapshots, quantile)  # a fixed diagonal takes about a dimension
    # Σλ² / Σλ is at most the largest λ, which spares most sources the decomposition.
    return bool(
        np.vdot(coherence, coherence).real > size * edge or eigenvalues(coherence)[-1] > edge
    )


@kernel
def exceeds_noise(spectrum: Reals, snapshots: float, quantile: float) -> bool:
    """Whether the last of these rising eigenvalues is too large for all to be of even noise."""
    size, mean = len(spectrum), 0.0
    for value in spectrum:
        mean += value / size
    return size > 1 and spectrum[-1] > mean * noise_edge(size - 1, snapshots, quantile)
