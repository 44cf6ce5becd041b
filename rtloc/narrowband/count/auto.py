"""`auto`: a presence test, then AREG, and AREG again on whatever lies below its gap.

The published counters assume a source, and equal noise in every channel. Here each channel is
first divided by the part of it that the others cannot predict. That evens the noise out, and by
Guttman's bound it leaves no noise eigenvalue above 1, however uneven the noise was. So AREG can be
repeated for as long as an eigenvalue above 1 is left, which finds sources far below the strongest.
"""

import math
from typing import get_args

import numpy as np
from numpy.typing import ArrayLike

from rtloc.errors import InputError
from rtloc.jit import Complexes, Integers, Reals, kernel
from rtloc.messages import Counter
from rtloc.methods import counters
from rtloc.methods.counters import areg
from rtloc.methods.eigen import eigenpairs
from rtloc.narrowband.count.presence import (
    ONE_IN_100,
    is_present,
    noise_edge,
    stands_out,
    unit_diagonal,
)
from rtloc.narrowband.count.threshold import PAPER_SNR_DB, half_wave_line, threshold

FAINT = 0.05  # an eigenvalue below this share of the largest may be only an echo of it
PRECISION = 1e-6  # the least noise that is believed, as a share of a channel's power


def count_sources(
    covariance: ArrayLike,
    snapshots: float,
    method: Counter = "auto",
    *,
    snr_db: tuple[float, float] = PAPER_SNR_DB,
) -> int:
    """How many sources `covariance`, the mean of x xᴴ over independent `snapshots`, holds.

    A named method is as published, with no presence test. T-GANE's threshold is the one for a
    half-wavelength line and for sources within `snr_db`; one that is new takes seconds to train.
    """
    matrix = checked_covariance(covariance, snapshots)
    if method not in get_args(Counter):
        known = ", ".join(get_args(Counter))
        raise InputError(f"there is no counter {method!r}; choose from {known}")
    if method == "auto":
        # A real sample carries half of what a complex one does.
        return auto(matrix, float(snapshots) if matrix.imag.any() else snapshots / 2)
    counters.check_size(method, len(matrix))
    learnt = (
        threshold(half_wave_line(len(matrix)), snapshots, snr_db) if method == "tgane" else None
    )
    return counters.by_name(
        method, np.linalg.eigvalsh(matrix), snapshots, learnt.gap if learnt else 0
    )


@kernel
def auto(covariance: Complexes, snapshots: float) -> int:
    """The count from eigenvalues alone, where nothing is known of the array.

    Real receivers add faint eigenvalues of their own, and their channels never quite match. So a
    faint value after AREG's first gap counts only if both power and noise are even.
    """
    coherence = unit_diagonal(covariance)
    if not is_present(coherence, snapshots, ONE_IN_100):
        return 0
    counts = areg_counts(coherence, snapshots, ONE_IN_100)
    size, spectrum = len(covariance), eigenpairs(covariance, 0)[0]
    least, most, total = np.inf, 0.0, 0.0
    for m in range(size):
        power = covariance[m, m].real
        least, most, total = min(least, power), max(most, power), total + power
    # Sampling parts the channels' powers only by way of what they do not all share.
    matched = (most - least) * size / total < 10 * np.sqrt((1 - spectrum[-1] / total) / snapshots)
    count = counts[0]
    for more in range(count + 1, max(counts[-1], _clear_of(spectrum, most - least, snapshots)) + 1):
        even = more < size - 1 and not stands_out(spectrum[:-more], snapshots, ONE_IN_100)
        if (matched and even) or spectrum[-more] > FAINT * spectrum[-1]:
            count = more
    return count


@kernel
def _clear_of(spectrum: Reals, unevenness: float, snapshots: float) -> int:
    """How many eigenvalues are beyond noise whose channels differ by at most `unevenness`.

    Guttman's bound allows for any noise, and so misses weak sources that nearly fill the array.
    """
    total = spectrum[0]
    for noise in range(1, len(spectrum)):
        edge = total / noise * noise_edge(noise + 1, snapshots, ONE_IN_100)
        if spectrum[noise] > edge + unevenness:
            return len(spectrum) - noise
        total += spectrum[noise]
    return 0


@kernel
def areg_counts(coherence: Complexes, snapshots: float, quantile: float) -> Integers:
    """The rising counts at which AREG finds its gaps, given that some source is present."""
    rest = eigenpairs(equalised(coherence, snapshots), 0)[0]
    size = len(rest)
    spare = max(snapshots - size + 1, size)  # predicting a channel uses up M − 1 snapshots
    counts = np.empty(size, np.int64)
    for gap in range(size):
        # AREG's δ is the gap that means nothing: sampling's, that which strong sources leave by
        # making the scaling uneven, and one that lets a faint gap lose to the gap above it.
        floor = 0.1 * rest[0] * (np.sqrt(size / snapshots) + max(1 - rest[0], 0))
        noise = len(rest) - areg(rest, floor + FAINT**2 * rest[-1] / size)
        # A gap can win by chance, or below one noisy channel; the value above it must pass for a
        # source, if only by milder tests than that of presence.
        while noise < len(rest) - 1 and (
            rest[noise] < 1 or not stands_out(rest[: noise + 1], snapshots, quantile - 1)
        ):
            noise += 1
        rest, counts[gap] = rest[:noise], size - noise
        if noise < 2 or rest[-1] * spare < snapshots * noise_edge(noise, spare, quantile):
            break
    return counts[: gap + 1]


@kernel
def equalised(coherence: Complexes, snapshots: float) -> Complexes:
    """D C D, where D² is the diagonal of C⁻¹. With under 2M snapshots, C is shrunk towards I."""
    size = len(coherence)
    loaded = coherence.copy()
    for i in range(size):
        loaded[i, i] += max(PRECISION, 2 - snapshots / size)
    inverse = loaded.copy()
    for k in range(size):  # Gauss-Jordan elimination
        scale = 1 / max(inverse[k, k].real, PRECISION)
        inverse[k, k] = 1
        for j in range(size):
            inverse[k, j] *= scale
        for i in range(size):
            if i != k:
                factor, inverse[i, k] = inverse[i, k], 0
                for j in range(size):
                    inverse[i, j] -= factor * inverse[k, j]
    for i in range(size):
        for j in range(size):
            loaded[i, j] *= np.sqrt(inverse[i, i].real * inverse[j, j].real)
    return loaded


def above_even_noise(spectrum: Reals, count: int, snapshots: float, quantile: float) -> list[int]:
    """[count + 1] if one more of these rising eigenvalues stands above even noise; else [].

    Guttman's bound misses a weak source beside several strong ones. This test does not, but it
    cannot tell that source from one noisy channel.
    """
    rest = spectrum[:-count] + PRECISION * spectrum[-1] / len(spectrum)
    found = len(rest) > 2 and stands_out(rest, snapshots, quantile)
    return [count + 1] if found and not stands_out(rest[:-1], snapshots, quantile) else []


def checked_covariance(covariance: ArrayLike, snapshots: float) -> Complexes:
    """`covariance`, scaled to a trace of 1 unless it is 0."""
    matrix = np.asarray(covariance, dtype=complex, order="C")
    if matrix.ndim != 2 or not 2 <= len(matrix) == matrix.shape[1]:
        raise InputError(
            f"a covariance has shape (M, M) with M ≥ 2, not {matrix.shape}; "
            "for samples x of shape (M, L), give x @ x.conj().T / L"
        )
    if not 1 <= snapshots < math.inf:
        raise InputError(f"snapshots is {snapshots}; give the number of samples that were averaged")
    scaled = _scaled(matrix)
    if not len(scaled):
        raise InputError("a covariance must be finite and Hermitian; give the mean of x xᴴ")
    return scaled


@kernel
def _scaled(matrix: Complexes) -> Complexes:
    """`matrix` over its trace; empty unless it is finite and Hermitian, with no negative power."""
    total, scaled = 0.0, np.empty_like(matrix)
    for i in range(len(matrix)):
        total += matrix[i, i].real
    for i in range(len(matrix)):
        for j in range(len(matrix)):
            skew = abs(matrix[i, j] - matrix[j, i].conjugate())
            if not (skew <= 1e-4 * total < np.inf and matrix[i, i].real >= 0):
                return scaled[:0]
            scaled[i, j] = matrix[i, j] * (1 / total if total else 1.0)
    return scaled
