"""Positions that keep their ids.

Each array has already smoothed its own bearings, and what error is left in them hardly changes
from one update to the next. So nothing is averaged again: a position is the best crossing of the
newest bearings, and its error is theirs. What is carried forward is the candidates: where to start
looking, which bearings each had, and which of them have been reported.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress, count

import numpy as np

from rtloc.fuse.associate import Candidates, explain, refine, representatives
from rtloc.fuse.evidence import Evidence, Mask
from rtloc.fuse.route import Route
from rtloc.fuse.search import credit_alone, crossings
from rtloc.fuse.sightings import Report, Sighting, Sightings
from rtloc.fuse.site import Site
from rtloc.fuse.triangulate import Fit, triangulate
from rtloc.jit import Reals

LOYALTY = 1.5  # what a rival must beat a reported source's score by
DOUBT = 1.0  # a source is proven by the margin that it has beyond this,
PROOF_S = 0.25  # once that, times the time that it has lasted, comes to this
REMEMBERED_S = 12.0  # how long a source keeps a bearing that its array has lost,
HIDDEN_S = 0.5  # and how long if all its others may be another source's
RETURN_S = 1.5  # a source that is lost for less than this keeps its id,
STRIDE_M = 0.7  # if it has gone no farther than this
SHARED = 0.1  # the weight of a bearing that suits another source better
SEARCHES = 3  # bearings searched in an update, so that its cost is linear in the arrays
SEARCH_S, RESEARCH_S = 0.5, 4.0  # how often: one that belongs to no source, and one that does
MOST_RIVALS = 12


@dataclass(eq=False)
class Track:
    """A candidate, which has an id once it is proven. `shared` members suit another better."""

    point_m: Reals
    members: list[Sighting]
    shared: set[Sighting] = field(default_factory=set)
    covariance: Reals = field(default_factory=lambda: np.eye(3))
    placed: bool = False
    proof_s: float = 0.0
    chosen_s: float = -math.inf
    alone_s: float = -math.inf  # when it last had a bearing that no other source has
    id: int | None = None

    @property
    def std_m(self) -> float:
        return math.sqrt(self.covariance[0, 0] + self.covariance[1, 1])


class Tracker:
    """After an update, `undecided` has the best candidates that a rival leaves in doubt."""

    def __init__(self, site: Site) -> None:
        self.undecided: list[Track] = []
        self._site = site
        self._arrays = {station.name: Sightings() for station in site.stations}
        self._route = Route()
        self._tracks: list[Track] = []
        self._lost: list[Track] = []
        self._ids = count(1)
        self._now_s, self._step_s = -math.inf, 0.0

    def update(self, time_s: float, reports: Sequence[Report]) -> list[Track]:
        """The proven sources at `time_s`, by id, given a report from each array that is running."""
        self._step_s, self._now_s = min(time_s - self._now_s, PROOF_S / 2), time_s
        self.undecided = []
        current = [s for r in reports for s in self._arrays[r.station.name].update(time_s, r)]
        self._route.update(time_s, [each for each in current if each.station.moving])
        present = {*current, *self._route.sightings}
        self._forget(present)
        if not present:
            return []
        lost = [each for track in self._tracks for each in track.members if each not in present]
        running = [report.station for report in reports]
        evidence = Evidence.of(self._site, time_s, running, current, lost, self._route.sightings)
        self._search(evidence)
        if self._tracks:
            candidates = self._refine(evidence)
            if self._tracks:
                self._choose(evidence, candidates)
        return [track for track in self._tracks if track.id]

    def _forget(self, present: set[Sighting]) -> None:
        """A track ends with its last bearing. Until then, one that is reported remembers others."""
        for track in self._tracks:
            remembers = track.id and self._now_s - track.alone_s < HIDDEN_S
            since_s = self._now_s - (REMEMBERED_S if remembers else 0.0)
            track.members = [s for s in track.members if s in present or s.seen_s > since_s]
        self._tracks = [track for track in self._tracks if present.intersection(track.members)]
        self._lost = [track for track in self._lost if self._now_s - track.chosen_s < RETURN_S]

    def _search(self, evidence: Evidence) -> None:
        """Add candidates along the bearings that have waited longest."""
        sightings = evidence.sightings
        taken = {each for track in self._tracks if track.id for each in track.members}
        due_s = [s.searched_s + (RESEARCH_S if s in taken else SEARCH_S) for s in sightings]
        due = [b for b in np.flatnonzero(evidence.heard).tolist() if due_s[b] <= self._now_s]
        for seed in sorted(due, key=lambda b: (due_s[b], sightings[b].faint))[:SEARCHES]:
            sighting = sightings[seed]
            sighting.searched_s = self._now_s
            if not sighting.faint and (sighting.source.range_m or self._site.height_m):
                sighting.credit = credit_alone(evidence, seed)
                evidence.credit[seed] = sighting.credit or 0.0
            for point_m, members in zip(*crossings(evidence, seed), strict=True):
                if members.sum() > 1 or sighting.credit is not None:
                    self._tracks.append(Track(point_m, list(compress(sightings, members))))

    def _refine(self, evidence: Evidence) -> Candidates:
        """Move each track to its bearings, and keep one of any that meet."""
        tracks = self._tracks
        members = evidence.mask([track.members for track in tracks])
        weights = np.where(evidence.mask([track.shared for track in tracks]), SHARED, 1.0)
        candidates = refine(evidence, np.array([t.point_m for t in tracks]), members, weights)
        best = representatives(candidates, evidence.prior)
        kept = best == np.arange(len(tracks))
        for n in np.flatnonzero(~kept & (best >= 0)):
            heir, twin = tracks[best[n]], tracks[n]
            heir.proof_s = max(heir.proof_s, twin.proof_s)
            if not heir.id:
                heir.id, heir.alone_s, twin.id = twin.id, twin.alone_s, None
        self._lose(compress(tracks, ~kept))
        self._tracks = list(compress(tracks, kept))
        return candidates.only(kept)

    def _choose(self, evidence: Evidence, candidates: Candidates) -> None:
        tracks, gains = self._tracks, candidates.gains
        loyalty = LOYALTY * np.array([track.id is not None for track in tracks])
        chosen, margins = explain(candidates.costs - loyalty, gains)
        self._lose(compress(tracks, ~chosen))
        self._settle(evidence, candidates, gains < gains[chosen].max(axis=0, initial=0))
        members = gains > 0
        its_own = (members & evidence.heard & (members[chosen].sum(axis=0) == 1)).any(axis=1)
        for track in compress(tracks, its_own & chosen):
            track.alone_s = self._now_s
        for track, is_chosen, margin in zip(tracks, chosen, margins, strict=True):
            if is_chosen:
                self._prove(track, margin)
            else:
                track.proof_s = 0.0
        ranked = [tracks[n] for n in np.argsort(-margins)][: chosen.sum() + MOST_RIVALS]
        self._tracks = sorted(ranked, key=lambda track: track.id or math.inf)

    def _settle(self, evidence: Evidence, candidates: Candidates, outdone: Mask) -> None:
        """Place each track by the bearings that are its own, if it has enough of them."""
        members = candidates.gains > 0
        shared = members & outdone & ((members & ~outdone).sum(axis=1) > 1)[:, None]
        weights = np.where(shared, SHARED, members)
        fit = triangulate(evidence.bearings, weights, candidates.fit.points_m, evidence.prior, 1)
        covariances = fit.covariance(evidence.prior) + _common_error(evidence, weights, fit)
        placed = fit.placed(covariances)
        for n, track in enumerate(self._tracks):
            track.point_m, track.covariance = fit.points_m[n], covariances[n]
            track.members = list(compress(evidence.sightings, members[n]))
            track.shared, track.placed = set(compress(evidence.sightings, shared[n])), placed[n]

    def _lose(self, tracks: Iterable[Track]) -> None:
        for track in tracks:
            if track.id:
                self._lost.append(replace(track))
                track.id = None

    def _prove(self, track: Track, margin: float) -> None:
        track.chosen_s = self._now_s
        for sighting in track.members:
            sighting.follow(track.point_m, self._now_s)
        if track.id:
            return
        track.proof_s = max(track.proof_s + (margin - DOUBT) * self._step_s, 0.0)
        if earlier := next((old for old in self._lost if _continues(track, old)), None):
            self._lost.remove(earlier)
            track.id = earlier.id
        elif track.proof_s >= PROOF_S:
            track.id = next(self._ids)
        elif margin < DOUBT:
            self.undecided.append(track)


def _common_error(evidence: Evidence, weights: Reals, fit: Fit) -> Reals | float:
    """The covariance from a moving station's heading, whose error all its bearings share."""
    if not evidence.earlier.any():
        return 0.0
    turned = evidence.bearings.copy()
    stations = (each.station for each in evidence.sightings)
    turned["measured"][:, 0] += np.radians([s.heading_std_deg * s.moving for s in stations])
    shift_m = triangulate(turned, weights, fit.points_m, evidence.prior, 1).points_m - fit.points_m
    return shift_m[:, :, None] * shift_m[:, None]


def _continues(track: Track, old: Track) -> bool:
    reach_m = 2 * min(track.std_m, old.std_m) + STRIDE_M
    near = math.dist(track.point_m[:2], old.point_m[:2]) < reach_m
    return near and not set(track.members).isdisjoint(old.members)
