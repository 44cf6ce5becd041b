"""The signal subspace of a covariance, weighted by how far each direction can be trusted."""

from typing import NamedTuple

import numpy as np

from rtloc.jit import Complexes, Reals, kernel

# A real array is wrong by some 20 dB below each source, so beyond this weight a strong source's
# errors would count for more than a weak source's whole signal.
MAX_WEIGHT = 200.0


class Subspace(NamedTuple):
    """The K leading eigenvectors of an M × M covariance, strongest first."""

    signal: Complexes  # (K, M): each eigenvector times the root of its weight
    weights: Reals  # (K,)
    noise: Reals  # (K,): the variance of each real number in a row; 1 unless its weight is capped
    powers: Reals  # (K,): each eigenvalue's excess over the noise
    rank: int  # how many stand clear of the noise; under K if sources are coherent

    def basis(self) -> Complexes:
        """The eigenvectors themselves, (K, M)."""
        return self.signal / np.sqrt(self.weights[:, None])

    def leading(self, count: int) -> "Subspace":
        signal, weights, noise, powers, rank = self
        return Subspace(
            signal[:count], weights[:count], noise[:count], powers[:count], min(rank, count)
        )


@kernel
def signal_subspace(values: Reals, vectors: Complexes, count: int, snapshots: float) -> Subspace:
    """From the results of `decompose`. With σ² the mean of the other eigenvalues,

        weight = 2 N (λ − σ²)² / (λ σ²)

    These are the weights with which subspace fitting attains the Cramér-Rao bound (Viberg and
    Ottersten), scaled so that the misfit of the true places is a χ² variable.
    """
    size = len(values)
    floor = 0.0
    for i in range(size - count):
        floor += values[i] / (size - count)
    floor = max(floor, 1e-9 * values[-1])
    signal = np.empty((count, size), np.complex128)
    weights, noise, powers = np.empty(count), np.empty(count), np.empty(count)
    rank = 0
    for k in range(count):
        excess = max(values[size - 1 - k] / floor - 1, 1e-3)
        weight = excess * excess / (1 + excess)
        weights[k] = 2 * snapshots * min(weight, MAX_WEIGHT)
        noise[k] = min(MAX_WEIGHT / weight, 1.0)
        powers[k] = excess * floor
        rank += excess > 3 * (np.sqrt(size / snapshots) + size / snapshots)
        for m in range(size):
            signal[k, m] = np.sqrt(weights[k]) * vectors[m, -1 - k]
    return Subspace(signal, weights, noise, powers, max(rank, 1))
