"""Which way echoes and the background have pulled a candidate, from how its cells disagree.

An early echo adds to the direct wave at some frequencies and cancels it at others. Where it adds,
cells are many and loud, and lie between the source and the echo; so their mean is pulled. But each
cell asks for a step s of its own, and the steps vary with the cells' traits t:

    leaning = Σ w t (s − s̄) / Σ w

is a vector for each trait. The classifier weighs these, to extrapolate towards a cell with no
echo. It learns how far from simulated rooms, and makes nothing of one lone echo in the open.

A fan pulls the phases that are fitted, but not the votes, which are whitened. So the way from the
fit to the middle of the votes is a leaning too, and so is the step to the `direct` wave.
"""

from typing import Any

import numpy as np

from rtloc.jit import Integers, Reals, kernel
from rtloc.methods.elementary import log
from rtloc.wideband.appraisal import TRAIT_COUNT
from rtloc.wideband.focus import Group
from rtloc.wideband.refine import Fit
from rtloc.wideband.tuning import LEVELS, PURE
from rtloc.wideband.votes import FULL_VOTE, Cells

_OWN = 9  # traits that are made here; the cells' own follow
_STEPS = _OWN + TRAIT_COUNT
# After those come the cosines themselves, which echoes shrink; and the way to each of the peak's
# centres and to its direct wave, whole and across its direction alone.
_WAYS = len(LEVELS) + 1
LEANINGS = _STEPS + 1 + 2 * _WAYS


@kernel
def lean(
    candidate: Any, cells: Cells, slots: Integers, shares: Reals, peak: Any, group: Group, fit: Fit
) -> None:
    """Fill a CANDIDATE's leanings, for a PEAK, its cells in `slots` and their tiles' `shares`."""
    leanings = candidate["leanings"]
    dims, length, total = len(fit.place) - 1, 1e-20, np.float32(1e-20)
    for d in range(dims):
        leanings[d, _STEPS], length = fit.place[d], np.hypot(length, fit.place[d])
    for n in range(_WAYS):
        outwards, j = 0.0, _STEPS + 1 + 2 * n
        for d in range(dims):
            way = peak.centres[n, d] - fit.place[d] if n < len(LEVELS) else candidate["direct"][d]
            leanings[d, j], outwards = way, outwards + way * fit.place[d] / length
        for d in range(dims):
            leanings[d, j + 1] = leanings[d, j] - outwards * fit.place[d] / length

    traits = _traits(cells, slots, shares, peak.place, group, fit, length)
    pulls = np.empty(len(slots), np.float32)
    for n in range(len(slots)):
        total += group.emphasis[n]
    for d in range(dims):
        for n in range(len(slots)):
            pulls[n] = group.emphasis[n] * fit.steps[d, n] / total
        for j in range(_OWN):
            leaning = np.float32(0)
            for n in range(len(slots)):
                leaning += pulls[n] * traits[j, n]
            leanings[d, j] = leaning
        for n, slot in enumerate(slots):
            for j in range(TRAIT_COUNT):
                leanings[d, _OWN + j] += pulls[n] * cells.traits[slot, j]


@kernel
def _traits(
    cells: Cells, slots: Integers, shares: Reals, place: int, group: Group, fit: Fit, length: float
) -> Reals:
    """Shape (_OWN, N). `length` is that of the fit's cosines.

    First the logarithms of how crowded a cell's bin is, of its weight, wavenumber and impurity, and
    of the square of its step, whole and across. Then its vote, how far outwards it steps, and its
    share of its tile.
    """
    traits, bins = np.zeros((_OWN, len(slots)), np.float32), 0
    for slot in slots:
        bins = max(bins, cells.about[slot].bin + 1)
    in_bin, square, outwards = np.zeros(bins, np.float32), traits[4], traits[7]
    for n, slot in enumerate(slots):
        in_bin[cells.about[slot].bin] += group.weights[n]
    for d in range(len(fit.place) - 1):
        cosine = np.float32(fit.place[d] / length)
        for n, step in enumerate(fit.steps[d]):
            square[n], outwards[n] = square[n] + step * step, outwards[n] + step * cosine
    for n, slot in enumerate(slots):
        weight, wavenumber = group.weights[n], group.wavenumbers[n]
        traits[0, n], traits[1, n], traits[2, n] = in_bin[cells.about[slot].bin], weight, wavenumber
        traits[3, n] = np.float32(1 + PURE) - group.emphasis[n] / (weight * wavenumber * wavenumber)
        traits[5, n] = max(square[n] - outwards[n] * outwards[n], np.float32(0)) + PURE * PURE
        traits[6, n] = np.float32(cells.votes[slot, place]) / np.float32(FULL_VOTE)
        traits[8, n] = shares[n]
        outwards[n] /= np.sqrt(square[n] + PURE)
        square[n] += PURE * PURE
    for j in range(6):
        for n in range(len(slots)):
            traits[j, n] = log(traits[j, n])
    return traits
