"""Which way echoes have pulled a candidate, from how its cells disagree.

An early echo adds to the direct wave at some frequencies and cancels it at others. Where it adds,
cells are many and loud, and lie between the source and the echo; so their mean is pulled. But each
cell asks for a step s of its own, and the steps vary with the cells' traits t:

    leaning = Σ w t (s − s̄) / Σ w

is a vector for each trait. The classifier weighs these, to extrapolate towards a cell with no
echo. It learns how far from simulated rooms, and makes nothing of one lone echo in the open.
"""

import numpy as np

from rtloc.jit import Integers, Reals, kernel
from rtloc.methods.elementary import log
from rtloc.wideband.appraisal import PURE, TRAIT_COUNT
from rtloc.wideband.focus import Group
from rtloc.wideband.refine import Fit
from rtloc.wideband.votes import FULL_VOTE, Cells

# The first is the cosines themselves, which echoes shrink. Nine traits are made here, and the rest
# are the appraiser's.
LEANINGS = 10 + TRAIT_COUNT
BAND_BINS = 16  # several periods of the comb that a floor's echo makes


@kernel
def lean(
    leanings: Reals, cells: Cells, slots: Integers, place: int, group: Group, fit: Fit
) -> None:
    """Add to `leanings` (3, LEANINGS), for the cells in `slots` and the grid's `place`."""
    dims, bins, total, length = len(fit.place) - 1, 0, 1e-20, 1e-20
    for n, slot in enumerate(slots):
        bins, total = max(bins, cells.about[slot].bin), total + group.emphasis[n]
    in_bin, in_band = np.zeros(bins + 1), np.zeros(bins // BAND_BINS + 1)
    for n, slot in enumerate(slots):
        in_bin[cells.about[slot].bin] += group.weights[n]
        in_band[cells.about[slot].bin // BAND_BINS] += group.weights[n]
    for d in range(dims):
        leanings[d, 0], length = fit.place[d], np.hypot(length, fit.place[d])
    traits = np.zeros(LEANINGS, np.float32)
    for n, slot in enumerate(slots):
        about, weight, square, outwards = cells.about[slot], group.weights[n], 0.0, 0.0
        for d in range(dims):
            square += fit.steps[d, n] ** 2
            outwards += fit.steps[d, n] * fit.place[d] / length
        # How crowded its frequency is; its weight, frequency and impurity; how far out it lies.
        traits[1], traits[2] = in_bin[about.bin], in_band[about.bin // BAND_BINS]
        traits[3], traits[4] = weight, about.wavenumber
        traits[5] = 1 + PURE - group.emphasis[n] / (weight * about.wavenumber**2)
        traits[6], traits[7] = square + PURE**2, square - outwards**2 + PURE**2
        for j in range(1, 8):
            traits[j] = log(traits[j])
        traits[8] = cells.votes[slot, place] / FULL_VOTE
        traits[9] = outwards / np.sqrt(square + PURE)
        for j in range(TRAIT_COUNT):
            traits[10 + j] = cells.traits[slot, j]
        for d in range(dims):
            pull = np.float32(group.emphasis[n] * fit.steps[d, n] / total)
            for j in range(LEANINGS):
                leanings[d, j] += pull * traits[j]
