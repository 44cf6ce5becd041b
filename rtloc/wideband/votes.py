"""Time-frequency cells, and their votes for the places of the grid.

A cell x is compared with each place's steering vector a by the adaptive coherence estimator (Kraut
and Scharf), which is steered response power after whitening by the interference Q:

    match = |aᴴ Q⁻¹ x|² / (aᴴ Q⁻¹ a · xᴴ Q⁻¹ x),    vote = max(match − floor, 0) / (1 − floor)

Whatever Q describes then matches no place better than another, be it a fan or a room's echoes. A
cell votes for every place that it matches, so a grating lobe takes nothing from the true one.
"""

from typing import NamedTuple

import numpy as np

from rtloc.jit import Complexes, Integers, Reals, disjoint, kernel
from rtloc.jit.memory import padded_zeros
from rtloc.methods.algebra import invert
from rtloc.wideband.appraisal import TRAIT_COUNT
from rtloc.wideband.grid import Grid
from rtloc.wideband.tuning import DIFFUSE, LOADING

# Votes and weights are tallied as integers, so that withdrawing them leaves exactly nothing.
FULL_VOTE, FULL_WEIGHT = 127, 64
UNIT = FULL_VOTE * FULL_WEIGHT  # in a histogram, one cell of weight 1 that matches perfectly
_NO_VOTE, _FULL_VOTE = np.int32(0), np.int32(FULL_VOTE)

CELL = np.dtype(
    [
        ("frame", np.int64),
        ("bin", np.int64),  # from the band's first
        ("wavenumber", np.float32),  # in rad/m
        ("weight", np.float32),  # how likely and how precise its direction is
        ("power", np.float32),  # the mean over elements
        ("snr", np.float32),  # the logarithm of its power over the background's
        ("best", np.float32),  # its highest vote,
        ("chance", np.float32),  # its mean vote over all places,
        ("variance", np.float32),  # and the variance of its votes
    ],
    align=True,
)


class Cells(NamedTuple):
    """A ring of C cells, C being a power of two: cell number n is in slot n & (C − 1)."""

    about: np.ndarray  # (C,) of CELL
    phasors: Complexes  # (C, M) of unit magnitude: the phase transform
    values: Complexes  # (C, V) the voters' own, at any one scale
    votes: Integers  # (C, P) from 0 to FULL_VOTE
    traits: Reals  # (C, T) the logarithms of an onset's TRAITS, or a steady wave's own; else 0

    @classmethod
    def empty(cls, at_least: int, elements: int, grid: Grid) -> "Cells":
        size, places = 1 << (at_least - 1).bit_length(), len(grid.places)
        phasors, votes = np.zeros((size, elements), np.complex64), np.zeros((size, places), "u1")
        values, traits = (
            np.zeros((size, len(grid.voters)), "c8"),
            np.zeros((size, TRAIT_COUNT), "f4"),
        )
        return cls(np.zeros(size, CELL), phasors, values, votes, traits)


class Whitener(NamedTuple):
    """For each of K bins. One is worked out only when a cell needs it."""

    inverse: Complexes  # (K, V, V) Q⁻¹
    norms: Reals  # (K, P) 1 / aᴴ Q⁻¹ a
    made: Integers  # (K,) the frame at which those were worked out,
    power: Reals  # (K,) and the background's power then
    beams: Reals  # (2, P) room for one cell's aᴴ Q⁻¹ x

    @classmethod
    def empty(cls, grid: Grid) -> "Whitener":
        bins, voters, _, places = grid.steering.shape
        inverse = np.zeros((bins, voters, voters), np.complex64)
        norms, made = padded_zeros((bins, places), "f4"), np.full(bins, -(2**31))
        return cls(inverse, norms, made, np.zeros(bins, "f4"), padded_zeros((2, places), "f4"))


@kernel
def prepare(whitener: Whitener, grid: Grid, background: Reals, k: int) -> None:
    """Work out bin `k` for Q = background + DIFFUSE × sinc(k d) + LOADING × I.

    `background` is a covariance, shape (2, V, V, K).
    """
    size, inverse = len(grid.voters), whitener.inverse[k]
    for i in range(size):
        for j in range(size):
            assumed = DIFFUSE * grid.diffuse[k, i, j] + LOADING * (i == j)
            inverse[i, j] = complex(background[0, i, j, k] + assumed, background[1, i, j, k])
    invert(inverse)
    norms, table, places = whitener.norms[k], grid.steering[k], len(grid.places)
    for p in range(places):
        norms[p] = 0
    for i in range(size):
        for j in range(i + 1):
            twice = np.float32(1 + (i != j))
            real, imag = twice * inverse[i, j].real, twice * inverse[i, j].imag
            for p in range(places):
                a, b, c, d = _parts(table, i, j, p)
                norms[p] += real * (a * c + b * d) - imag * (b * c - a * d)
    for p in range(places):
        norms[p] = np.float32(1) / norms[p]


@kernel
def cast(cells: Cells, slot: int, grid: Grid, whitener: Whitener, floor: float) -> None:
    """Cast the votes of the cell in `slot`, from its `values`."""
    about, votes, x, size = (
        cells.about[slot],
        cells.votes[slot],
        cells.values[slot],
        len(grid.voters),
    )
    table, inverse = grid.steering[about.bin], whitener.inverse[about.bin]
    real, imag = whitener.beams[0], whitener.beams[1]
    for p in range(len(real)):
        real[p] = imag[p] = 0
    energy = np.float32(1e-20)
    for v in range(0, size, 2):  # two at a time halves the traffic to the sums
        w, y, z = min(v + 1, size - 1), np.complex64(0), np.complex64(0)
        for j in range(size):
            y += inverse[v, j] * x[j]
            z += inverse[w, j] * x[j]
        z = z if w > v else np.complex64(0)
        energy += (y * x[v].conjugate() + z * x[w].conjugate()).real
        for p in range(len(real)):
            a, b, c, d = _parts(table, v, w, p)
            real[p] += y.real * a - y.imag * b + z.real * c - z.imag * d
            imag[p] += y.real * b + y.imag * a + z.real * d + z.imag * c
    norms, gain = whitener.norms[about.bin], FULL_VOTE / (1 - floor)
    scale, shift = np.float32(gain / energy), np.float32(0.5 - gain * floor)
    for p in range(len(votes)):
        power = (real[p] * real[p] + imag[p] * imag[p]) * norms[p]
        votes[p] = min(max(np.int32(power * scale + shift), _NO_VOTE), _FULL_VOTE)
    total = square = np.float32(0)
    best = _NO_VOTE
    for p in range(len(votes)):
        vote = np.float32(votes[p])
        total, square, best = total + vote, square + vote * vote, max(best, np.int32(votes[p]))
    about.best = best / FULL_VOTE
    about.chance = total / (FULL_VOTE * len(votes))
    about.variance = max(square / (FULL_VOTE**2 * len(votes)) - about.chance**2, 0.0)


@kernel
def _parts(table: Integers, i: int, j: int, p: int) -> tuple[np.float32, ...]:
    """The real and imaginary parts of place p's wave at voter i, and then at voter j."""
    first = np.float32(table[i, 0, p]), np.float32(table[i, 1, p])
    return *first, np.float32(table[j, 0, p]), np.float32(table[j, 1, p])


@kernel
def count_votes(cells: Cells, slots: Integers) -> Integers:
    """The histogram (P,) of these cells:  Σ weight × vote, in UNITs."""
    histogram = np.zeros(cells.votes.shape[1], np.int32)
    for slot in slots:
        tally(histogram, cells.votes[slot], cells.about[slot].weight)
    return histogram


@kernel
@disjoint
def tally(histogram: Integers, votes: Integers, weight: float) -> None:
    """Add one cell's votes, or with a negative weight take them out again."""
    whole = np.int32(weight * FULL_WEIGHT)
    for p in range(len(histogram)):
        histogram[p] += whole * np.int32(votes[p])


@kernel
def phase_transform(values: Complexes, phasors: Complexes) -> None:
    for m in range(len(values)):
        square = values[m].real * values[m].real + values[m].imag * values[m].imag
        scale = np.float32(1) / np.sqrt(square) if square > 0 else np.float32(0)
        phasors[m] = complex(values[m].real * scale, values[m].imag * scale)
