"""The enumeration paper's random situations: far, uncorrelated sources in white noise."""

import numpy as np

from rtloc.jit import Complexes, Integers, Reals

SPAN_DEG = 60.0  # either side of a line's broadside
APART_DEG = 15.0
MOST_SOURCES = 6
PAPER_SNR_DB = (-20.0, 10.0)
PAPER_LOW_SNR_DB = (-14.0, -11.0)


def half_wave_line(size: int) -> Reals:
    """The paper's array, in wavelengths, shape (M, 2)."""
    return np.outer(np.arange(size), [0.5, 0.0])


def draw_bearings(rng: np.random.Generator, counts: Integers, span_deg: float) -> Reals:
    """Uniform bearings in degrees, APART_DEG or more apart: `counts` in each row, then NaN."""
    order = np.arange(counts.max())
    slack = (2 * span_deg - APART_DEG * (counts - 1))[:, None]
    free = np.where(order < counts[:, None], slack * rng.random((len(counts), len(order))), np.nan)
    return np.sort(free, axis=1) + APART_DEG * order - span_deg


def draw_covariances(
    rng: np.random.Generator, elements: Reals, theta_deg: Reals, snr_db: Reals, snapshots: int
) -> Complexes:
    """Sample covariances, shape (Q, M, M), at a cost that does not depend on `snapshots`.

    `elements` is (M, 2) or (M, 3), in wavelengths. `theta_deg` is (Q, D), from the second axis
    towards the first and NaN for no source; `snr_db`, per source and element, broadcasts to it.
    """
    theta = np.radians(np.nan_to_num(theta_deg))
    paths = elements[:, :2] @ np.stack([np.sin(theta), np.cos(theta)], axis=1)
    amplitude = np.where(np.isnan(theta_deg), 0, 10 ** (snr_db / 20))
    mixing = amplitude[:, None] * np.exp(2j * np.pi * paths)
    return draw_wishart(rng, mixing @ mixing.conj().mT + np.eye(len(elements)), snapshots)


def draw_wishart(rng: np.random.Generator, covariances: Complexes, snapshots: int) -> Complexes:
    """The mean of x xᴴ over `snapshots` Gaussian vectors, for each of `covariances` (Q, M, M).

    By Bartlett's decomposition it is C T Tᴴ Cᴴ / L, where C Cᴴ is the covariance and T is lower
    triangular, with |T[i, i]|² ~ Gamma(L − i) and unit complex normals below the diagonal.
    """
    trials, size = covariances.shape[:2]
    rank = np.arange(min(size, snapshots))
    normals = rng.standard_normal((trials, size, 2 * len(rank))).view(complex)
    triangle = np.tril(normals, -1) / np.sqrt(2)
    triangle[:, rank, rank] = np.sqrt(rng.gamma(snapshots - rank, size=(trials, len(rank))))
    root = np.linalg.cholesky(covariances) @ triangle
    return root @ root.conj().mT / snapshots


def draw_situations(
    rng: np.random.Generator,
    elements: Reals,
    snapshots: int,
    snr_db: tuple[float, float],
    trials: int,
    most_sources: int = MOST_SOURCES,
) -> tuple[Complexes, Integers]:
    """Covariances and their true counts, from 1 up. The sources of a trial share one SNR.

    A line along the first axis sees them within SPAN_DEG, and any other array all round.
    """
    counts = rng.integers(1, min(most_sources, len(elements) - 1), size=trials, endpoint=True)
    line = np.ptp(elements[:, 1]) <= 0.02 * np.ptp(elements[:, 0])
    theta_deg = draw_bearings(rng, counts, SPAN_DEG if line else 180 - APART_DEG / 2)
    levels_db = rng.uniform(*snr_db, size=(trials, 1))
    return draw_covariances(rng, elements, theta_deg, levels_db, snapshots), counts
