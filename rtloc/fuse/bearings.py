"""The measurement model: what an array would report of a source at a given point.

Every kind of array is described in one way. A bearing has a frame of three unit vectors, in which
a source at distance r has the coordinates (a, b, c). The array measures

    across = atan2(a, hypot(b, c))      around = atan2(c, b)      ρ = 1 / r

For a board, b points along the reported ray and a lies level, so the first two are the errors of
azimuth and elevation, and stay well defined straight below a ceiling. For a line, a is its axis:
`across` is its cone, and `around` is not measured. What is not measured has an infinite variance.
"""

from collections.abc import Sequence
from operator import attrgetter

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rtloc.fuse.station import Station
from rtloc.jit import Reals
from rtloc.messages import Source

Z_90 = 1.645  # a range interval's half width, in standard deviations
UNSTATED_THETA_DEG = 5.0
UNSTATED_ELEVATION_DEG = 15.0  # small flat arrays read 5 to 25° too high in rooms
SPEED_ERROR = 0.02  # the speed of sound varies this much, which scales ranges and a line's cosine

Bearings = NDArray[np.void]
BEARING = np.dtype(
    [
        ("origin_m", float, 3),
        ("ray", float, 3),  # the unit vector that was reported
        ("frame", float, (3, 3)),  # the rows a, b and c
        ("mirror", float, 3),  # the normal of a flat array that hears both sides alike, else 0
        ("all_round", bool),  # a line that hears both sides alike
        ("measured", float, 3),  # across, around and ρ,
        ("variance", float, 3),  # and their variances
        ("blur_m", float),  # how far out the origin may be
    ]
)
_MOUNT = np.dtype(
    [
        ("origin_m", float, 3),
        ("centre_m", float, 3),
        ("axes", float, (3, 3)),
        ("added_deg", float),
        ("std_m", float),
        ("std_deg", float),
        ("two_sided", bool),
        ("dims", int),
    ]
)
_mount = attrgetter(
    *("position_m", "centre_m", "axes", "added_deg", "position_std_m", "heading_std_deg"),
    *("two_sided", "array.geometry.dims"),
)
_stated = attrgetter(
    *("theta_deg", "theta_std_deg", "elevation_deg", "elevation_std_deg"),
    *("range_m", "range_low_m", "range_high_m"),
)


def measure(stations: Sequence[Station], sources: Sequence[Source], flat: bool) -> Bearings:
    """Each source, as heard from its station. On a `flat` site elevations are ignored."""

    stated = np.array([*map(_stated, sources)], float).T  # None becomes NaN
    theta_deg, theta_std_deg, elevation_deg, elevation_std_deg, range_m, low_m, high_m = stated
    distinct = {station: row for row, station in enumerate(dict.fromkeys(stations))}
    mounts = np.array([*map(_mount, distinct)], _MOUNT)[[distinct[each] for each in stations]]
    axes, line = mounts["axes"], mounts["dims"] == 1

    theta = np.radians(theta_deg + mounts["added_deg"])
    sensed = ~np.isnan(elevation_deg) & ~line & (not flat)
    elevation = np.radians(np.where(sensed, elevation_deg, 0))
    sin, cos, rise, run = np.sin(theta), np.cos(theta), np.sin(elevation), np.cos(elevation)
    level, ahead, up = (
        [cos, -sin, 0 * sin],
        [sin * run, cos * run, rise],
        [-sin * rise, -cos * rise, run],
    )
    own_frame = np.array([level, ahead, up]).transpose(2, 0, 1)
    ray = own_frame[:, 1]

    bearings = np.zeros(len(sources), BEARING)
    bearings["ray"], bearings["blur_m"] = ray, mounts["std_m"]
    bearings["origin_m"] = np.where(range_m[:, None] > 0, mounts["origin_m"], mounts["centre_m"])
    bearings["frame"] = np.where(line[:, None, None], axes, own_frame)
    bearings["mirror"] = axes[:, 2] * (mounts["two_sided"] & (mounts["dims"] == 2))[:, None]
    bearings["all_round"] = mounts["two_sided"] & line

    # "At least this far" is a wave that was seen as flat, within the interval's half width.
    near, far = 1 / np.maximum(_or([low_m, high_m], np.inf), 1e-9)
    rho = np.where(far > 0, (near + far) / 2, 0.0)
    rho_std = np.where(near > 0, np.maximum((near - rho) / Z_90, SPEED_ERROR * rho), np.inf)
    cone = np.arcsin(np.clip(np.sum(ray * axes[:, 0], -1), -1, 1))
    bearings["measured"] = np.array([cone * line, 0 * rho, rho]).T

    elevation_std = np.radians(_or(elevation_std_deg, UNSTATED_ELEVATION_DEG))
    theta_std = np.radians(_or(theta_std_deg, UNSTATED_THETA_DEG))
    across_std = theta_std * np.maximum(np.cos(elevation), np.minimum(elevation_std, 1))
    across_std = np.hypot(across_std, line * (cone - np.arcsin(np.sin(cone) * (1 - SPEED_ERROR))))
    mounting = np.radians(mounts["std_deg"]) ** 2 + 1e-8
    around = np.where(sensed, elevation_std**2 + mounting, np.inf)
    bearings["variance"] = np.array([across_std**2 + mounting, around, rho_std**2]).T
    return bearings


def _or(values: ArrayLike, unknown: float) -> Reals:
    return np.where(np.isnan(values), unknown, values)
