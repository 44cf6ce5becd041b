"""Counting wideband sources from the strengths of the vote peaks."""

import numpy as np

from rtloc.jit import Reals
from rtloc.messages import Counter
from rtloc.methods import counters
from rtloc.models.store import Model, obtain
from rtloc.wideband.count.peaks import CHANCE, ECHO, PEAKS, SPREAD, STRENGTH

# Presence, in standard deviations of the votes that noise would cast.
PRESENT = 2.0  # enough to go on following a source
PLAUSIBLE, PROVEN = 3.0, 10.0  # to start one: slowly, and at once
MARGIN = 0.2  # how far chance may have been underestimated
ECHOING = (0.2, 0.7)  # correlations with a stronger peak: innocent, and surely its echo

AREG_FLOOR = 0.003  # of the largest root strength
RECIPE = 1  # of the votes and of T-GANE's scenes; raise it when either changes


class StrengthCounter:
    """`auto` is T-GANE. Every method comes after the presence test."""

    def __init__(self, method: Counter, sources: int | None, elements: int) -> None:
        self.method = "tgane" if method == "auto" else method
        self._sources, self._most = sources, elements - 1
        self._threshold = threshold() if self.method == "tgane" else 0.0
        self._by_rule(np.ones((1, 5)))

    def count(self, peaks: Reals) -> int:
        """How many of the leading rows of `peaks` are sources."""
        count = self._sources or min(self._by_rule(peaks), self._most)
        for k, peak in enumerate(peaks[:count].tolist()):
            if significance(peak) < PRESENT:
                return k
        return min(count, len(peaks))

    def _by_rule(self, peaks: Reals) -> int:
        spectrum = rising(peaks)
        if self.method == "areg":
            return counters.areg(np.sqrt(spectrum), AREG_FLOOR * spectrum[-1] ** 0.5)
        if self.method in ("aic", "mdl"):  # they expect a noise level, and a number of snapshots
            return counters.by_name(self.method, spectrum + peaks[0, SPREAD], spectrum.sum(), 0.0)
        return counters.by_name(self.method, spectrum, 0.0, self._threshold)


def rising(peaks: Reals) -> Reals:
    """All PEAKS strengths, in the order that the counters take."""
    spectrum = np.zeros(PEAKS)
    spectrum[PEAKS - len(peaks) :] = peaks[::-1, STRENGTH]
    return spectrum


def significance(peak: list[float]) -> float:
    """The peak's strength in standard deviations of chance."""
    return (peak[STRENGTH] - MARGIN * peak[CHANCE]) / peak[SPREAD]


def certainty(peak: list[float], share: float) -> float:
    """How far this `share` of a peak goes towards proving a new source, from 0 to 1."""
    excess = share * (peak[STRENGTH] + peak[CHANCE]) - (1 + MARGIN) * peak[CHANCE]
    score = excess / peak[SPREAD] * (1 - _ramp(peak[ECHO], *ECHOING))
    return _ramp(score, PLAUSIBLE, PROVEN)


def _ramp(value: float, low: float, high: float) -> float:
    return min(max((value - low) / (high - low), 0.0), 1.0)


def threshold() -> float:
    """T-GANE's threshold. Strengths are alike on every array, so one serves them all."""

    def train() -> Model:
        from rtloc.train.strengths import train_strength_threshold

        return {"threshold": np.array(train_strength_threshold().threshold)}

    return float(obtain("strengths", {"recipe": RECIPE}, train)["threshold"])
