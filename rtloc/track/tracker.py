"""Sources that keep their ids: matching fixes to tracks, and starting and ending tracks."""

from dataclasses import dataclass
from itertools import count

import numpy as np

from rtloc.array.array import Array
from rtloc.count.mirrors import same_bearing
from rtloc.jit import Reals, kernel
from rtloc.locator.fix import Fix
from rtloc.messages import Source
from rtloc.track.motion import blend, correct, predict, start
from rtloc.track.report import describe

LEEWAY = 0.04  # in cosines (2.3°): how far a source may be from its track beyond the known errors
VAGUEST = 0.08  # in cosines
RANGE_LEEWAY = 0.06  # as a share
GATE = 11.0  # the greatest `mismatch` of a fix and its own track
CROWDED = 0.2  # the worth of evidence for a second source on a known one's bearing
PROBATION_S = 0.25  # how long an unproven track waits for more evidence
ACTIVE_S = 0.25  # a source heard this lately is not yet in a pause
TRAIL_S = 0.04  # fixes further apart in age than this were not heard together
MEMORY_S = 0.5  # of a track's level and systematic error


@dataclass(eq=False)
class Track:
    state: Reals
    bias: Reals
    level_db: float
    seen_s: float  # when it last had a fix
    heard_s: float  # when the evidence for that fix arrived
    certainty: float
    id: int | None = None  # given when it is first reported


class Tracker:
    def __init__(self) -> None:
        self._tracks: list[Track] = []
        self._ids = count(1)
        self._time_s = 0.0

    def clear(self) -> None:
        """End every track. Their ids are not used again."""
        self._tracks = []

    def update(
        self, array: Array, time_s: float, fixes: list[Fix], hold_s: float, most: int | None
    ) -> list[Source]:
        """The sources at `time_s`, by id: no more than `most`, if that is given."""
        step_s, self._time_s = time_s - self._time_s, time_s
        if not fixes and not self._tracks:
            return []
        self._tracks = [t for t in self._tracks if self._lives(t, time_s - step_s / 2, hold_s)]
        for track in self._tracks:
            predict(track.state, step_s)
        owners = self._match(fixes)
        for index, fix in enumerate(fixes):
            if self._is_crowded(array, fix, owners.get(index)):
                fix = fix._replace(certainty=CROWDED * fix.certainty)
            if index in owners:
                self._correct(owners[index], fix, step_s)
            elif fix.certainty > 0 and not self._is_trail(fix, fixes, owners):
                state, heard_s = start(fix.place, fix.std), time_s - fix.age_s
                self._tracks.append(
                    Track(state, fix.bias.copy(), fix.level_db, time_s, heard_s, fix.certainty)
                )
        return self._report(array, hold_s, most)

    def _lives(self, track: Track, time_s: float, hold_s: float) -> bool:
        if track.certainty < 1:
            return time_s - track.seen_s <= PROBATION_S
        return time_s - track.seen_s < 1.01 * (self._time_s - time_s) or (
            time_s - track.heard_s <= hold_s
        )

    def _match(self, fixes: list[Fix]) -> dict[int, Track]:
        """Each fix's track: closest pairs first, and proven tracks before the others."""
        pairs = sorted(
            (track.certainty < 1, cost, f, t)
            for t, track in enumerate(self._tracks)
            for f, fix in enumerate(fixes)
            if (cost := mismatch(track.state, fix.place, fix.std, fix.bias, fix.age_s)) < GATE
        )
        owners: dict[int, Track] = {}
        for _, _, f, t in pairs:
            if f not in owners and self._tracks[t] not in owners.values():
                owners[f] = self._tracks[t]
        return owners

    def _is_crowded(self, array: Array, fix: Fix, owner: Track | None) -> bool:
        """Whether `fix` argues for a new source where a known one's errors and echoes fall."""
        if not 0 < fix.certainty < 1 or (owner and owner.certainty >= 1):
            return False
        return any(
            same_bearing(array.geometry.axes, blend(t.state, t.bias, 0.0)[0], fix.place)
            for t in self._tracks
            if t.certainty >= 1
        )

    @staticmethod
    def _is_trail(fix: Fix, fixes: list[Fix], owners: dict[int, Track]) -> bool:
        """Whether `fix` is a known source at another moment: a walker smears over a window."""
        return any(
            abs(fixes[f].age_s - fix.age_s) > TRAIL_S
            and mismatch(track.state, fix.place, fix.std, fix.bias, fix.age_s) < GATE
            for f, track in owners.items()
        )

    def _correct(self, track: Track, fix: Fix, step_s: float) -> None:
        if fix.fresh > 0:
            correct(track.state, fix.place, fix.std, fix.age_s, fix.fresh)
        gain = min(step_s / MEMORY_S, 1.0)
        track.bias += gain * (fix.bias - track.bias)
        track.level_db = fix.level_db
        track.seen_s, track.heard_s = self._time_s, max(track.heard_s, self._time_s - fix.age_s)
        track.certainty += fix.certainty

    def _report(self, array: Array, hold_s: float, most: int | None) -> list[Source]:
        now_s = self._time_s
        proven = [
            track
            for track in self._tracks
            if track.certainty >= 1 and (track.seen_s == now_s or now_s - track.heard_s <= hold_s)
        ]
        if most is not None:
            proven = sorted(proven, key=lambda track: -track.seen_s)[:most]
        sources = []
        for track in proven:
            place, std = blend(track.state, track.bias, 0.0)
            active = now_s - track.seen_s < ACTIVE_S
            if source := describe(array, place, std, track.level_db, 0, active):
                source.id = track.id = track.id or next(self._ids)
                sources.append(source)
        return sorted(sources, key=lambda source: source.id)


@kernel
def mismatch(state: Reals, place: Reals, std: Reals, bias: Reals, age_s: float) -> float:
    """The squared Mahalanobis distance from a track to a fix, with leeway for heavy tails.

    However vague a track has become, it may not reach out for another's source.
    """
    expected, spread = blend(state, bias, age_s)
    total = 0.0
    for d in range(len(place) - 1):
        variance = min(spread[d] ** 2 + std[d] ** 2, VAGUEST**2) + LEEWAY**2
        total += (place[d] - expected[d]) ** 2 / variance
    variance = spread[-1] ** 2 + std[-1] ** 2 + (RANGE_LEEWAY * expected[-1]) ** 2
    return total + (place[-1] - expected[-1]) ** 2 / variance


def warm_up(array: Array) -> None:
    """Compile every kernel of tracking, so that the first source does not stall the stream."""
    ones = np.ones(array.geometry.dims + 1)
    same_bearing(array.geometry.axes, ones, ones)
    tracker = Tracker()
    for time_s in (1.0, 2.0):
        tracker.update(array, time_s, [Fix(0.1 * ones, ones, ones, 0.0)], 2.0, None)
