"""Sources that keep their ids: matching fixes to tracks, and starting and ending tracks."""

import math
from itertools import combinations, count, groupby
from operator import attrgetter

import numpy as np

from rtloc.array.array import Array
from rtloc.array.geometry import same_bearing
from rtloc.fix import LIKELY, Fix
from rtloc.jit import Reals
from rtloc.messages import Source
from rtloc.track.bands import are_apart
from rtloc.track.motion import blend, coincide, corrected, is_moving, mismatch, start
from rtloc.track.report import as_source, is_ignored, measure_track, range_limits_m
from rtloc.track.track import RECENT_S, RENEWED, Track
from rtloc.track.tuning import MASKED_HOLDS, WIDEST_GATE
from rtloc.track.turning import Headings, facing_axes, turned
from rtloc.wideband.tuning import FRAME_S, HOLD_S, MOVING

GATE = 13.8  # the greatest `mismatch` of a fix and its track: χ² with 2 degrees of freedom at 0.999


class Tracker:
    """With `by_frequency`, sources whose bands do not overlap are never the same source.

    The times above are for speech. `time_scale` stretches them for slower waves. After an update,
    `pace` is how fast the fastest source's direction changes, in cosines a stretched second.
    """

    def __init__(self, by_frequency: bool = False) -> None:
        self.headings = Headings()
        self.time_scale, self.pace, self._steady_pace = 1.0, 0.0, 0.0
        self._by_frequency = by_frequency
        self.tracks: list[Track] = []
        self._numbers, self._ids = count(1), count(1)
        self._now_s = 0.0

    def clear(self) -> None:
        """End every track. Their ids are not used again."""
        self.tracks = []

    def update(
        self,
        array: Array,
        time_s: float,
        fixes: list[Fix],
        hold_s: float,
        most: int | None,
        masking_db: float = -math.inf,
    ) -> list[Source]:
        """The sources at `time_s`, by id: no more than `most`, if that is given.

        A steady source below `masking_db` may well go unheard, so its hold waits.
        """
        before_s, self._now_s, self._array, self.pace = self._now_s, time_s, array, 0.0
        if not (self.tracks or fixes):
            return []
        self.tracks = [track for track in self.tracks if track.is_held(before_s, hold_s)]
        for track in self.tracks:
            if track.maskable and track.kind == "steady" and track.sure_db < masking_db:
                # One look alone may have been at another's trail, and doubtful ones at an echo.
                sureness = math.tanh(track.credit / 2)  # its probability, less its complement
                longest_s = MASKED_HOLDS * min(hold_s, track.heard_for_s) * sureness
                track.masked_s = min(track.masked_s + time_s - before_s, longest_s)
        if fixes and any(track.proven and track.maskable for track in self.tracks):
            fixes = [fix.beside_a_machine() for fix in fixes]
        for _, together in groupby(fixes, attrgetter("detector", "is_late")):
            self._take(list(together))
            self._merge_twins()
        return self._report(hold_s, most)

    @property
    def has_sources(self) -> bool:
        """Whether any track is proven, even one that is not reported."""
        return any(track.proven for track in self.tracks)

    @property
    def steady_pace(self) -> float | None:
        """The `pace` of the steady sources alone, or None if there is none."""
        return self._steady_pace if "steady" in [track.kind for track in self.tracks] else None

    def place(self, track: Track) -> Reals:
        """Where a track is now, on the array's axes as they now lie."""
        state, _ = self._facing(track, self.headings.at(self._now_s))
        return blend(state, self._coast_s(track))[0]

    def _coast_s(self, track: Track) -> float:
        """A silent source walks on no longer than it was heard, or than a pause lasts."""
        return min(min(self._now_s - track.heard_s, track.heard_for_s) / self.time_scale, HOLD_S)

    def _take(self, fixes: list[Fix]) -> None:
        """Give one detector's fixes to tracks, proven ones and closest pairs first.

        One that is likely, and new to its closest track, goes before one that is not, which may be
        a walker's trail.
        """
        pairs = sorted(
            (cost + 2 * GATE * (not track.proven), f, t)
            for t, track in enumerate(self.tracks)
            for f, fix in enumerate(fixes)
            if track.suits(fix) and (cost := self._mismatch(track, fix)) < GATE
        )
        closest = {f: self.tracks[t] for _, f, t in reversed(pairs)}
        is_news = {f: self._is_news(track, fixes[f]) for f, track in closest.items()}
        fix_of: dict[int, int] = {}
        for _, f, t in sorted(pairs, key=lambda pair: pair[0] - GATE * is_news[pair[1]]):
            if t not in fix_of and f not in fix_of.values():
                fix_of[t] = f
                self._correct(self.tracks[t], fixes[f])
        heard = {self.tracks[t]: fixes[f] for t, f in fix_of.items()}
        for f, fix in enumerate(fixes):
            likely = fix.fresh and fix.is_likely
            is_recent = fix.silent_s < RECENT_S * self.time_scale + fix.next_s
            if likely and is_recent and f not in fix_of.values() and self._is_new(fix, heard):
                heard[self._start(fix)] = fix

    def _is_news(self, track: Track, fix: Fix) -> bool:
        return fix.probability > LIKELY and self._is_later(track, fix)

    def _is_later(self, track: Track, fix: Fix) -> bool:
        return track.later_s(fix, self._now_s, self.time_scale) > 0

    def _is_new(self, fix: Fix, heard: dict[Track, Fix]) -> bool:
        """A source beside another is believed only if both are sure, and are heard together.

        Else it is the trail that a walker or a turn leaves in a window, or the other at a wrong
        range. A steady source that moves is smeared into several in the background.
        """
        if fix.maskable and (self.steady_pace or 0.0) > MOVING:
            return False
        for track in self.tracks:
            if track.precedes(fix, self._now_s, self.time_scale):
                return False
            if (track.proven or track in heard) and self._is_beside(track, fix):
                other = heard.get(track)
                if not other or min(fix.margin, other.margin) < 0:
                    return False
                if self.headings.smear(self._now_s, fix.age_s) > fix.std[0]:
                    return False
                if abs(other.age_s - fix.age_s) > max(FRAME_S * self.time_scale, fix.age_s / 5):
                    return False
        return True

    def _is_beside(self, track: Track, fix: Fix) -> bool:
        aligned = same_bearing(self._array.geometry.axes, self.place(track), fix.place)
        return not self._other_band(track.last, fix) and (
            aligned or self._mismatch(track, fix) < GATE
        )

    def _start(self, fix: Fix) -> Track:
        heard_s = self._now_s - fix.age_s
        onset_s = max(heard_s if fix.onset_age_s is None else self._now_s - fix.onset_age_s, 0.0)
        track = Track(
            number=next(self._numbers),
            state=start(fix.place, fix.std, fix.bias),
            last=fix,
            last_s=self._now_s,
            scale_bias=fix.scale_bias,
            onset_s=onset_s,
            heard_s=heard_s,
            heading_deg=self.headings.at(heard_s),
        )
        track.weigh(fix, self._now_s, self.time_scale)
        self.tracks.append(track)
        return track

    def _facing(self, track: Track, heading_deg: float) -> tuple[np.ndarray, bool]:
        if heading_deg == track.heading_deg:
            return track.state, track.behind
        return turned(
            self._array.geometry, track.state, track.behind, heading_deg - track.heading_deg
        )

    def _mismatch(self, track: Track, fix: Fix) -> float:
        if self._other_band(track.last, fix):
            return math.inf
        heard_s = self._now_s - fix.age_s
        state, _ = self._facing(track, self.headings.at(heard_s))
        after_s = (heard_s - track.heard_s) / self.time_scale
        scale = 2 * max(fix.scale_bias, track.scale_bias)
        return mismatch(state, after_s, fix.place, fix.std, fix.bias, scale)

    def _other_band(self, first: Fix, second: Fix) -> bool:
        return self._by_frequency and are_apart(first, second)

    def _correct(self, track: Track, fix: Fix) -> None:
        heard_s = self._now_s - fix.age_s
        after_s = (heard_s - track.heard_s) / self.time_scale
        heading_deg = self.headings.at(heard_s)
        state, track.behind = self._facing(track, heading_deg)
        # One that is likelier to be an echo must not lead a still source away. A moving one would
        # run on without it.
        leads = (track.trusts(fix) or is_moving(state)) and self._is_later(track, fix)
        weight = leads * fix.fresh * fix.probability + 1e-9
        smear = self.headings.smear(self._now_s, fix.age_s)
        std = np.hypot(fix.std, smear) if smear else fix.std
        if fix.maskable and track.proven and fix.bias[0] < 2 * WIDEST_GATE:
            # Its peak slips between a machine and an echo, which would be taken for a speed. A
            # tone's error is wider than any slip, and the track must take that on.
            std = np.hypot(std, np.append(fix.bias[:-1], 0))
            weight *= RENEWED if fix.margin < 0 else 1.0
        last = track.last
        if not track.proven and fix.probability > last.probability and not last.bears_out(fix):
            # It may have begun as noise, and the step from there would be taken for a speed.
            track.state = start(fix.place, std, fix.bias)
        else:
            track.state = corrected(state, after_s, fix.place, std, fix.bias, weight)
        track.heard_s, track.heading_deg = max(track.heard_s, heard_s), heading_deg
        track.scale_bias += fix.fresh / 2 * (fix.scale_bias - track.scale_bias)
        track.weigh(fix, self._now_s, self.time_scale)

    def _merge_twins(self) -> None:
        """Of two tracks that take turns on one source, keep the elder, with the later state."""
        for elder, younger in combinations(self.tracks, 2):
            after_s = (younger.heard_s - elder.heard_s) / self.time_scale
            is_other = not elder.suits(younger.last) or self._other_band(elder.last, younger.last)
            if abs(after_s) <= FRAME_S or is_other:
                continue
            state, behind = self._facing(younger, elder.heading_deg)
            if behind == elder.behind and coincide(elder.state, state, after_s):
                if after_s > 0:
                    elder.state, elder.heard_s, elder.last = state, younger.heard_s, younger.last
                elder.absorb(younger)
                self.tracks.remove(younger)
                return

    def _report(self, hold_s: float, most: int | None) -> list[Source]:
        now_s, array, self._steady_pace = self._now_s, self._array, 0.0
        sources: list[Source] = []
        held = [t for t in self.tracks if t.proven and t.is_held(now_s, hold_s)]
        centre_m, limits_m = array.geometry.centre_m, range_limits_m(array)
        for track in held if most is None else sorted(held, key=lambda track: -track.seen_s):
            axes, last = facing_axes(array.geometry, track.behind), track.last
            measures, pace = measure_track(
                axes, centre_m, track.state, self._coast_s(track), track.scale_bias, *limits_m
            )
            source = as_source(array, measures, last.level_db, track.heading_deg)
            if source and len(sources) != most and not is_ignored(array, source, track.heading_deg):
                source.id = track.id = track.id or next(self._ids)
                source.active, source.kind = now_s < track.active_s, track.kind
                source.onset_s = track.onset_s
                source.centre_hz, source.bandwidth_hz = last.centre_hz, last.bandwidth_hz
                sources.append(source)
                # A rough fix's scatter, from one glance to the next, would pass for a speed.
                pace -= last.std.item(0) / RECENT_S
                self.pace = max(self.pace, pace)
                self._steady_pace = max(self._steady_pace, pace * (track.kind == "steady"))
        sources.sort(key=attrgetter("id"))
        return sources


def warm_up(array: Array) -> None:
    """Compile every kernel of tracking, so that the first source does not stall the stream."""
    ones = np.ones(array.geometry.dims + 1)
    state = start(ones, ones, ones)
    coincide(state, state, 1.0)
    same_bearing(array.geometry.axes, ones, ones)
    blend(turned(array.geometry, state, False, 1.0)[0], 1.0)
    tracker = Tracker()
    for time_s in (1.0, 2.0):
        tracker.update(array, time_s, [Fix(0.1 * ones, ones, ones, 0.0)], 2.0, None)
