"""One source's record: where it is, how sure it is, and of what kind."""

import math
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from rtloc.fix import LIKELY, Fix, log_odds
from rtloc.jit import Reals
from rtloc.messages import Kind

SURE = 3.0  # in log odds: 95%
KIND_MEMORY = 2.0  # in windows of evidence: the last word of a sentence is no impulse
ACTIVE_S = 0.2  # a source whose fresh evidence is this late is in a pause
ECHOES = 0.25  # of the usual fresh evidence: less may be only the room, after a source has stopped
LEVEL_S = 1.0  # two rounds of the steady detector


@dataclass(eq=False)
class Track:
    """Its state is on the array's axes as they lay at `heading_deg`.

    It is `proven` by one fix, or by a run of likely ones: `credit` is Page's cumulative sum of
    their log odds.
    """

    number: int  # every track has one, from 1 up
    state: np.ndarray
    last: Fix  # the latest that gave its level and band,
    last_s: float  # and when
    bias: Reals
    scale_bias: float
    onset_s: float
    heard_s: float  # when its latest evidence arrived, which is the time of its state
    heading_deg: float
    seen_s: float = 0.0  # when it last had a fix
    due_s: float = 0.0  # when its next one is due
    fresh_s: float = 0.0  # when it last had one with fresh evidence
    active_s: float = 0.0  # until when it counts as sounding
    window_s: float = math.inf  # the shortest of its fixes'
    maskable: bool = False  # whether any fix was, that was likely and would prove it
    masked_s: float = 0.0  # for how long, since its last fix, it could not have been heard
    behind: bool = False  # whether a turn has taken it to the side that the array does not face
    credit: float = 0.0
    proven: bool = False
    kind: Kind | None = None
    id: int | None = None  # given when it is first reported
    _kinds: defaultdict[Kind, float] = field(default_factory=lambda: defaultdict(float))

    def is_held(self, now_s: float, hold_s: float) -> bool:
        """Whether its silence may still be a pause. One that is barely proven has half as long."""
        trust = min((1 + self.credit / SURE) / 2, 1.0)
        silent_s = now_s - min(self.heard_s, self.fresh_s) - self.masked_s
        return now_s <= self.due_s or silent_s <= trust * hold_s

    def weigh(self, fix: Fix, now_s: float, time_scale: float) -> None:
        """Take in all that `fix` says, but for its place."""
        new = min(fix.fresh, 0.5)  # in windows; even a fresh one shares a room with the last
        self.proven |= new > 0 and fix.margin + self.credit >= 0
        self.credit = min(max(self.credit + new * log_odds(fix.probability), 0.0), 2 * SURE)
        if fix.kind:
            vote = max(new, 0.1)  # a later look at old evidence shows what followed it
            for kind in self._kinds:
                self._kinds[kind] *= 1 - vote / KIND_MEMORY
            self._kinds[fix.kind] += vote
            self.kind = max(self._kinds, key=self._kinds.__getitem__)
        # Onsets hold only the peaks of a steady sound, and so understate it.
        other = fix.detector != self.last.detector and now_s < self.last_s + LEVEL_S
        understated = other and self.kind == "steady" and fix.level_db < self.last.level_db
        if math.isfinite(fix.level_db) and not understated:
            self.last, self.last_s = fix, now_s
        usual = min((now_s - self.seen_s) / (2 * fix.age_s + 1e-9), 1.0)  # for an even sound
        if fix.fresh > ECHOES * usual or not self.fresh_s:
            self.fresh_s, late_s = now_s, max(ACTIVE_S * time_scale, fix.age_s)
            self.active_s = max(self.active_s, now_s + fix.next_s + late_s)
        self.window_s = min(self.window_s, fix.window_s)
        self.maskable |= fix.maskable and fix.probability > LIKELY and fix.margin + self.credit >= 0
        self.seen_s, self.due_s, self.masked_s = now_s, max(self.due_s, now_s + fix.next_s), 0.0

    def absorb(self, twin: "Track") -> None:
        """Take over all that a younger track of the same source has earned, but for its place."""
        self.seen_s, self.due_s = max(self.seen_s, twin.seen_s), max(self.due_s, twin.due_s)
        self.fresh_s = max(self.fresh_s, twin.fresh_s)
        self.active_s = max(self.active_s, twin.active_s)
        if twin.proven and not self.proven:  # its sound goes on under this number
            self.number = twin.number
        self.id = self.id or twin.id
        self.proven |= twin.proven
        self.maskable |= twin.maskable
