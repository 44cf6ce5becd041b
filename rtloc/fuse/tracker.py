"""Positions that keep their ids.

Each array has already smoothed its own bearings, and what error is left in them hardly changes
from one update to the next. So nothing is averaged again: a position is the best crossing of the
newest bearings, and its error is theirs. What is carried forward is the candidates: where to start
looking, which bearings each had, and which of them have been reported.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import compress, count

import numpy as np

from rtloc.fuse.associate import Candidates, explain, refine, representatives, with_onsets
from rtloc.fuse.evidence import MEMORY_S, Evidence, Mask
from rtloc.fuse.onsets import LEAST_CAUGHT, SLOTS, Onsets, ownership
from rtloc.fuse.route import Route
from rtloc.fuse.search import coincidence, credit_alone, crossings
from rtloc.fuse.sightings import Report, Sighting, Sightings
from rtloc.fuse.site import Site
from rtloc.fuse.track import Track
from rtloc.fuse.triangulate import Fit, moments, triangulate
from rtloc.jit import Reals

DOUBT = 3.0  # a source is proven by its margin beyond this, which an echo seldom has,
PROOF_S = 0.25  # once that, times the time that it has lasted, comes to this
REMEMBERED_S = 3 * MEMORY_S  # how long a source keeps a bearing that its array has lost,
HIDDEN_S = 0.5  # and how long if all its others may be another source's: an array's glance
SETTLED_S = PROOF_S / 2  # how long an association stands, if nothing comes, goes or walks
RETURN_S = 1.5  # a source that is lost for less than this keeps its id: a pause within a turn
SHARED = 0.3  # the weight of a bearing that suits another source too, and may be a blend of both
# So that cost is linear in the arrays, an update searches only a few bearings. Unless they are new,
# it searches fewer still once that would take more than so many comparisons at each distance.
SEARCHES, SEARCHED = 3, 64
SEARCH_S = 0.5  # how often one that belongs to no source is searched: an array's glance
MOST_RIVALS = 12  # candidates that are kept although they lose, which bounds the cost
CURVED = 0.1  # an error under this share of the distance leaves the posterior's mean at its peak


class Tracker:
    """After an update, `undecided` has the best candidates that a rival leaves in doubt."""

    def __init__(self, site: Site) -> None:
        self.undecided: list[Track] = []
        self._site = site
        self._arrays = {station.name: Sightings() for station in site.stations}
        self._route, self._onsets = Route(), Onsets(site)
        self._tracks: list[Track] = []
        self._lost: list[Track] = []
        self._ids = count(1)
        self._present: set[Sighting] = set()  # at the last association
        self._waiting: list[Report] = []  # since then
        self._now_s, self._step_s = -math.inf, 0.0

    def update(self, time_s: float, reports: Sequence[Report]) -> list[Track]:
        """The proven sources at `time_s`, by id, given a report from each array that is running."""
        current = [s for r in reports for s in self._arrays[r.station.name].update(time_s, r)]
        self._route.update(time_s, [each for each in current if each.station.moving])
        self._waiting += reports
        present = {*current, *self._route.sightings}
        if not self._is_settled(time_s, present):
            self._step_s, self._now_s = min(time_s - self._now_s, SETTLED_S), time_s
            self._associate(reports, current, present)
        return [track for track in self._tracks if track.id]

    def _is_settled(self, time_s: float, present: set[Sighting]) -> bool:
        """Whether the same bearings were lately given out, to sources that stand still."""
        is_same = present == self._present and time_s < self._now_s + SETTLED_S
        return is_same and all(
            track.walked_s < time_s - MEMORY_S if track.id else not track.proof_s
            for track in self._tracks
        )

    def _associate(
        self, reports: Sequence[Report], current: list[Sighting], present: set[Sighting]
    ) -> None:
        time_s, self._present, self.undecided = self._now_s, present, []
        self._forget(present, self._onsets.update(time_s, self._waiting))
        self._waiting = []
        if not present:
            self._tracks = []
            return
        lost = [each for track in self._tracks for each in track.members if each not in present]
        running = [report.station for report in reports]
        evidence = Evidence.of(
            self._site, time_s, running, current, lost, self._route.sightings, self._onsets
        )
        self._search(evidence)
        if self._tracks:
            candidates = self._refine(evidence)
            if self._tracks:
                self._choose(evidence, candidates)

    def _forget(self, present: set[Sighting], renewed: Mask) -> None:
        """A track ends with its last bearing or onset. Until then, it may remember others."""
        for track in self._tracks:
            remembers = track.id and self._now_s - track.alone_s < HIDDEN_S
            since_s = self._now_s - (REMEMBERED_S if remembers else 0.0)
            track.members = [s for s in track.members if s in present or s.seen_s > since_s]
            track.odds[renewed] = track.owned[renewed] = 0
        self._tracks = [t for t in self._tracks if t.caught or present.intersection(t.members)]
        self._lost = [track for track in self._lost if self._now_s - track.chosen_s < RETURN_S]

    def _search(self, evidence: Evidence) -> None:
        """Add candidates along the bearings that have waited longest."""
        sightings = evidence.sightings
        taken = {each for track in self._tracks if track.id for each in track.members}
        due_s = [s.searched_s + (MEMORY_S if s in taken else SEARCH_S) for s in sightings]
        due = [b for b in np.flatnonzero(evidence.heard).tolist() if due_s[b] <= self._now_s]
        due.sort(key=due_s.__getitem__)
        new = sum(due_s[b] == -math.inf for b in due)
        for seed in due[: min(max(new, SEARCHED // len(sightings), 1), SEARCHES)]:
            sighting = sightings[seed]
            sighting.searched_s = self._now_s
            if sighting.source.range_m or self._site.height_m:
                sighting.credit = credit_alone(evidence, seed)
                evidence.credit[seed] = sighting.credit or 0.0
            for point_m, members in zip(*crossings(evidence, seed), strict=True):
                if members.sum() > 1 or sighting.credit is not None:
                    self._tracks.append(Track(point_m, list(compress(sightings, members))))
        if (start_m := coincidence(evidence, self._taken())) is not None:
            self._tracks.append(Track(start_m, []))

    def _taken(self) -> Reals:
        """The odds that each slot belongs to one of the chosen tracks."""
        return sum((track.odds for track in self._tracks), np.zeros(SLOTS))

    def _refine(self, evidence: Evidence) -> Candidates:
        """Move each track to its bearings, and keep one of any that meet."""
        tracks = self._tracks
        members = evidence.mask([track.members for track in tracks])
        weights = np.where(evidence.mask([track.shared for track in tracks]), SHARED, 1.0)
        others = 1 - np.eye(len(tracks))
        held = (others * [bool(track.id) for track in tracks]) @ (members * weights == 1) > 0
        rivals = others @ np.array([track.odds for track in tracks])
        points_m = np.array([track.point_m for track in tracks])
        candidates = refine(evidence, points_m, members, weights, held, rivals)
        best = representatives(candidates, evidence.prior)
        kept = best == np.arange(len(tracks))
        for n in np.flatnonzero(~kept & (best >= 0)):
            heir, twin = tracks[best[n]], tracks[n]
            heir.proof_s = max(heir.proof_s, twin.proof_s)
            if not heir.id:
                heir.id, twin.id = twin.id, None
                heir.alone_s, heir.walked_s = twin.alone_s, twin.walked_s
                heir.wake_m, heir.owned = twin.wake_m, np.maximum(heir.owned, twin.owned)
        self._lose(compress(tracks, ~kept))
        self._tracks = list(compress(tracks, kept))
        return candidates.only(kept)

    def _choose(self, evidence: Evidence, candidates: Candidates) -> None:
        tracks, gains = self._tracks, candidates.gains
        chosen, margins = explain(candidates.costs, candidates.all_gains)
        self._lose(compress(tracks, ~chosen))
        self._settle(evidence, candidates, chosen)
        members = gains > 0
        its_own = (members & evidence.heard & (members[chosen].sum(axis=0) == 1)).any(axis=1)
        for track in compress(tracks, its_own & chosen):
            track.alone_s = self._now_s
        for track, is_chosen, margin in zip(tracks, chosen, margins, strict=True):
            if is_chosen:
                self._follow(track)
                self._prove(track, margin)
            else:
                track.proof_s = 0.0
        ranked = [tracks[n] for n in np.argsort(-margins)][: chosen.sum() + MOST_RIVALS]
        self._tracks = sorted(ranked, key=lambda track: track.id or math.inf)

    def _settle(self, evidence: Evidence, candidates: Candidates, chosen: Mask) -> None:
        """Place each track by the bearings that are its own, if it has enough of them."""
        fit, gains, _, syllables = candidates
        prior, members, caught = evidence.prior, gains > 0, syllables.caught
        claimed = members[chosen].sum(axis=0) > (members & chosen[:, None])  # by another
        enough = ((members & ~claimed).sum(axis=1) > 1) | (
            (syllables.counts > LEAST_CAUGHT).sum(axis=1) > 1
        )
        shared = members & claimed & enough[:, None]
        own_weights = np.where(shared, SHARED, members)
        bearings, weights = with_onsets(evidence, own_weights, syllables)
        fit = triangulate(bearings, weights, fit.points_m, prior, 1)
        means_m, covariances = fit.points_m.copy(), fit.covariance(prior)
        vagueness = np.sqrt(covariances[:, 0, 0] + covariances[:, 1, 1]) / (fit.distance_m + 1e-9)
        for n in np.flatnonzero(chosen & (vagueness > CURVED) & (vagueness < 2)).tolist():
            means_m[n], covariances[n] = moments(
                bearings, weights[n], fit.points_m[n], covariances[n], fit.distance_m[n], prior
            )
        covariances += _common_error(evidence, own_weights, fit)
        placed = fit.placed(covariances)
        for n, track in enumerate(self._tracks):
            track.point_m, track.mean_m = fit.points_m[n], means_m[n]
            track.covariance, track.placed = covariances[n], placed[n]
            track.members = list(compress(evidence.sightings, members[n]))
            track.shared = set(compress(evidence.sightings, shared[n]))
            track.odds, track.quiet_s = syllables.odds[n] * chosen[n], syllables.quiet_s[n]
            track.caught = [each.name for each in compress(self._onsets.stations, caught[n])]

    def _lose(self, tracks: Iterable[Track]) -> None:
        for track in tracks:
            if track.id:
                self._lost.append(replace(track))
                track.id = None

    def _follow(self, track: Track) -> None:
        track.chosen_s = self._now_s
        track.note_motion(self._now_s, self._step_s)
        for sighting in track.members:
            sighting.follow(track.point_m, self._walks(track), self._now_s)
        track.owned = np.maximum(track.owned, ownership(track.odds, self._taken() - track.odds))
        if self._walks(track):
            self._onsets.leave(track.owned, self._step_s)

    def _prove(self, track: Track, margin: float) -> None:
        """Give a track an id once its proof is enough, and take it away once that is spent.

        It may save as much again, so that a moment's doubt does not end it.
        """
        track.proof_s = min(max(track.proof_s + (margin - DOUBT) * self._step_s, 0.0), 2 * PROOF_S)
        if not track.proof_s:
            self._lose([track])
            self.undecided.append(track)
        elif track.id:
            return
        elif earlier := next((old for old in self._lost if track.continues(old)), None):
            self._lost.remove(earlier)
            track.id = earlier.id
        elif track.proof_s >= PROOF_S and not self._may_be_a_walker(track):
            track.id = next(self._ids)

    def _walks(self, track: Track) -> bool:
        """Also while it turns round."""
        return self._now_s - track.walked_s < RETURN_S

    def _may_be_a_walker(self, track: Track) -> bool:
        """Arrays lag behind someone who turns, so a track near a walker's waits to take it over."""
        walkers = (t for t in self._tracks if t.id and self._walks(t))
        return any(map(track.continues, walkers))


def _common_error(evidence: Evidence, weights: Reals, fit: Fit) -> Reals | float:
    """The covariance from a moving station's heading, whose error all its bearings share."""
    if not evidence.earlier.any():
        return 0.0
    turned = evidence.bearings.copy()
    stations = (each.station for each in evidence.sightings)
    turned["measured"][:, 0] += np.radians([s.heading_std_deg * s.moving for s in stations])
    shift_m = triangulate(turned, weights, fit.points_m, evidence.prior, 1).points_m - fit.points_m
    return shift_m[:, :, None] * shift_m[:, None]
