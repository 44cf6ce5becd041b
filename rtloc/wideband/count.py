"""Counting by one of the papers' rules, on the strengths of the onsets' peaks.

The default count is the classifier's: a source for each candidate that it proves. A named rule
limits that to the peaks above its gap. The strengths play the part of eigenvalues, but are not.
"""

import numpy as np

from rtloc.jit import Reals
from rtloc.methods import counters
from rtloc.wideband.tuning import MOST_PEAKS


def rising(strengths: Reals) -> Reals:
    """MOST_PEAKS strengths, in the order that the counters take."""
    return np.sort(np.pad(strengths, (0, MOST_PEAKS - len(strengths))))


def above_gap(method: str, strengths: Reals, tgane_threshold: float) -> int:
    """How many of the peaks are sources."""
    spectrum = rising(strengths)
    if method == "areg":  # chance leaves peaks of about one cell, and the roots even out talkers
        return counters.areg(np.sqrt(spectrum), 1.0)
    if method in ("aic", "mdl"):  # they expect a noise level, and a number of snapshots
        return counters.by_name(method, spectrum + 1, spectrum.sum(), 0.0)
    return counters.by_name(method, spectrum, 0.0, tgane_threshold)
