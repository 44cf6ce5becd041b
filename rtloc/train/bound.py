"""The Cramér-Rao bound: the least error of any unbiased locator."""

import numpy as np

from rtloc.jit import Complexes, Reals


def cramer_rao(waves: Complexes, slopes: Complexes, powers: Complexes, snapshots: float) -> Reals:
    """The bound's covariance (K P, K P) for Gaussian sources of unknown covariance in white noise.

    `waves` is A, (M, K). `slopes` is D, (M, K P): its derivatives by each source's P coordinates.
    `powers` is the sources' covariance S, (K, K), over the noise power. With R = A S Aᴴ + I:

        bound⁻¹ = 2 N Re(Dᴴ P⊥ D ∘ (S Aᴴ R⁻¹ A S)ᵀ)     (Stoica and Nehorai)

    A coordinate whose slope is zero is taken as known.
    """
    size, count = waves.shape
    covariance = waves @ powers @ waves.conj().T + np.eye(size)
    coupling = powers @ waves.conj().T @ np.linalg.solve(covariance, waves @ powers)
    across = slopes - waves @ np.linalg.lstsq(waves, slopes)[0]
    shared = np.kron(coupling.T, np.ones((slopes.shape[1] // count,) * 2))
    return np.linalg.pinv(2 * snapshots * (across.conj().T @ across * shared).real, 1e-12)
