"""Which bearings belong together.

Any two bearings cross, so a crossing proves little. Each candidate point is scored by the log
likelihood ratio of "a source is here" against "its bearings are unrelated" (Sittler, "An optimal
data association problem in surveillance theory", 1964):

    score = log Occam factor + log P(these arrays hear it, and those do not) + Σ gains

Each bearing, and each slot of onsets, gives its gain to one source only, although a second may
hide behind the first. The best set of candidates is then a facility location problem, which greedy
search solves well.
"""

from typing import NamedTuple

import numpy as np

from rtloc.fuse.bearings import BEARING, Bearings
from rtloc.fuse.evidence import Evidence, Mask
from rtloc.fuse.onsets import QUIET_S, Syllables
from rtloc.fuse.triangulate import Fit, Prior, triangulate
from rtloc.jit import Integers, Reals

TWINS = 3.5  # standard deviations, within which two candidates are one


class Candidates(NamedTuple):
    """N points. `gains` (N, B) is 0 for a bearing that is not a member.

    One that has too few bearings to be a source has an infinite cost.
    """

    fit: Fit
    gains: Reals
    costs: Reals
    syllables: Syllables

    @property
    def all_gains(self) -> Reals:
        """Those of the bearings and then of the slots. A score is their sum, less the cost."""
        return np.hstack([self.gains, self.syllables.gains])

    def only(self, kept: Mask) -> "Candidates":
        fit = Fit(*(each[kept] for each in self.fit))
        syllables = Syllables._make(each[kept] for each in self.syllables)
        return Candidates(fit, self.gains[kept], self.costs[kept], syllables)


def with_onsets(evidence: Evidence, weights: Reals, syllables: Syllables) -> tuple[Bearings, Reals]:
    """The bearings and their `weights` (N, B), followed by the means of each point's onsets.

    An array's onsets and its report come from the same sound, so they share one bearing's weight,
    in proportion to their precisions.
    """
    used = syllables.counts > 0.3  # a lighter mean moves nothing
    if not used.any():
        return evidence.bearings, weights
    variance = ((weights > 0) * evidence.bearings["variance"][:, 0]) @ evidence.origin
    share = used * variance / (variance + syllables.means["variance"][..., 0])
    reported = np.minimum((weights * evidence.heard) @ evidence.origin, 1)
    left = 1 - reported * (1 - share)
    own = (np.nonzero(used)[0] == np.arange(len(used))[:, None]) * left[used]
    bearings = np.concatenate([evidence.bearings, syllables.means[used]], dtype=BEARING)
    return bearings, np.hstack([weights * (1 - share @ evidence.origin.T), own])


def refine(
    evidence: Evidence, points_m: Reals, members: Mask, weights: Reals, held: Mask, rivals: Reals
) -> Candidates:
    """Fit points to the `members` (N, B) that they had, choose their members afresh, and refit.

    `held` (N, B) are other sources' bearings, and `rivals` (N, SLOTS) their odds of each slot.
    """
    prior, syllables = evidence.prior, evidence.onsets.syllables(points_m, rivals)
    allowed = members | evidence.heard  # a lost bearing serves only the point that had it
    fit = triangulate(*with_onsets(evidence, members * weights, syllables), points_m, prior, 1)
    members = evidence.members(np.where(allowed, evidence.gains(fit.points_m, members), 0))
    fit = triangulate(*with_onsets(evidence, members * weights, syllables), fit.points_m, prior, 2)
    gains = np.where(members, evidence.gains(fit.points_m, members), 0).clip(0)
    members, caught = gains > 0, syllables.caught
    costs = -fit.log_occam(prior) - evidence.log_hearing(fit.points_m, members, caught)
    alone = np.array([each.credit is not None for each in evidence.sightings])
    viable = (members @ evidence.heard) & ((members.sum(axis=1) > 1) | members @ alone)
    viable |= caught.sum(axis=1) > 1
    # Old onsets add to a source that still sounds, and keep alive none that has stopped.
    sounds = (syllables.quiet_s < QUIET_S) | (members & ~held) @ evidence.heard
    syllables.gains[~sounds] = 0
    return Candidates(fit, gains, np.where(viable, costs, np.inf), syllables)


def representatives(candidates: Candidates, prior: Prior) -> Integers:
    """For each, the best of those that it cannot be told from, which may be itself; else −1."""
    fit, gains, costs = candidates.fit, candidates.all_gains, candidates.costs
    covariance = fit.covariance(prior)
    variance_m2 = np.minimum(covariance[:, 0, 0] + covariance[:, 1, 1], fit.distance_m**2 / 4)
    apart_m2 = np.sum((fit.points_m[:, None, :2] - fit.points_m[:, :2]) ** 2, axis=2)
    near = apart_m2 <= TWINS**2 * np.minimum(variance_m2[:, None], variance_m2)
    twins = near & (gains @ gains.T > 0)
    best = np.full(len(costs), -1)
    for index in np.argsort(costs - gains.sum(axis=1), kind="stable"):
        if best[index] < 0 and costs[index] < np.inf:
            best[twins[index] & (best < 0)] = index
    return best


class Explanation(NamedTuple):
    """For N candidates: which are `chosen`, and by what `margin` of score; < 0 for the others."""

    chosen: Mask
    margin: Reals


def explain(costs: Reals, gains: Reals) -> Explanation:
    """The set that maximises Σ_bearings max gain − Σ cost, for `gains` (N, B) ≥ 0.

    A set is grown greedily from each candidate in turn. The sets that lose show how sure the
    winner is: a margin compares the best set that has a candidate with the best that has not.
    """
    count, costs = len(costs), np.maximum(costs, 0.1)  # or a twin would be worth having
    sets = np.eye(count + 1, count, dtype=bool)  # the last starts empty
    earned = sets @ gains
    growing = np.arange(count + 1)
    while len(growing):
        extra = np.maximum(gains - earned[growing, None], 0).sum(axis=2) - costs
        worthwhile = extra.max(axis=1) > 0
        growing, best = growing[worthwhile], extra.argmax(axis=1)[worthwhile]
        sets[growing, best] = True
        earned[growing] = np.maximum(earned[growing], gains[best])
    scores = earned.sum(axis=1) - sets @ costs
    chosen = sets[scores.argmax()]
    having, lacking = (np.where(has, scores[:, None], -np.inf).max(axis=0) for has in (sets, ~sets))
    for index in np.flatnonzero(chosen):
        rest = chosen & (np.arange(count) != index)
        without = gains[rest].max(axis=0, initial=0).sum() - costs[rest].sum()
        lacking[index] = max(lacking[index], without)
    margin = having - lacking
    return Explanation(chosen & (margin >= 0), margin)
