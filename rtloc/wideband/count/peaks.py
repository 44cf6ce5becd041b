"""From the window's votes to a short spectrum of strengths, by explaining one peak away at a time.

The strengths play the part of eigenvalues for the counters, but are not eigenvalues.
"""

import numpy as np

from rtloc.jit import Integers, Reals, kernel
from rtloc.wideband.front.ballot import BANDS, Ballot
from rtloc.wideband.front.cells import Cells
from rtloc.wideband.front.votes import UNIT, Votes, tally

PEAKS = 8
ZONE = 0.08  # in cosines (4.6°): no later peak may lie this close to an earlier one
LAVISH = (0.3, 1.4)  # the bounds on how far a band's own votes may rescale its chance
FEW_VOTES = 0.5  # added to a spread, since a few chance votes have a longer tail than many
FAINT = 0.01  # the share of the first strength at which the search ends

# A peak's row: its index in the ballot; its votes beyond CHANCE, which is what noise would give
# it; the standard deviation of that; and how closely it comes and goes with a stronger peak.
DIRECTION, STRENGTH, CHANCE, SPREAD, ECHO = range(5)


@kernel
def explain_away(
    ballot: Ballot, cells: Cells, votes: Votes, first: int, head: int, least: float
) -> Reals:
    """Up to PEAKS rows, strongest first; none unless the first exceeds `least` × its spread.

    Each round takes the direction with the most votes beyond chance, then withdraws every vote of
    every cell that voted for it. Its grating lobes go with it, since the same cells made them.
    """
    peaks = np.zeros((PEAKS, 5))
    if first == head:
        return peaks[:0]
    mask = len(cells.weight) - 1
    oldest = cells.frame[first & mask]
    slots = np.empty(head - first, np.int64)  # the first `left` are not yet explained
    free = np.zeros((3, BANDS))
    for i in range(len(slots)):
        slot = (first + i) & mask
        slots[i] = slot
        _weigh(free, cells, votes, slot, 1.0)
    everything, surviving = free[0].copy(), np.ones(BANDS)
    histogram, barred = votes.histogram.copy(), np.zeros(len(votes.histogram), np.uint8)
    timelines = np.zeros((PEAKS, cells.frame[(head - 1) & mask] - oldest + 1))

    left = len(slots)
    for k in range(PEAKS):
        peak = peaks[k]
        g = _highest(ballot, histogram, barred, free, everything, surviving, peak)
        if peak[STRENGTH] <= (FAINT * peaks[0, STRENGTH] if k else least * peak[SPREAD]):
            return _falling(peaks[:k])
        examined, left = left, 0
        for slot in slots[:examined]:
            if votes.cast[slot, g]:
                weight = cells.weight[slot]
                tally(histogram, votes.cast[slot], -weight)
                _weigh(free, cells, votes, slot, -1.0)
                timelines[k, cells.frame[slot] - oldest] += weight * votes.cast[slot, g]
            else:
                slots[left] = slot
                left += 1
        _bar(ballot.directions, g, barred)
        for band in range(BANDS):
            surviving[band] *= 1 - min(3 * ballot.chance[band, g], 0.25)
        for stronger in range(k):
            peak[ECHO] = max(peak[ECHO], _correlation(timelines[k], timelines[stronger]))
    return _falling(peaks)


@kernel
def _weigh(sums: Reals, cells: Cells, votes: Votes, slot: int, sign: float) -> None:
    """Count a cell in or out of those that may be noise, which a tone is not."""
    weight, band = cells.weight[slot] * (1 - cells.tonal[slot]), votes.band[slot]
    sums[0, band] += sign * weight
    sums[1, band] += sign * weight * weight
    sums[2, band] += sign * weight * votes.lavish[slot]


@kernel
def _highest(
    ballot: Ballot,
    histogram: Integers,
    barred: Integers,
    free: Reals,
    everything: Reals,
    surviving: Reals,
    peak: Reals,
) -> int:
    """Fill `peak` for the best direction that is not barred.

    `free` holds each band's sum of weights, of their squares, and of weight × lavishness. The
    last tells diffuse noise, which matches some direction or other, from sensor noise, which seldom
    does. Noise that matched no earlier peak is the likelier to match this one, so it counts for
    the share that is not `surviving` too.
    """
    chance, scales = np.zeros(len(histogram), np.float32), np.zeros(BANDS)
    for band in range(BANDS):
        if free[0, band] > 1e-6:
            scales[band] = min(everything[band] / free[0, band], 1 / surviving[band])
            scales[band] *= min(max(free[2, band] / free[0, band], LAVISH[0]), LAVISH[1])
            weight = np.float32(scales[band] * free[0, band])
            for g in range(len(chance)):
                chance[g] += weight * ballot.chance[band, g]
    best = 0
    for g in range(len(chance)):
        strength = histogram[g] / UNIT - chance[g]
        if strength > peak[STRENGTH] and not barred[g]:
            best, peak[STRENGTH] = g, strength
    variance = 0.0
    for band in range(BANDS):
        variance += scales[band] * free[1, band] * ballot.chance_square[band, best]
    peak[DIRECTION], peak[CHANCE], peak[SPREAD] = (
        best,
        chance[best],
        np.sqrt(max(variance, 0.0)) + FEW_VOTES,
    )
    return best


@kernel
def _bar(directions: Reals, centre: int, barred: Integers) -> None:
    for g in range(len(directions)):
        square = 0.0
        for d in range(directions.shape[1]):
            square += (directions[g, d] - directions[centre, d]) ** 2
        barred[g] |= square <= ZONE**2


@kernel
def _correlation(first: Reals, second: Reals) -> float:
    """Pearson's coefficient. An echo comes and goes with its source; two talkers take turns."""
    a = b = aa = ab = bb = 0.0
    for i in range(len(first)):
        a, b = a + first[i], b + second[i]
        aa, ab, bb = aa + first[i] ** 2, ab + first[i] * second[i], bb + second[i] ** 2
    n = len(first)
    return (n * ab - a * b) / np.sqrt(max((n * aa - a * a) * (n * bb - b * b), 1e-9))


@kernel
def _falling(peaks: Reals) -> Reals:
    """Sorted in place. They nearly are: only a change of chance lets a later one be stronger."""
    for k in range(1, len(peaks)):
        for i in range(k, 0, -1):
            if peaks[i, STRENGTH] > peaks[i - 1, STRENGTH]:
                for j in range(peaks.shape[1]):
                    peaks[i, j], peaks[i - 1, j] = peaks[i - 1, j], peaks[i, j]
    return peaks
