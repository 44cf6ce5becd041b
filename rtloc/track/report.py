"""From a place and its error to a `Source`: bearing, elevation and an honest range."""

import math
from collections.abc import Sequence

import numpy as np

from rtloc.angles import ANYWHERE_RAD, wrap_deg
from rtloc.array.array import Array
from rtloc.array.geometry import direction, point
from rtloc.jit import Reals, kernel
from rtloc.messages import Onset, Source
from rtloc.track.motion import blend, speed
from rtloc.wideband.tuning import NEAR_M

Z_90 = 1.645  # a 90% interval, in standard deviations
Z_OUTSIDE = 3.0  # how far beyond the array file's limits is clearly outside


Measures = tuple[tuple[bool, float, float, float], tuple[float, float, float, float]]


def describe(array: Array, place: Reals, std: Reals, level_db: float) -> Source | None:
    """The source at `place` ± `std`, or None if it is clearly outside the array file's limits."""
    axes, centre_m = array.geometry.axes, array.geometry.centre_m
    measures = _measures(axes, centre_m, place, std, 0.0, *range_limits_m(array))
    return as_source(array, measures, level_db, 0.0)


def range_limits_m(array: Array) -> tuple[float, float]:
    return (float(array.range_m[0]), float(array.range_m[1])) if array.range_m else (0.0, math.inf)


def as_source(
    array: Array, measures: Measures, level_db: float, heading_deg: float
) -> Source | None:
    """As `describe`. Its id is 0, and `heading_deg` adds to the array file's."""
    (inside, range_m, low_m, high_m), (theta_deg, std_deg, up_deg, up_std_deg) = measures
    ranged, raised = high_m < math.inf, array.geometry.dims > 1
    if not inside or (array.theta_deg and array.beyond_deg(theta_deg) > Z_OUTSIDE * std_deg):
        return None
    return Source(
        id=0,
        active=True,
        theta_deg=wrap_deg(theta_deg + array.heading_deg + heading_deg),
        theta_std_deg=std_deg,
        elevation_deg=up_deg if raised else None,
        elevation_std_deg=up_std_deg if raised else None,
        range_m=range_m if ranged else None,
        range_low_m=low_m,
        range_high_m=high_m if ranged else None,
        level_db=level_db if math.isfinite(level_db) else None,
    )


def is_ignored(array: Array, heard: Source | Onset, heading_deg: float) -> bool:
    """Its bearing includes a pose's `heading_deg`, which zones do not: they turn with the array."""
    if not array.zones:
        return False
    range_m = heard.range_m if isinstance(heard, Source) else None
    zone = array.zone_at(wrap_deg(heard.theta_deg - heading_deg), range_m, heard.elevation_deg)
    return bool(zone and zone.ignore)


def reportable_onsets(array: Array, onsets: Sequence[Onset], heading_deg: float) -> list[Onset]:
    """A chain's onsets, with both headings added in place, less those in ignored zones."""
    for onset in onsets:
        onset.theta_deg = wrap_deg(onset.theta_deg + array.heading_deg + heading_deg)
    return [onset for onset in onsets if not is_ignored(array, onset, heading_deg)]


@kernel
def measure_track(
    axes: Reals,
    centre_m: Reals,
    state: np.ndarray,
    after_s: float,
    scale_std: float,
    near_m: float,
    far_m: float,
) -> tuple[Measures, float]:
    """For a track's `state`, `after_s` on; and the speed of its cosines."""
    place, std = blend(state, after_s)
    return _measures(axes, centre_m, place, std, scale_std, near_m, far_m), speed(state)


@kernel
def _measures(
    axes: Reals,
    centre_m: Reals,
    place: Reals,
    std: Reals,
    scale_std: float,
    near_m: float,
    far_m: float,
) -> Measures:
    """`scale_std` is the error of the cosines' common scale."""
    interval = _range_interval_m(axes, centre_m, place, std[-1], near_m, far_m)
    return interval, _angles_deg(axes, centre_m, place, std, scale_std, interval[3] < np.inf)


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
def _range_interval_m(
    axes: Reals, centre_m: Reals, place: Reals, rho_std: float, near_m: float, far_m: float
) -> tuple[bool, float, float, float]:
    """(whether it may be within the limits, range, low, high); high is inf if unknown."""
    low_m, _, high_m = _ranges_m(axes, centre_m, place, Z_OUTSIDE * rho_std)
    inside = low_m <= far_m and high_m >= near_m
    low_m, range_m, high_m = _ranges_m(axes, centre_m, place, Z_90 * rho_std)
    if high_m == np.inf and low_m <= near_m:  # the wave says nothing that the limits did not
        low_m = near_m
    elif low_m < far_m and high_m > near_m:
        low_m, high_m = max(low_m, near_m), min(high_m, far_m)
        range_m = min(max(range_m, low_m), high_m)
    return inside, range_m, low_m, high_m


@kernel
def _angles_deg(
    axes: Reals, centre_m: Reals, place: Reals, std: Reals, scale_std: float, ranged: bool
) -> tuple[float, float, float, float]:
    """Bearing and its standard deviation; elevation and its own.

    Each error takes one step each way, since a derivative is infinite at endfire, at the zenith
    and, for a flat array, at the horizon. No step turns by over 90°, which understates a large
    error; but a bearing's, in radians, is never less than its cosines'.
    """
    best, dims = place.copy(), len(place) - 1
    best[dims] *= ranged
    theta_deg, _, elevation_deg = point(axes, centre_m, best)
    theta_variance = elevation_variance = 0.0
    length, least_rad = 0.0, ANYWHERE_RAD
    for d in range(dims):
        length, least_rad = math.hypot(length, best[d]), min(least_rad, std[d])
    for d in range(dims):  # noise puts a source on the rim a little beyond it
        best[d] /= max(length, 1.0)
    moved = best.copy()
    for error in range(dims + 2):
        for sign in (-1.0, 1.0):
            for d in range(dims + 1):
                moved[d] = best[d]
            if error < dims + ranged:
                moved[error] += sign * std[error]
            elif error == dims:  # from an origin off the centre, bearing depends on range
                moved[dims] = min(max(place[dims], 0.0) + std[dims], 1 / NEAR_M)
            for d in range(dims if error == dims + 1 else 0):
                moved[d] *= 1 + sign * scale_std
            other_deg, _, other_elevation_deg = point(axes, centre_m, moved)
            theta_variance += ((other_deg - theta_deg + 180) % 360 - 180) ** 2 / 2
            elevation_variance += (other_elevation_deg - elevation_deg) ** 2 / 2
    theta_std_deg = max(np.sqrt(theta_variance), math.degrees(least_rad))
    return theta_deg, theta_std_deg, elevation_deg, np.sqrt(elevation_variance)
