"""Where along one bearing a source may be. A search costs the same for each other bearing."""

import numpy as np

from rtloc.fuse.evidence import Evidence, Mask
from rtloc.fuse.likelihood import log_ratios
from rtloc.fuse.triangulate import Prior, triangulate
from rtloc.jit import Reals

REACHES = np.geomspace(0.03, 30, 44)  # the distances that are tried, in `Prior.reach_m`
EARSHOTS = np.geomspace(0.15, 3, 32)  # and for onsets, which are heard only nearby
PEAKS = 3  # crossings that are kept from each ray: one for each talker of a busy room
# The score of a source that one array places by itself. It clears the tracker's `DOUBT`, with
# enough to spare for a few arrays that do not hear it.
ALONE = 6.5


def crossings(evidence: Evidence, seed: int) -> tuple[Reals, Mask]:
    """The points (N, 3) on bearing `seed` where others cross it best, and who they are (N, B)."""
    points_m, blur_m = _along(evidence.bearings[seed], evidence.prior)
    anchor = np.arange(len(evidence.bearings)) == seed
    gains = evidence.gains(points_m.reshape(-1, 3), anchor[None], blur_m.ravel())
    allowed = anchor | evidence.heard & (evidence.vantage != evidence.vantage[seed])
    members = evidence.members(np.where(allowed, gains, 0))
    totals = np.sum(gains, axis=1, where=members).reshape(blur_m.shape)
    scores = (totals - evidence.prior.height_misfit(points_m)) * members[:, seed].reshape(
        totals.shape
    )
    rising = np.diff(scores, prepend=0, append=0) > 0
    peaks = scores * (rising[:, :-1] & ~rising[:, 1:])
    best = np.argsort(-peaks)[:, :PEAKS] + len(REACHES) * np.arange(len(peaks))[:, None]
    best = best[peaks.ravel()[best] > 0]
    return points_m.reshape(-1, 3)[best], members[best]


def coincidence(evidence: Evidence, taken: Reals) -> Reals | None:
    """The point on an unexplained onset's bearing that gains most beyond the odds `taken`."""
    onsets = evidence.onsets
    if (bearing := onsets.untried(taken)) is None:
        return None
    points_m = _along(bearing, evidence.prior, EARSHOTS)[0].reshape(-1, 3)
    scores = (onsets.gains(onsets.odds(points_m)) - onsets.gains(taken)).clip(0).sum(axis=1)
    return points_m[scores.argmax()]


def credit_alone(evidence: Evidence, seed: int) -> float | None:
    """What to add to a bearing's gain so that it scores `ALONE`; None if it places nothing.

    An array's word is taken for what it can place, by a range or by elevation and height.
    """
    bearings, prior = evidence.bearings, evidence.prior
    points_m, blur_m = (each[0] for each in _along(bearings[seed], prior))
    scores = log_ratios(bearings[[seed]], points_m, blur_m)[:, 0] - prior.height_misfit(points_m)
    start_m = points_m[[scores.argmax()]]
    anchor = np.arange(len(bearings))[None] == seed
    fit = triangulate(bearings, anchor * 1.0, start_m, prior, 3)
    gain = evidence.gains(fit.points_m, anchor)[0, seed] - evidence.credit[seed]
    if not fit.placed(fit.covariance(prior))[0] or gain <= 0:
        return None
    return max(ALONE - gain - float(fit.log_occam(prior)[0]), 0.0)


def _along(bearing: np.void, prior: Prior, reaches: Reals = REACHES) -> tuple[Reals, Reals]:
    """Points (rays, D, 3) on a bearing and on its mirror image, and half the step between them."""
    normal = bearing["frame"][1] if bearing["all_round"] else bearing["mirror"]
    rays = np.array([bearing["ray"], bearing["ray"] - 2 * (bearing["ray"] @ normal) * normal])
    if np.abs(rays[0] - rays[1])[:2].max() < 0.02:  # one bearing on the plan: the likelier side
        rise_m = prior.centre_m[2] - bearing["origin_m"][2]
        rays = rays[[int(np.sign(rays[0, 2]) * rise_m < -prior.height_std_m)]]
    distance_m = np.tile(prior.reach_m * reaches, (len(rays), 1))
    points_m = bearing["origin_m"] + distance_m[..., None] * rays[:, None]
    # Height is the weighted mean of the ray's and the prior's.
    doubt = distance_m**2 * bearing["variance"][1] / prior.height_std_m**2
    points_m[..., 2] += (prior.centre_m[2] - points_m[..., 2]) * (1 - 1 / (1 + doubt))
    return points_m, distance_m * (reaches[1] / reaches[0] - 1) / 2
