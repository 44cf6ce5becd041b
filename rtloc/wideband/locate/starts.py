"""Which cells belong to each counted peak, and the grid point that its search starts from."""

import numpy as np

from rtloc.jit import Integers, Reals, kernel
from rtloc.methods.counters import areg
from rtloc.methods.eigen import eigenpairs
from rtloc.wideband.front.ballot import Ballot
from rtloc.wideband.front.cells import Cells
from rtloc.wideband.front.votes import Votes
from rtloc.wideband.locate.focus import Group, covariance, focus

RIVAL_SHARE = 0.2  # of the best ring's votes, for another ring to be worth a look
AREG_FLOOR = 0.15  # of an element's power: the gaps that echoes leave among the small eigenvalues
SLIGHT = 0.15  # of the mean cell's say in a place
CONTESTED = 0.001  # so that such cells are left out, unless there are no others
LOBE_RAD = 1.5  # RMS phase: a direction farther off than this is on another lobe


@kernel
def share_out(
    votes: Votes, first: int, head: int, directions: Integers
) -> tuple[Integers, Integers]:
    """Give each cell to the direction that it voted for most: slots (K, cells), and counts (K,)."""
    slots = np.empty((len(directions), head - first), np.int64)
    counts = np.zeros(len(directions), np.int64)
    for cell in range(first, head):
        slot, owner, best = cell & (len(votes.band) - 1), 0, 0
        for k in range(len(directions)):
            if votes.cast[slot, directions[k]] > best:
                owner, best = k, votes.cast[slot, directions[k]]
        slots[owner, counts[owner]] = slot
        counts[owner] += best > 0
    return slots, counts


@kernel
def weighty(cells: Cells, votes: Votes, slots: Integers, directions: Integers, k: int) -> Integers:
    """The cells among `slots` that should have a say in where source `k` is.

    Many are too low or too ill-matched to move the answer. Others suit another source as well, on
    a grating lobe or within its beam, and would pull the answer towards it.
    """
    says, mean = np.empty(len(slots)), 0.0
    for n, slot in enumerate(slots):
        vote, rival = np.float64(votes.cast[slot, directions[k]]), 0.0
        for other, direction in enumerate(directions):
            rival = max(rival, votes.cast[slot, direction] * (other != k))
        says[n] = cells.weight[slot] * (cells.position[slot] * vote) ** 2
        says[n] *= CONTESTED if rival > vote / 2 else 1.0
        mean += says[n] / len(slots)
    kept, count = np.empty(len(slots), np.int64), 0
    for n, slot in enumerate(slots):
        kept[count] = slot
        count += says[n] >= SLIGHT * mean
    return kept[:count]


@kernel
def grid_place(ballot: Ballot, direction: int, ring: int) -> Reals:
    place = np.full(ballot.directions.shape[1] + 1, ballot.rings[ring])
    for d in range(len(place) - 1):
        place[d] = ballot.directions[direction, d]
    return place


@kernel
def best_rings(
    cells: Cells, votes: Votes, slots: Integers, direction: int, rings: int
) -> tuple[int, int, float]:
    """The ring with most votes; a rival peak among the rings; and its votes as a share, or 0."""
    totals, best = np.zeros(rings + 1), 0  # the spare one is the neighbour of both ends
    for slot in slots[: len(slots) if rings > 1 else 0]:
        ring, weight = votes.ring[slot, direction], cells.weight[slot] * cells.position[slot] ** 2
        totals[ring] += weight * votes.cast[slot, direction]
        best = ring if totals[ring] > totals[best] else best
    rival, share = best, 0.0
    for ring in range(rings):
        is_peak = abs(ring - best) > 1 and totals[ring] > max(totals[ring - 1], totals[ring + 1])
        if is_peak and totals[ring] > max(share, RIVAL_SHARE) * totals[best]:
            rival, share = ring, totals[ring] / totals[best]
    return best, rival, share


@kernel
def nearer_to(votes: Votes, slots: Integers, direction: int, ring: int, other: int) -> Integers:
    """Those of `slots` whose own ring is nearer to `ring` than to `other`."""
    kept, count = np.empty(len(slots), np.int64), 0
    for slot in slots:
        own = np.int64(votes.ring[slot, direction])
        kept[count] = slot
        count += int(abs(own - ring) < abs(own - other))
    return kept[:count]


@kernel
def holds_two(group: Group, paths_m: Reals, voters: Integers) -> bool:
    """Whether AREG finds more than one wave in the focused covariance of a bearing's cells."""
    focus(group, paths_m, 0.0)
    for n in range(len(group.emphasis)):  # every cell counts, not only those that match the focus
        group.emphasis[n] = group.weights[n] * group.wavenumbers[n] ** 2
    return areg(eigenpairs(covariance(group, voters)[0], 0)[0], AREG_FLOOR) > 1


@kernel
def only_tones(cells: Cells, votes: Votes, slots: Integers, direction: int) -> Integers:
    """The tones among `slots`, if they cast most of the votes and the rest may well be noise."""
    tones, count, lead = np.empty(len(slots), np.int64), 0, 0.0
    for slot in slots:
        vote = cells.weight[slot] * votes.cast[slot, direction]
        lead += vote if cells.tonal[slot] else -vote
        tones[count] = slot
        count += cells.tonal[slot]
    return tones[: count if lead > 0 else 0]


@kernel
def likeliest_lobe(
    ballot: Ballot, cells: Cells, votes: Votes, tones: Integers, direction: int
) -> tuple[int, float]:
    """The direction to report, and the doubt. One tone may match several lobes equally.

    The direction is the lobe nearest to broadside within the array file's sector. The doubt is the
    distance in cosines to the farthest other lobe in the sector, or 0 if there is none.
    """
    frequency = cells.position[tones[-1]]
    for slot in tones:
        if abs(cells.position[slot] / frequency - 1) > 0.05:  # several agree on only one lobe
            return direction, 0.0
    cast, wavenumber = votes.cast[tones[-1]], frequency * ballot.rad_m_per_bin
    likeliest, least, weak = direction, np.inf, cast[direction] // 2
    for g in range(len(cast)):
        cost = 9.0 * ballot.outside[g] if cast[g] > weak else np.inf
        for cosine in ballot.directions[g]:
            cost += cosine * cosine
        if cost < least:
            likeliest, least = g, cost
    best, doubt = likeliest, 0.0
    for g in range(len(cast)):
        apart = path_m2 = 0.0
        for d in range(ballot.directions.shape[1]):
            step = ballot.directions[g, d] - ballot.directions[likeliest, d]
            apart, path_m2 = apart + step**2, path_m2 + (step * ballot.spreads_m[d]) ** 2
        if wavenumber**2 * path_m2 < LOBE_RAD**2:
            best = g if cast[g] > cast[best] else best
        elif cast[g] > weak and not ballot.outside[g]:
            doubt = max(doubt, np.sqrt(apart))
    return best, doubt
