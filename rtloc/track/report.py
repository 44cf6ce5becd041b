"""From a place and its error to a `Source`: bearing, elevation and an honest range."""

import math

import numpy as np

from rtloc.angles import wrap_deg
from rtloc.array.array import Array
from rtloc.array.geometry import direction, point
from rtloc.jit import Reals, kernel
from rtloc.messages import Source

Z_90 = 1.645  # a 90% interval, in standard deviations
Z_OUTSIDE = 3.0  # how far beyond the array file's limits is clearly outside


def describe(
    array: Array, place: Reals, std: Reals, level_db: float, id: int, active: bool = True
) -> Source | None:
    """The source at `place` ± `std`, or None if it is clearly outside the array file's limits."""
    geometry = array.geometry
    near_m, far_m = array.range_m or (0.0, math.inf)
    inside, theta_deg, theta_std_deg, elevation_deg, range_m, low_m, high_m = _in_user_terms(
        geometry.axes, geometry.centre_m, place, std, float(near_m), float(far_m)
    )
    if not inside or array.beyond_deg(theta_deg) > Z_OUTSIDE * theta_std_deg:
        return None
    ranged = math.isfinite(high_m)
    return Source(
        id=id,
        active=active,
        theta_deg=wrap_deg(theta_deg + array.heading_deg),
        theta_std_deg=theta_std_deg,
        elevation_deg=elevation_deg if geometry.dims > 1 else None,
        range_m=range_m if ranged else None,
        range_low_m=low_m,
        range_high_m=high_m if ranged else None,
        level_db=level_db if math.isfinite(level_db) else None,
    )


@kernel
def _ranges_m(
    axes: Reals, centre_m: Reals, place: Reals, spread: float
) -> tuple[float, float, float]:
    """Least, central and greatest distance from the origin along the ray, for ρ ± `spread`."""
    x, y, z = direction(axes, place)
    closest_m = -(x * centre_m[0] + y * centre_m[1] + z * centre_m[2])  # along the ray
    miss_m2 = max(centre_m[0] ** 2 + centre_m[1] ** 2 + centre_m[2] ** 2 - closest_m**2, 0.0)
    rho = max(place[-1], 0.0)  # a wave that curves the wrong way is as flat as can be
    start_m, middle_m, end_m = (
        1 / (rho + spread) - closest_m,
        1 / rho - closest_m if rho > 0 else np.inf,
        1 / (rho - spread) - closest_m if rho > spread else np.inf,
    )
    return (
        np.sqrt(miss_m2 + min(max(start_m, 0.0), end_m) ** 2),
        np.sqrt(miss_m2 + middle_m**2),
        np.sqrt(miss_m2 + max(start_m**2, end_m**2)),
    )


@kernel
def _in_user_terms(
    axes: Reals, centre_m: Reals, place: Reals, std: Reals, near_m: float, far_m: float
) -> tuple[bool, float, float, float, float, float, float]:
    """(within the limits, θ, its std, elevation, range, low, high); high is inf if unknown."""
    low_m, _, high_m = _ranges_m(axes, centre_m, place, Z_OUTSIDE * std[-1])
    inside = low_m <= far_m and high_m >= near_m
    low_m, range_m, high_m = _ranges_m(axes, centre_m, place, Z_90 * std[-1])
    if high_m == np.inf and low_m <= near_m:  # the wave says nothing that the limits did not
        low_m = near_m
    elif low_m < far_m and high_m > near_m:
        low_m, high_m = max(low_m, near_m), min(high_m, far_m)
        range_m = min(max(range_m, low_m), high_m)

    best = place.copy()
    if high_m == np.inf:
        best[-1] = 0.0
    theta_deg, _, elevation_deg = point(axes, centre_m, best)
    # Step one deviation each way, since a derivative is infinite at endfire and at the zenith.
    variance = 0.0
    for d in range(len(place) - (high_m == np.inf)):
        kept = best[d]
        for sign in (-1.0, 1.0):
            best[d] = kept + sign * std[d]
            variance += ((point(axes, centre_m, best)[0] - theta_deg + 180) % 360 - 180) ** 2 / 2
        best[d] = kept
    return inside, theta_deg, np.sqrt(variance), elevation_deg, range_m, low_m, high_m
