"""Which bins hold a signal. It is whatever the channels share, so no noise floor need be known.

The test is that of generalised coherence (Gish and Cochran, 1988). It is tried on single bins and
then on blocks of 2, 4, 8... of the bins that are left, which finds weak signals of any width.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import gammainccinv

from rtloc.jit import Complexes, Integers, Reals, kernel

FALSE_ALARMS = 1e-6  # in a window of noise, over all of its blocks
VACANT = -1


class Bins(NamedTuple):
    """One window, in B bins of rising frequency, with the array's measured errors removed."""

    covariances: Complexes  # (B, M, M)
    kurtosis: Reals  # (B,), as in `Moments`
    snapshots: float  # that a bin of steady white noise holds
    impulsiveness: float  # 1 or more: how many bins share one snapshot, because of clicks
    least_noise: float  # the power in a bin that leakage and rounding may have


def coherence_threshold(elements: int, bins: int) -> float:
    """Of `is_coherent`'s statistic, which for noise has a Gamma(M (M − 1) / 2) distribution."""
    return float(gammainccinv(elements * (elements - 1) / 2, FALSE_ALARMS / (2 * bins)))


@kernel
def noise_snapshots(bins: Bins) -> Reals:
    """How many independent snapshots each bin holds, if it holds only noise. Shape (B,).

    A spectrum that changes by c nepers from one bin to the next is not flat within them either.
    An exponential slope leaves a share tanh(c / 2) / (c / 2) of the snapshots.
    """
    count, size, _ = bins.covariances.shape
    snapshots, before = np.empty(count), 1.0
    for b in range(count):
        after = 1.0001
        for m in range(size * (b + 1 < count)):
            own = abs(bins.covariances[b, m, m].real) + bins.least_noise
            other = abs(bins.covariances[b + 1, m, m].real) + bins.least_noise
            after = max(after, max(own, other) / min(own, other))
        ratio, before = min(max(before, after), 1e12), after
        share = 2 * (ratio - 1) / (ratio + 1) / np.log(ratio)
        snapshots[b] = bins.snapshots / bins.kurtosis[b] * share
    return snapshots


@kernel
def coherences(bins: Bins, snapshots: Reals) -> Complexes:
    """Each bin's coherence for each pair of channels, (B, P), over its deviation for noise."""
    count, size, _ = bins.covariances.shape
    scores, scales = np.empty((count, size * (size - 1) // 2), np.complex128), np.empty(size)
    for b in range(count):
        root, pair = np.sqrt(snapshots[b]), 0
        for i in range(size):
            scales[i] = 1 / np.sqrt(abs(bins.covariances[b, i, i].real) + bins.least_noise)
            for j in range(i):
                scores[b, pair] = bins.covariances[b, i, j] * (root * scales[i] * scales[j])
                pair += 1
    return scores


@kernel
def is_coherent(squares: float, snapshots: float, size: int, threshold: float) -> bool:
    """Whether N Σ |coherence|² = `squares`, over all pairs, is more than noise gives.

    The likelihood ratio is −N log det(coherence). Of all matrices with these squares it is least
    for one source, whose determinant is (1 + (M − 1) ρ) (1 − ρ)^(M − 1).
    """
    rho = min(np.sqrt(2 * squares / (snapshots * size * (size - 1))), 1 - 1e-9)
    log_determinant = np.log1p((size - 1) * rho) + (size - 1) * np.log1p(-rho)
    return -(snapshots - (size + 1) / 3) * log_determinant > threshold  # Bartlett's correction


@kernel
def detect(bins: Bins, each: Reals, scores: Complexes, threshold: float) -> Integers:
    """For each bin, a number for the block in which it was found, or VACANT.

    `each` is from `noise_snapshots`, and `scores` from `coherences`. B is a power of 2.
    """
    count, size, _ = bins.covariances.shape
    blocks, sums = np.full(count, VACANT), scores.copy()
    members, snapshots = np.ones(count), each.copy()
    width = 1
    while width <= count:
        for n in range(count // width):
            if width > 1:
                members[n] = members[2 * n] + members[2 * n + 1]
                snapshots[n] = snapshots[2 * n] + snapshots[2 * n + 1]
                for pair in range(sums.shape[1]):
                    sums[n, pair] = sums[2 * n, pair] + sums[2 * n + 1, pair]
            squares, shared = 0.0, max(min(bins.impulsiveness, members[n]), 1.0)
            for pair in range(sums.shape[1]):
                squares += sums[n, pair].real ** 2 + sums[n, pair].imag ** 2
            squares /= max(members[n], 1.0) * shared
            if squares > threshold and is_coherent(squares, snapshots[n] / shared, size, threshold):
                for b in range(n * width, (n + 1) * width):
                    if blocks[b] == VACANT:
                        blocks[b] = count // width + n
                members[n] = snapshots[n] = 0.0
                for pair in range(sums.shape[1]):
                    sums[n, pair] = 0
        width *= 2
    return blocks
