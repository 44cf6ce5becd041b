"""`auto`: a presence test, then AREG, and AREG again on whatever lies below its gap.

The published counters assume a source, and equal noise in every channel. Here each channel is
first divided by the part of it that the others cannot predict. That evens the noise out, and by
Guttman's (1954) bound it leaves no noise eigenvalue above 1, however uneven the noise was. So AREG
can be repeated for as long as an eigenvalue above 1 is left, which finds much weaker sources.
"""

import numpy as np

from rtloc.jit import Complexes, Integers, Reals, kernel
from rtloc.methods.algebra import invert
from rtloc.methods.counters import areg
from rtloc.methods.eigen import eigenvalues
from rtloc.narrowband.count.presence import (
    ONE_IN_100,
    exceeds_noise,
    is_present,
    noise_edge,
    unit_diagonal,
)

ECHO_RATIO = 0.05  # an eigenvalue below this share of the largest may be only an echo of it
LEAST_NOISE = 1e-6  # the least noise that is believed, as a share of a channel's power: float32's


def auto(covariance: Complexes, snapshots: float) -> int:
    """The count from eigenvalues alone, where nothing is known of the array.

    Real receivers add faint eigenvalues of their own, and their channels never quite match. So a
    faint value after AREG's first gap counts only if both power and noise are even.
    """
    coherence = unit_diagonal(covariance)
    if not is_present(coherence, snapshots, ONE_IN_100):
        return 0
    counts = areg_counts(eigenvalues(equalised(coherence, snapshots)), snapshots, ONE_IN_100)
    size, spectrum, powers = len(covariance), eigenvalues(covariance), covariance.diagonal().real
    spread, total = powers.max() - powers.min(), powers.sum()
    # Sampling makes the channels' powers differ only by way of what they do not all share.
    matched = spread * size / total < 10 * np.sqrt(max(1 - spectrum[-1] / total, 0) / snapshots)
    count = int(counts[0])
    for more in range(
        count + 1, max(counts[-1], _above_uneven_noise(spectrum, spread, snapshots)) + 1
    ):
        even = more < size - 1 and not exceeds_noise(spectrum[:-more], snapshots, ONE_IN_100)
        if (matched and even) or spectrum[-more] > ECHO_RATIO * spectrum[-1]:
            count = more
    return count


@kernel
def _above_uneven_noise(spectrum: Reals, unevenness: float, snapshots: float) -> int:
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
def areg_counts(spectrum: Reals, snapshots: float, quantile: float) -> Integers:
    """The rising counts at which AREG finds gaps in the eigenvalues of an `equalised` matrix.

    Some source must be present.
    """
    rest, size = spectrum, len(spectrum)
    spare = max(snapshots - size + 1, size)  # predicting a channel uses up M − 1 snapshots
    counts = np.empty(size, np.int64)
    for gap in range(size):
        # AREG's δ is the gap that means nothing: sampling's, that which strong sources leave by
        # making the scaling uneven, and one that lets a faint gap lose to the gap above it.
        floor = 0.1 * rest[0] * (np.sqrt(size / snapshots) + max(1 - rest[0], 0))
        noise = len(rest) - areg(rest, floor + ECHO_RATIO**2 * rest[-1] / size)
        # A gap can win by chance, or below one noisy channel; the value above it must pass for a
        # source, if only by milder tests than that of presence.
        while noise < len(rest) - 1 and (
            rest[noise] < 1 or not exceeds_noise(rest[: noise + 1], snapshots, quantile - 1)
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
        loaded[i, i] += max(LEAST_NOISE, 2 - snapshots / size)
    inverse = loaded.copy()
    invert(inverse)
    for i in range(size):
        for j in range(size):
            loaded[i, j] *= np.sqrt(abs(inverse[i, i].real * inverse[j, j].real))
    return loaded


def has_one_more(spectrum: Reals, count: int, snapshots: float, quantile: float) -> bool:
    """Whether just one more than `count` of these rising eigenvalues exceeds even noise.

    Guttman's bound misses a weak source beside several strong ones. This test does not, but it
    cannot tell that source from one noisy channel.
    """
    rest = spectrum[:-count] + LEAST_NOISE * spectrum[-1] / len(spectrum)
    found = len(rest) > 2 and exceeds_noise(rest, snapshots, quantile)
    return found and not exceeds_noise(rest[:-1], snapshots, quantile)
