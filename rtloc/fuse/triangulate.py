"""Points from bearings: Gauss-Newton with robust weights, for many points at once."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rtloc.fuse.bearings import BEARING, Bearings
from rtloc.fuse.likelihood import RESIDUAL, TAILS, compare, log_ratios
from rtloc.fuse.site import Site
from rtloc.fuse.station import Station
from rtloc.jit import Reals, kernel
from rtloc.methods.algebra import invert

ROOM_M, TOWN_M = 2.0, 1000.0  # the least reach of a site in metres, and of one on the globe
HEAD_ROOM_M = 1.0  # how far above or below its arrays a room's sources are
VAGUEST = 0.4  # an error above this share of the distance is a direction, and not a place
_PLAN = np.array([1.0, 1.0, 0.0])
_NODES = np.mgrid[-1.5:1.5:3j, -2:2:5j, -3:3:9j].reshape(3, -1).T  # in deviations; the longest last


class Prior(NamedTuple):
    """Where sources are expected: Student's t on the plan, and a Gaussian in height.

    Its tail falls as 1/d⁴, little faster than a crossing's area grows, so no distance is ruled out.
    """

    centre_m: Reals
    reach_m: float
    height_std_m: float

    @classmethod
    def about(cls, stations: Sequence[Station], site: Site) -> "Prior":
        height_m, flat = site.height_m, site.flat
        origins_m = np.array([station.centre_m for station in stations])
        centre_m = origins_m.mean(axis=0)
        spread_m = float(np.sqrt(origins_m[:, :2].var(axis=0).sum()))
        reach_m = float(np.hypot(spread_m, TOWN_M if flat else ROOM_M))
        if flat:
            return cls(centre_m, reach_m, 1.0)
        if height_m is None:  # on the side that flat arrays face
            ups = [each.axes[2, 2] * (each.array.geometry.dims == 2) for each in stations]
            centre_m[2] += HEAD_ROOM_M * np.mean(ups) / 2
            return cls(centre_m, reach_m, max(HEAD_ROOM_M, reach_m / 4))
        centre_m[2] = np.mean(height_m)
        return cls(centre_m, reach_m, max(float(np.ptp(height_m)) / 12**0.5, 0.01))

    def height_misfit(self, points_m: Reals) -> Reals:
        return ((points_m[..., 2] - self.centre_m[2]) / self.height_std_m) ** 2 / 2

    def log_density(self, points_m: Reals) -> Reals:
        away_m2 = np.sum((points_m - self.centre_m)[:, :2] ** 2, axis=1)
        plan = np.log(self.reach_m**2 / np.pi) - 2 * np.log(self.reach_m**2 + away_m2)
        return plan - self.height_misfit(points_m) - np.log(np.sqrt(2 * np.pi) * self.height_std_m)

    def precision(self, points_m: Reals, plan_share: float) -> Reals:
        """Its pull towards the centre along each axis, shape (N, 3), with the plan's scaled."""
        away_m2 = np.sum((points_m - self.centre_m)[:, :2] ** 2, axis=1)
        plan = 4 * plan_share / (self.reach_m**2 + away_m2)
        return plan[:, None] * _PLAN + (1 - _PLAN) / self.height_std_m**2


class Fit(NamedTuple):
    """N points. Their `information` (N, 3, 3) is from the bearings alone."""

    points_m: Reals
    information: Reals
    distance_m: Reals  # the mean, from the arrays that hear each

    def covariance(self, prior: Prior) -> Reals:
        """Shape (N, 3, 3). It relies on the prior for height, but not for the plan."""
        return np.linalg.inv(self.information + _diagonal(prior.precision(self.points_m, 1e-4)))

    def placed(self, covariance: Reals) -> NDArray[np.bool_]:
        return covariance[:, 0, 0] + covariance[:, 1, 1] < (VAGUEST * self.distance_m) ** 2

    def log_occam(self, prior: Prior) -> Reals:
        """The prior probability of the region that each is confined to, by Laplace's method."""
        precision = self.information + _diagonal(prior.precision(self.points_m, 1.0))
        volume = 1.5 * np.log(2 * np.pi) - np.linalg.slogdet(precision)[1] / 2
        return prior.log_density(self.points_m) + volume


def triangulate(
    bearings: Bearings, weights: Reals, points_m: Reals, prior: Prior, steps: int
) -> Fit:
    """Improve `points_m` (N, 3), each from the bearings that have a weight in its row (N, B)."""
    fit = Fit(np.array(points_m, float), np.zeros((len(points_m), 3, 3)), np.zeros(len(points_m)))
    for _ in range(steps):
        # Only enough of the plan's prior to keep parallel rays from running off.
        pull = prior.precision(fit.points_m, 0.05)
        _step(bearings, np.ascontiguousarray(weights, float), prior.centre_m, pull, *fit)
    return fit


@kernel
def _step(
    bearings: Bearings,
    weights: Reals,
    centre_m: Reals,
    pull: Reals,
    points_m: Reals,
    information: Reals,
    distance_m: Reals,
) -> None:
    """Move each point by one step, and fill in the rest of its `Fit`."""
    at, gradient, inverse = np.empty(1, RESIDUAL)[0], np.empty(3), np.empty((3, 3))
    step_m = np.empty(3)
    for n in range(len(points_m)):
        information[n], total_m, count = 0.0, 0.0, 0
        for i in range(3):
            gradient[i] = pull[n, i] * (points_m[n, i] - centre_m[i])
        for b in range(len(bearings)):
            if weights[n, b]:
                compare(bearings[b], points_m[n], 0.0, True, at)
                total_m, count = total_m + at["distance_m"], count + 1
                for k in range(3):
                    error, slopes = at["errors"][k], at["slopes"][k]
                    trust = weights[n, b] * min((TAILS + 1) / (TAILS + error**2), 1.0)
                    for i in range(3):
                        gradient[i] += trust * slopes[i] * error
                        for j in range(3):
                            information[n, i, j] += trust * slopes[i] * slopes[j]
        for i in range(3):
            for j in range(3):
                inverse[i, j] = information[n, i, j] + pull[n, i] * (i == j)
        invert(inverse)
        for i in range(3):
            step_m[i] = (
                inverse[i, 0] * gradient[0]
                + inverse[i, 1] * gradient[1]
                + inverse[i, 2] * gradient[2]
            )
        distance_m[n] = total_m / max(count, 1)
        # Angles are linear only over a part of the distance.
        length_m = math.sqrt(step_m[0] ** 2 + step_m[1] ** 2 + step_m[2] ** 2) + 1e-12
        for i in range(3):
            points_m[n, i] -= step_m[i] * min(distance_m[n] / 3 / length_m, 1.0)


def warm_up() -> None:
    """Compile now, so that the first source does not stall the stream."""
    nothing, nowhere_m = np.empty(0, BEARING), np.empty((0, 3))
    triangulate(nothing, np.empty((0, 0)), nowhere_m, Prior(np.zeros(3), 1.0, 1.0), 1)
    log_ratios(nothing, nowhere_m)


def moments(
    bearings: Bearings,
    weights: Reals,
    peak_m: Reals,
    covariance: Reals,
    reach_m: float,
    prior: Prior,
) -> tuple[Reals, Reals]:
    """The posterior's mean and covariance, by quadrature within `reach_m` of its peak.

    The peak and its curvature mislead where a bearing bends within the error, as a line's cone
    does near its ends. As in `Fit.covariance`, the error relies on the prior only for height.
    """
    variances, axes = np.linalg.eigh(covariance)
    points_m = peak_m + (_NODES * np.minimum(np.sqrt(np.abs(variances)), reach_m / 3)) @ axes.T
    used = weights > 0
    logs = log_ratios(bearings[used], points_m) @ weights[used]
    if not np.isfinite(logs.max()):
        return peak_m, covariance
    whole, by_height = logs + prior.log_density(points_m), logs - prior.height_misfit(points_m)
    mean_m = np.average(points_m, axis=0, weights=np.exp(whole - whole.max()))
    spread = np.cov(points_m.T, aweights=np.exp(by_height - by_height.max()), bias=True)
    # The nodes are too far apart to show a spread under a third of their step.
    spread += axes * np.minimum(variances, reach_m**2 / 9) @ axes.T / 16
    return mean_m, min(covariance, spread, key=lambda each: each[0, 0] + each[1, 1])


def _diagonal(values: Reals) -> Reals:
    return values[..., None] * np.eye(3)
