"""Candidates: each peak, located from its own cells."""

from typing import Any, NamedTuple

import numpy as np

from rtloc.jit import Integers, Reals, kernel
from rtloc.settings import NARROW
from rtloc.wideband.focus import Group, gather
from rtloc.wideband.grid import Grid
from rtloc.wideband.leanings import LEANINGS, lean
from rtloc.wideband.peaks import UNEXPLAINED
from rtloc.wideband.refine import Method, refine
from rtloc.wideband.responses import Memory, apart, faded, learn, row_for, solve
from rtloc.wideband.tiles import standing, tile_shares
from rtloc.wideband.tuning import LEAST_WEIGHT, PLAIN
from rtloc.wideband.votes import FULL_VOTE, Cells

CANDIDATE = np.dtype(
    [
        ("peak", np.int64),  # its place in the grid
        ("place", np.float64, 4),  # these three are as in `Fit`, padded with zeros
        ("scatter", np.float64, 4),
        ("dilution", np.float64, 4),
        ("tip", np.float64, 3),  # the cosines of the top of its votes, padded with zeros
        ("leanings", np.float32, (3, LEANINGS)),  # of its cosines, padded with zeros
        ("direct", np.float64, 3),  # these three are its RESPONSE's step and so on, or else 0
        ("directness", np.float64),
        ("coverage", np.float64),
        ("learnt", np.float64),  # the weight that the response has left,
        ("drift", np.float64),  # and how far this fit is from it, in cosines
        ("misfit_m", np.float64),
        ("wavenumber", np.float64),  # the mean, as the cells count towards the place
        ("strength", np.float64),
        ("rival", np.float64),  # in cosines, how far off a lobe is that fits about as well; or 0
        ("power", np.float64),  # its mean square
        ("age_s", np.float64),  # how long ago its evidence arrived on average,
        ("onset_age_s", np.float64),  # how long ago it began,
        ("last_age_s", np.float64),  # how long ago it was last plainly heard,
        ("fresh", np.float64),  # and the share that is new
        ("centre_hz", np.float64),
        ("bandwidth_hz", np.float64),
    ]
)


class Timing(NamedTuple):
    """Frame f lies `age_s` − f × `frame_s` in the past."""

    age_s: float
    frame_s: float
    frames: float  # over which the cells' power is averaged
    fresh_frame: int  # cells from this frame on are new


class Evidence(NamedTuple):
    """One detector's peaks, and the N cells that they came from, in order of time."""

    detector: int
    cells: Cells
    slots: Integers  # (N,)
    owners: Integers  # (N,) the peak that explains each
    peaks: np.ndarray
    timing: Timing
    excess: float  # power that is to be shared out among the cells, if it is more than their own
    memory: Memory


@kernel
def is_tone(centre_hz: Any, bandwidth_hz: Any) -> Any:
    return bandwidth_hz < NARROW * centre_hz


@kernel
def locate_peaks(grid: Grid, method: Method, evidence: Evidence) -> np.ndarray:
    """A CANDIDATE for each peak."""
    peaks = evidence.peaks
    candidates = np.zeros(len(peaks), CANDIDATE)
    shares, memory = tile_shares(evidence.cells, evidence.slots, peaks), evidence.memory
    taken = np.zeros(len(memory.responses.about), np.int64)
    for k in range(len(peaks)):
        candidate, peak = candidates[k], peaks[k]
        slots, weights, own_shares = _own_cells(evidence, k, shares[k])
        group = gather(evidence.cells, slots, weights)
        fit = refine(method, grid, group, grid.places[peak.place])
        for d in range(len(fit.place)):
            candidate.place[d], candidate.scatter[d] = fit.place[d], fit.scatter[d]
            candidate.dilution[d] = fit.dilution[d]
        candidate.peak, candidate.strength = peak.place, peak.strength
        candidate.misfit_m = fit.misfit_m
        for d in range(3):
            candidate.tip[d] = peak.centres[0, d]
        row = row_for(memory, k, fit.place, grid.radius_m, taken)
        if row >= 0:
            learn(memory, row, evidence.cells, evidence.slots, shares[k], fit.place)
            _direct(candidate, grid, memory, row, fit.place)
        lean(candidate, evidence.cells, slots, own_shares, peak, group, fit)
        _means(candidate, evidence, slots, group)
        _span(candidate, evidence, k)
        _spectrum(candidate, grid, evidence, k)
        # Only one frequency fits several lobes alike. A band agrees on one of them.
        narrow = is_tone(candidate.centre_hz, candidate.bandwidth_hz)
        for d in range(3 if narrow and peak.ambiguity > 0.5 else 0):
            step = grid.cosines[d, peak.rival] - grid.cosines[d, peak.place]
            candidate.rival = np.hypot(candidate.rival, step)
    return candidates


@kernel
def _direct(candidate: Any, grid: Grid, memory: Memory, row: int, place: Reals) -> None:
    """What its response says of a candidate at `place`."""
    solve(memory.responses, row, grid)
    response = memory.responses.about[row]
    candidate.learnt = faded(response, memory.frame)
    candidate.drift = apart(response, place, grid.radius_m)
    if response.coverage:
        candidate.coverage, candidate.directness = response.coverage, response.directness
        for d in range(3):
            candidate.direct[d] = response.step[d]


@kernel
def _own_cells(evidence: Evidence, k: int, shares: Reals) -> tuple[Integers, Reals, Reals]:
    """The slots that should place peak `k`, their weights, and which of `shares` are theirs.

    A cell that suits another peak as well, on a grating lobe or within its beam, would pull the
    answer towards that one, so it counts only by its margin.
    """
    cells, peaks = evidence.cells, evidence.peaks
    slots, weights = np.empty(len(evidence.slots), np.int64), np.empty(len(evidence.slots), "f4")
    emphasis, own, count, total = np.empty(len(slots)), np.empty_like(shares), 0, 0.0
    counts = standing(peaks, k)
    for n, slot in enumerate(evidence.slots):
        vote = np.float64(cells.votes[slot, peaks[k].place])
        if vote:
            rival, about = 0.0, cells.about[slot]
            for j in range(len(peaks)):
                rival = max(rival, counts[j] * cells.votes[slot, peaks[j].place])
            slots[count], weights[count] = slot, about.weight * max(1 - rival / vote, 0.03) ** 2
            emphasis[count] = weights[count] * (about.wavenumber * vote) ** 2
            own[count], total, count = shares[n], total + emphasis[count], count + 1
    kept = 0
    for n in range(count):
        slots[kept], weights[kept], own[kept] = slots[n], weights[n], own[n]
        kept += emphasis[n] >= LEAST_WEIGHT * total / count
    return slots[:kept], weights[:kept], own[:kept]


@kernel
def _means(candidate: Any, evidence: Evidence, slots: Integers, group: Group) -> None:
    """The age and the wavenumber of the cells that placed a candidate, as they counted in that."""
    total = frame = wavenumber = 0.0
    for n, slot in enumerate(slots):
        emphasis = group.emphasis[n]
        total, frame = total + emphasis, frame + emphasis * evidence.cells.about[slot].frame
        wavenumber += emphasis * group.wavenumbers[n]
    candidate.age_s = evidence.timing.age_s - frame / total * evidence.timing.frame_s
    candidate.wavenumber = wavenumber / total


@kernel
def _span(candidate: Any, evidence: Evidence, k: int) -> None:
    """When peak `k`'s votes came. The first tenth may be chance.

    It was last heard when Page's cumulative sum of its votes, run backwards, reached PLAIN. Every
    cell that no stronger peak explains pays for its chance. One that suits another place much
    better may be a neighbour's, who has begun to speak and has no peak yet, so it counts for less.
    """
    cells, peak, timing = evidence.cells, evidence.peaks[k], evidence.timing
    masses, total, fresh = np.empty(len(evidence.slots)), 0.0, 0.0
    for n, slot in enumerate(evidence.slots):
        about = cells.about[slot]
        masses[n] = about.weight * cells.votes[slot, peak.place] * (evidence.owners[n] == k)
        total, fresh = total + masses[n], fresh + masses[n] * (about.frame >= timing.fresh_frame)
    first, so_far = 0, masses[0]
    while so_far < 0.1 * total:
        first, so_far = first + 1, so_far + masses[first + 1]
    last, to_come = first, 0.0
    for n in range(len(masses) - 1, -1, -1):
        if not UNEXPLAINED < evidence.owners[n] < k:
            about = cells.about[evidence.slots[n]]
            vote, last = cells.votes[evidence.slots[n], peak.place] / FULL_VOTE, n
            plain = max(vote - (about.best - vote) / 3, 0.0) - about.chance
            to_come = max(to_come + about.weight * plain, 0.0)
            if to_come >= min(PLAIN, peak.strength / 4):
                break
    candidate.fresh = fresh / total
    candidate.onset_age_s, candidate.last_age_s = _age_s(evidence, first), _age_s(evidence, last)


@kernel
def _age_s(evidence: Evidence, n: int) -> float:
    frame = evidence.cells.about[evidence.slots[n]].frame
    return evidence.timing.age_s - frame * evidence.timing.frame_s


@kernel
def _spectrum(candidate: Any, grid: Grid, evidence: Evidence, k: int) -> None:
    """Its cells' power, and the flat band with the same mean and variance of frequency."""
    power = moment = square = everything = 0.0
    for n, slot in enumerate(evidence.slots):
        about = evidence.cells.about[slot]
        own = np.float64(about.power) * (evidence.owners[n] == k)
        hz = about.wavenumber * (grid.bin_hz / grid.rad_m_per_bin)
        everything, power = everything + about.power, power + own
        moment, square = moment + own * hz, square + own * hz * hz
    candidate.power = power * max(evidence.excess / everything, 1.0) / evidence.timing.frames
    candidate.centre_hz = moment / power
    variance = max(square / power - candidate.centre_hz**2, 0.0)
    candidate.bandwidth_hz = np.sqrt(12 * variance + grid.bin_hz**2)
