"""Cutting the occupied bins into stations' bands.

A band ends at a valley of the power that the channels share, or where the *spatial signature*, the
part of the covariance off its diagonal, turns into another. Neither holds any noise on average.
"""

from typing import NamedTuple

import numpy as np

from rtloc.jit import Complexes, Integers, Reals, kernel
from rtloc.narrowband.front.occupancy import VACANT, Bins

PROMINENCE = 10.0  # of a station's peak over the valleys beside it: the dips of FM are shallower


class Runs(NamedTuple):
    """R runs of bins, each vacant or else found in one block, and their sums over P pairs."""

    edges: Integers  # (R + 1,)
    signatures: Complexes  # (R, P), of covariances
    scores: Complexes  # (R, P), of `coherences`


class Segments(NamedTuple):
    """S bands of bins, rising. A saddle is a bin's least shared power since the band before."""

    starts: Integers
    stops: Integers
    saddles: Reals


@kernel
def segment(
    bins: Bins, scores: Complexes, blocks: Integers, threshold: float, gap: int
) -> Segments:
    """From the results of `coherences` and `detect`. A valley must be `gap` bins wide."""
    runs = _runs(bins, scores, blocks)
    heights = _envelope(runs, gap)
    valleys = _valleys(heights)
    starts, stops = np.empty(len(blocks), np.int64), np.empty(len(blocks), np.int64)
    saddles, signature = np.zeros(len(blocks)), np.zeros(scores.shape[1], np.complex128)
    count = previous = 0
    for r in range(len(runs.signatures)):
        start, stop = runs.edges[r], runs.edges[r + 1]
        if blocks[start] == VACANT:
            continue
        limit = threshold * (stop - start)
        if (
            count == 0
            or valleys[start] > valleys[previous]
            or _differs(signature, runs.scores[r], limit)
        ):
            starts[count], saddles[count] = start, heights[start] * (count > 0)
            for b in range(stops[count - 1] - 1 if count else start, start):
                saddles[count] = min(saddles[count], heights[b])
            for pair in range(len(signature)):
                signature[pair] = 0
            count += 1
        for pair in range(len(signature)):
            signature[pair] += runs.signatures[r, pair]
        stops[count - 1], previous = stop, start
    return Segments(starts[:count], stops[:count], saddles[:count])


@kernel
def _runs(bins: Bins, scores: Complexes, blocks: Integers) -> Runs:
    edges, count = np.empty(len(blocks) + 1, np.int64), 0
    for b in range(len(blocks)):
        if b == 0 or blocks[b] != blocks[b - 1]:
            edges[count], count = b, count + 1
    edges[count], shape = len(blocks), (count, scores.shape[1])
    runs = Runs(edges[: count + 1], np.zeros(shape, np.complex128), np.zeros(shape, np.complex128))
    for r in range(count):
        for b in range(edges[r], edges[r + 1]):
            pair = 0
            for i in range(bins.covariances.shape[1]):
                for j in range(i):
                    runs.signatures[r, pair] += bins.covariances[b, i, j]
                    runs.scores[r, pair] += scores[b, pair]
                    pair += 1
    return runs


@kernel
def _envelope(runs: Runs, gap: int) -> Reals:
    """The power that the channels share: the RMS of a run's mean signature, dilated by `gap`."""
    heights = np.zeros(runs.edges[-1])
    for r in range(len(runs.signatures)):
        start, stop, square = runs.edges[r], runs.edges[r + 1], 0.0
        for value in runs.signatures[r]:
            square += value.real**2 + value.imag**2
        height = np.sqrt(square / runs.signatures.shape[1]) / (stop - start)
        for b in range(max(start - gap // 2, 0), min(stop + (gap - 1) // 2, len(heights))):
            heights[b] = max(heights[b], height)
    return heights


@kernel
def _valleys(heights: Reals) -> Integers:
    """For each bin, how many valleys lie at or before it that are PROMINENCE below both sides."""
    counts, peak, lowest = np.zeros(len(heights), np.int64), 0.0, 0
    for b in range(len(heights)):
        if min(peak, heights[b]) > PROMINENCE * heights[lowest]:
            counts[lowest], peak = 1, 0.0
        if heights[b] > peak:
            peak, lowest = heights[b], b
        elif heights[b] < heights[lowest]:
            lowest = b
    for b in range(1, len(counts)):
        counts[b] += counts[b - 1]
    return counts


@kernel
def _differs(signature: Complexes, scores: Complexes, threshold: float) -> bool:
    """Whether `scores` is over 60° from `signature`, and by more than noise would make it."""
    along = own = other = 0.0
    for pair in range(len(scores)):
        along += (signature[pair] * scores[pair].conjugate()).real
        own += signature[pair].real ** 2 + signature[pair].imag ** 2
        other += scores[pair].real ** 2 + scores[pair].imag ** 2
    across = other - max(along, 0.0) ** 2 / own
    return across > max(0.75 * other, threshold)
