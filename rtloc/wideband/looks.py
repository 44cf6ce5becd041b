"""The detectors' looks at a stream, in order and at their pace. Training takes the same ones."""

import math
from collections.abc import Callable

import numpy as np

from rtloc.fix import Fix
from rtloc.jit import Reals
from rtloc.wideband.detectors import Detection, Detectors
from rtloc.wideband.fixes import Verdict
from rtloc.wideband.pacing import Pacing
from rtloc.wideband.refine import Method


class Looks:
    """Each look goes to `judge`, whose doubts bring the next one sooner."""

    def __init__(self, detectors: Detectors, judge: Callable[[Detection], Verdict]) -> None:
        self.pacing, self._detectors, self._judge = Pacing(), detectors, judge
        self.floor = 0.0  # the background's level
        self._late: list[Fix] = []  # found since the last update
        self._estimated = 0  # the last of the background's estimates that was considered

    def update(self, samples: Reals, duration_s: float, method: Method) -> list[Fix]:
        """The fixes up to the end of `samples`, which last for `duration_s`."""
        self.catch_up(method)
        detectors, pacing = self._detectors, self.pacing
        fixes, self._late = [fix.after(duration_s) for fix in self._late], []
        for detection in detectors.push(samples, method):
            fixes += self._judge(detection).fixes
        if pacing.wants_window(detectors.frames, can_wait=True):
            fixes += self._onsets(method, is_glance=False)
        elif pacing.wants_glance(detectors.frames, detectors.latest.novelty, detectors.usual):
            fixes += self._onsets(method, is_glance=True)
        return fixes

    def catch_up(self, method: Method) -> None:
        """Take the slow looks, whose fixes can wait for the next update."""
        detectors = self._detectors
        if detectors.estimated > self._estimated:
            # A geometric mean, since a talker fills only some of the bins.
            self._estimated, logs = detectors.estimated, np.log(detectors.background.power)
            self.floor = math.exp(logs.sum() / len(logs))
            if self.pacing.wants_steady(self.floor) and (found := detectors.steady(method)):
                self._late += self._judge(found).fixes
        if self.pacing.wants_window(detectors.frames, can_wait=False):
            self._late += self._onsets(method, is_glance=False)

    def _onsets(self, method: Method, is_glance: bool) -> list[Fix]:
        found = self._detectors.onsets(method, is_glance)
        fixes, unproven, _ = self._judge(found)
        self.pacing.looked(is_glance, is_clear=not unproven)
        if not is_glance:
            self._detectors.know(found, unproven)
        return fixes
