"""One source's record: where it is, how sure it is, and of what kind."""

import math
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from rtloc.fix import LIKELY, Fix, log_odds
from rtloc.messages import Kind
from rtloc.track.tuning import ACTIVE_S, FRESH
from rtloc.wideband.background import PERIOD
from rtloc.wideband.tuning import FRAME_S, LASTING_FRAMES, MEMORY_FRAMES, MEMORY_S

GAPS = 7.0  # if evidence comes at random, a wait of so many usual gaps has a chance of 0.1%
RECENT_S = 2 * ACTIVE_S  # since its latest onset, within which a syllable may still be going on
RENEWED = PERIOD / MEMORY_FRAMES  # the share of the background that is new at each look
ECHO_S = LASTING_FRAMES * FRAME_S / 2  # the most that one impulse lasts, with its distinct echoes


@dataclass(eq=False)
class Track:
    """Its state is on the array's axes as they lay at `heading_deg`.

    It is `proven` by one fix, or by a run of likely ones: `credit` is Page's cumulative sum of
    their log odds, less their `suspicion`.
    """

    number: int  # every track has one, from 1 up
    state: np.ndarray
    last: Fix  # the latest that gave its level and band,
    last_s: float  # and when
    scale_bias: float
    onset_s: float
    heard_s: float  # when its latest evidence arrived, which is the time of its state
    heading_deg: float
    seen_s: float = 0.0  # when it last had a fix
    due_s: float = 0.0  # when its next one is due
    sounded_s: float = -math.inf  # when its evidence last ended
    gap_s: float = 0.0  # the usual time between its onsets, as a moment at random meets them
    active_s: float = 0.0  # until when it counts as sounding
    sure_db: float = -math.inf  # of its last sure fix in the background: it fades out in doubt
    masked_s: float = 0.0  # for how long, since its last fix, it could not have been heard
    behind: bool = False  # whether a turn has taken it to the side that the array does not face
    credit: float = 0.0
    proven: bool = False
    kind: Kind | None = None
    id: int | None = None  # given when it is first reported
    _loudest_db: dict[int, float] = field(default_factory=dict)  # to each detector
    _kinds: defaultdict[Kind, float] = field(default_factory=lambda: defaultdict(float))

    @property
    def heard_for_s(self) -> float:
        return max(self.heard_s - self.onset_s, 0.0)

    @property
    def maskable(self) -> bool:
        """Whether any fix was, that was likely and would prove it."""
        return self.sure_db > -math.inf

    def is_held(self, now_s: float, hold_s: float) -> bool:
        """Whether its silence may still be a pause. A faint talker is heard only now and then."""
        if now_s <= self.due_s:
            return True
        hold_s = min(max(hold_s, GAPS * self.gap_s), 2 * hold_s)
        return now_s - self.sounded_s - self.masked_s <= hold_s

    def suits(self, fix: Fix) -> bool:
        """Whether it may take `fix`, wherever that is.

        A fan's echoes are always there, as doubtful peaks of the background. They must not keep a
        talker's track alive, nor lend a word their kind, their onset and their credit.
        """
        if self.last.maskable and fix.kind != "steady" and not self.proven:
            return False
        verdicts = fix.margin >= 0, fix.probability > LIKELY  # a tone may have the first alone
        is_trusted = self.maskable and (self.credit > 0 or not fix.suspicion)
        is_known = self.kind == "steady" and (is_trusted or any(verdicts))
        return is_known or all(verdicts) or not fix.maskable

    def trusts(self, fix: Fix) -> bool:
        """Whether `fix` may move it. A still machine's onsets are its swells, and its echoes'."""
        is_swell = self.proven and self.maskable and not fix.maskable
        return fix.margin >= 0 if is_swell else fix.is_likely

    def precedes(self, fix: Fix, now_s: float, time_scale: float) -> bool:
        """The precedence effect: an impulse of under half its power, as it begins, is its echo."""
        loudest_db = self._loudest_db.get(fix.detector, -math.inf)
        is_weaker = fix.kind == "impulse" and fix.level_db < loudest_db - 3
        after_s = now_s - fix.age_s - self.onset_s
        return self.proven and is_weaker and abs(after_s) < ECHO_S * time_scale

    def later_s(self, fix: Fix, now_s: float, time_scale: float) -> float:
        """How far a fix's evidence goes beyond what it has had. Two looks may share a word.

        After a pause, a few votes more are chance or the next talker's, and an impulse is over
        unless another is proven.
        """
        if fix.last_age_s is None:
            return math.inf
        later_s = max(now_s - fix.last_age_s - self.sounded_s, 0.0)
        is_brief = self.kind == "impulse"  # else it may have gone on between two looks
        has_paused = fix.next_s * (not is_brief) + RECENT_S * time_scale < later_s < math.inf
        is_sure = fix.margin >= 0 if is_brief else fix.is_likely or fix.maskable
        return 0.0 if has_paused and not (is_sure and fix.fresh >= FRESH) else later_s

    def weigh(self, fix: Fix, now_s: float, time_scale: float) -> None:
        """Take in all that `fix` says, but for its place."""
        sounded_s = now_s - (fix.age_s if fix.last_age_s is None else fix.last_age_s)
        if not (later_s := self.later_s(fix, now_s, time_scale)):
            sounded_s = min(sounded_s, self.sounded_s)
        # In windows. Even a fresh one shares a room with the last, and the background far more.
        new = min(fix.fresh, RENEWED if fix.maskable else 0.5) * (later_s > 0)
        self.proven |= fix.fresh > 0 and fix.margin + self.credit >= 0
        self.credit = max(self.credit + new * (log_odds(fix.probability) - fix.suspicion), 0.0)
        if fix.kind:
            # A later look at old evidence shows what followed it.
            vote = max(new, fix.next_s / time_scale, 0.1)
            for kind in self._kinds:
                self._kinds[kind] *= 1 - vote / MEMORY_S
            self._kinds[fix.kind] += vote
            self.kind = max(self._kinds, key=self._kinds.__getitem__)
        loudest_db = self._loudest_db.get(fix.detector, -math.inf)
        self._loudest_db[fix.detector] = max(loudest_db, fix.level_db)
        # Onsets hold only the peaks of a steady sound, and so understate it.
        other = fix.detector != self.last.detector and now_s < self.last_s + 2 * self.last.next_s
        understated = other and self.kind == "steady" and fix.level_db < self.last.level_db
        if math.isfinite(fix.level_db) and not understated:
            self.last, self.last_s = fix, now_s
        if fix.last_age_s is None:  # it may be sounding still
            due_s = now_s + fix.next_s
            active_s = due_s + max(ACTIVE_S * time_scale, fix.age_s)
        else:
            due_s = active_s = sounded_s + fix.next_s + RECENT_S * time_scale
        if fix.kind == "varying" and math.isfinite(later_s):
            gap_s = max(later_s - fix.next_s, 0.0)  # it may have sounded between the looks
            self.gap_s += (gap_s - self.gap_s) * min(later_s / (MEMORY_S * time_scale), 1.0)
        self.sounded_s = max(self.sounded_s, sounded_s)
        self.due_s, self.active_s = max(self.due_s, due_s), max(self.active_s, active_s)
        credit = 0.0 if self.maskable else self.credit
        if fix.maskable and fix.probability > LIKELY and fix.margin + credit >= 0:
            self.sure_db = fix.level_db
        self.seen_s, self.masked_s = now_s, 0.0

    def absorb(self, twin: "Track") -> None:
        """Take over all that a younger track of the same source has earned, but for its place."""
        self.seen_s, self.due_s = max(self.seen_s, twin.seen_s), max(self.due_s, twin.due_s)
        self.sounded_s = max(self.sounded_s, twin.sounded_s)
        self.active_s = max(self.active_s, twin.active_s)
        if twin.proven and not self.proven:  # its sound goes on under this number
            self.number = twin.number
        self.id = self.id or twin.id
        self.proven |= twin.proven
        self.sure_db = max(self.sure_db, twin.sure_db)
