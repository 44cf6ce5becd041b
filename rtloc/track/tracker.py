"""Sources that keep their ids: matching fixes to tracks, and starting and ending tracks."""

from dataclasses import dataclass
from itertools import combinations, count

import numpy as np

from rtloc.array.array import Array
from rtloc.array.geometry import same_bearing
from rtloc.fix import Fix
from rtloc.jit import Reals
from rtloc.messages import Source
from rtloc.track.motion import blend, coincide, corrected, lower_mean, mismatch, start
from rtloc.track.report import describe

GATE = 13.0  # the greatest `mismatch` of a fix and its own track,
FAINT_GATE = 9.0  # and of a fix that could prove nothing
FAINT_SAY = 0.2  # of such a fix in whether a source moves
SECOND_BEST = 6.0  # a fix never goes to a track that it matches this much worse than another
# The worth of evidence for a second source on a known one's bearing, where errors and echoes fall.
CROWDED, AT_ANOTHER_RANGE = 0.2, 0.5
DOUBT_PER_S = 0.3  # what an unproven track's certainty loses, so that chance never adds up
PROBATION_S = 0.25
# Talkers speak again where they spoke before, so a place is remembered and needs less proof.
FAMILIAR, REMEMBERED_S = 0.8, 3.0
ACTIVE_S = 0.25  # a source with a fix this lately is not in a pause
TOGETHER_S = 0.04  # evidence that is further apart in time than this was not heard together
RENEWAL_S = 0.4  # and at this, it has nothing in common
MEMORY_S = 0.5  # of a track's steady error


@dataclass(eq=False)
class Track:
    state: Reals
    bias: Reals
    level_db: float
    seen_s: float  # when it last had a fix
    heard_s: float  # when its latest evidence arrived, which is the time of its state
    certainty: float  # it is proven from 1 up
    patience_s: float = PROBATION_S  # how long it waits for a fix while it is unproven
    id: int | None = None  # given when it is first reported
    last: Fix | None = None


class Tracker:
    """With `by_frequency`, sources whose bands do not overlap are never the same source."""

    def __init__(self, by_frequency: bool = False) -> None:
        self._by_frequency = by_frequency
        self._tracks: list[Track] = []
        self._ids = count(1)
        self._now_s = 0.0

    def clear(self) -> None:
        """End every track. Their ids are not used again."""
        self._tracks = []

    def update(
        self, array: Array, time_s: float, fixes: list[Fix], hold_s: float, most: int | None
    ) -> list[Source]:
        """The sources at `time_s`, by id: no more than `most`, if that is given."""
        before_s, self._now_s = self._now_s, time_s
        if not fixes and not self._tracks:
            return []
        self._age(before_s, hold_s)
        owners = self._match(fixes)
        for index, fix in enumerate(fixes):
            owner, certainty = owners.get(index), fix.probability
            if 0 < certainty < 1 and not (owner and owner.certainty >= 1):
                certainty *= self._credit(array, fix, fixes, owners)
            if owner:
                self._correct(owner, fix, certainty, time_s - before_s)
            elif certainty > 0:
                state, heard_s = start(fix.place, fix.std), time_s - fix.age_s
                self._tracks.append(
                    Track(state, fix.bias, fix.level_db, time_s, heard_s, certainty, last=fix)
                )
        self._merge_twins()
        return self._report(array, hold_s, most)

    def places(self) -> list[tuple[int, Reals, float]]:
        """The id and place of each track that has been reported, and how long it is silent."""
        silences = [(track, self._now_s - track.heard_s) for track in self._tracks]
        return [(t.id, blend(t.state, s, t.bias)[0], s) for t, s in silences if t.id]

    def _age(self, before_s: float, hold_s: float) -> None:
        """End the tracks that have been silent too long, as of the last update."""
        for track in self._tracks:
            if track.certainty >= 1 and track.seen_s < before_s > track.heard_s + hold_s:
                track.id, track.certainty, track.patience_s = None, FAMILIAR, REMEMBERED_S
        self._tracks = [
            t for t in self._tracks if t.certainty >= 1 or before_s - t.seen_s <= t.patience_s
        ]

    def _mismatch(self, track: Track, fix: Fix) -> float:
        if self._other_band(track.last, fix):
            return np.inf
        after_s = self._now_s - fix.age_s - track.heard_s
        return mismatch(track.state, after_s, fix.place, fix.std, fix.bias)

    def _other_band(self, first: Fix | None, second: Fix | None) -> bool:
        if not (self._by_frequency and first and second and first.centre_hz and second.centre_hz):
            return False
        reach_hz = ((first.bandwidth_hz or 0) + (second.bandwidth_hz or 0)) / 2
        return abs(first.centre_hz - second.centre_hz) > reach_hz

    def _match(self, fixes: list[Fix]) -> dict[int, Track]:
        """Each fix's track: closest pairs first, and proven tracks before the others."""
        pairs = [
            (track.certainty < 1, cost, f, t)
            for t, track in enumerate(self._tracks)
            for f, fix in enumerate(fixes)
            if (cost := self._mismatch(track, fix)) < (GATE if fix.probability else FAINT_GATE)
        ]
        owners: dict[int, Track] = {}
        best: dict[int, float] = {}
        for _, cost, f, t in sorted(pairs):
            free = f not in owners and self._tracks[t] not in owners.values()
            if cost < best.setdefault(f, cost) + SECOND_BEST and free:
                owners[f] = self._tracks[t]
        return owners

    def _credit(self, array: Array, fix: Fix, fixes: list[Fix], owners: dict[int, Track]) -> float:
        """What a fix's evidence for a new source is worth, given the sources that are known."""
        for f, track in owners.items():  # a walker smears over a window, and leaves a trail
            at_another_time = abs(fixes[f].age_s - fix.age_s) > TOGETHER_S
            if track.certainty >= 1 and at_another_time and self._mismatch(track, fix) < GATE:
                return 0.0
        credit = 1.0
        for track in self._tracks:
            place, std = blend(track.state, 0.0, track.bias)
            if track.certainty >= 1 and same_bearing(array.geometry.axes, place, fix.place):
                distinct = abs(place[-1] - fix.place[-1]) > 3 * (std[-1] + fix.bias[-1])
                credit = min(credit, AT_ANOTHER_RANGE if distinct else CROWDED)
        return credit

    def _merge_twins(self) -> None:
        """Of two tracks that take turns on one source, keep the elder, with the later state."""
        for elder, younger in combinations(self._tracks, 2):
            if self._other_band(elder.last, younger.last):
                continue
            after_s = younger.heard_s - elder.heard_s
            if abs(after_s) > TOGETHER_S and coincide(
                elder.state, younger.state, after_s, elder.bias
            ):
                if after_s > 0:
                    elder.state, elder.heard_s = younger.state, younger.heard_s
                elder.seen_s = max(elder.seen_s, younger.seen_s)
                elder.certainty = max(elder.certainty, younger.certainty)
                elder.id = elder.id or younger.id
                self._tracks.remove(younger)
                return

    def _correct(self, track: Track, fix: Fix, certainty: float, step_s: float) -> None:
        after_s = self._now_s - fix.age_s - track.heard_s
        fresh = min(max(fix.fresh, after_s / RENEWAL_S), 1.0)
        if fresh > 0 and after_s > -TOGETHER_S:
            after_s, say = max(after_s, 0.0), 1.0 if fix.probability else FAINT_SAY
            track.state = corrected(track.state, after_s, fix.place, fix.std, fresh, say)
            track.heard_s += after_s
            track.bias = lower_mean(track.bias, fix.bias, min(step_s / MEMORY_S, 1.0))
        track.level_db, track.seen_s, track.last = fix.level_db, self._now_s, fix
        if track.certainty < 1:
            track.certainty = max(track.certainty - DOUBT_PER_S * min(step_s, 1.0), 0) + certainty

    def _report(self, array: Array, hold_s: float, most: int | None) -> list[Source]:
        now_s = self._now_s
        proven = [
            track
            for track in self._tracks
            if track.certainty >= 1 and (track.seen_s == now_s or now_s - track.heard_s <= hold_s)
        ]
        if most is not None:
            proven = sorted(proven, key=lambda track: -track.seen_s)[:most]
        sources = []
        for track in proven:
            place, std = blend(track.state, now_s - track.heard_s, track.bias)
            active = now_s - track.seen_s < ACTIVE_S
            if source := describe(array, place, std, track.level_db, 0, active):
                source.id = track.id = track.id or next(self._ids)
                if last := track.last:
                    source.kind, source.centre_hz = last.kind, last.centre_hz
                    source.bandwidth_hz = last.bandwidth_hz
                sources.append(source)
        return sorted(sources, key=lambda source: source.id)


def warm_up(array: Array) -> None:
    """Compile every kernel of tracking, so that the first source does not stall the stream."""
    ones = np.ones(array.geometry.dims + 1)
    same_bearing(array.geometry.axes, ones, ones)
    coincide(start(ones, ones), start(ones, ones), 1.0, ones)
    tracker = Tracker()
    for time_s in (1.0, 2.0):
        tracker.update(array, time_s, [Fix(0.1 * ones, ones, ones, 0.0)], 2.0, None)
