"""What one array's onset says of where its source is.

It is the onset of a given source with the chance q, and is then spread about the way to it:

    f = t(sine | σ) × t(cos elevation | LEVEL_STD),    σ² = (PHASE_RAD / k r)² / w^(4/3) + σ₀²

t is Student's density, k the onset's wavenumber, r half the aperture and w its weight. Echoes from
floors and ceilings are steep, so elevation says more about whose it is than about where.
"""

import math
from collections.abc import Sequence

import numpy as np

from rtloc.fuse.bearings import Bearings, measure
from rtloc.fuse.likelihood import BEHIND, TAILS
from rtloc.fuse.station import Station
from rtloc.jit import Reals, kernel
from rtloc.messages import Onset, Source

# These were fitted to small boards in simulated rooms.
CAUGHT, HALF_WEIGHT = 0.8, 1.8  # q for a heavy onset. Its odds rise as w², and are even at this
PHASE_RAD = 0.36  # the error at the array's rim, at a weight of 1
ECHO_STD_DEG = 1.3  # the part of σ₀ that echoes give all of a talker's onsets. Heading is the rest
SHRINK, LEVEL_STD = 0.96, 0.12  # what diffuse sound leaves of an elevation's cosine, and its error

ONSET = np.dtype(
    [
        ("weight", float),  # 0 in a slot that has none
        ("axis", float, 3),  # the way to its source has the component `sine` along this,
        ("sine", float),
        ("variance", float),
        ("ahead", float, 3),  # and none against this
        ("level", float),  # the cosine of its elevation, or −1 if that is not sensed
        ("uniform", float),  # f for one that points anywhere
        ("caught", float),  # q
        # Beside the array's other onsets:
        ("neighbours", float),  # the sum of f over them,
        ("others", float),  # and their number
        ("ratio", float),  # q / g
        ("tried", bool),  # as the start of a search
    ],
    align=True,
)


def shared_variance(station: Station) -> float:
    """σ₀², in rad²."""
    return math.radians(math.hypot(ECHO_STD_DEG, station.heading_std_deg)) ** 2


def measure_onsets(
    stations: Sequence[Station], onsets: Sequence[Onset]
) -> tuple[np.ndarray, Bearings]:
    """Each one's ONSET, as heard from its station, and its bearing on the plan."""
    sources = [Source(0, True, each.theta_deg, *[None] * 6) for each in onsets]
    bearings, new = measure(stations, sources, flat=True), np.zeros(len(onsets), ONSET)
    new[["weight", "variance", "level", "uniform", "caught"]] = [*map(_numbers, stations, onsets)]
    new["axis"], new["sine"] = bearings["frame"][:, 0], np.sin(bearings["measured"][:, 0])
    new["ahead"] = bearings["frame"][:, 1] * ~bearings["all_round"][:, None]
    return new, bearings


def _numbers(station: Station, onset: Onset) -> tuple[float, ...]:
    array, weight, elevation_deg = station.array, onset.weight, onset.elevation_deg
    rim_rad = math.pi * array.geometry.aperture_m * onset.centre_hz / array.wave_speed_m_s(iq=False)
    variance = PHASE_RAD**2 / (rim_rad**2 * weight ** (4 / 3) + 1e-9) + shared_variance(station)
    level = -1.0 if elevation_deg is None else math.cos(math.radians(elevation_deg))
    uniform = 1 / 2 if array.geometry.dims == 1 else 1 / math.tau
    return weight, variance, level, uniform, CAUGHT * weight**2 / (weight**2 + HALF_WEIGHT**2)


@kernel
def compare(
    onset: np.void, x: float, y: float, z: float, level: float, blur: float
) -> tuple[float, float, float]:
    """(f, the sine's error, its robust precision) for a source that `way` describes."""
    axis, ahead = onset["axis"], onset["ahead"]
    if ahead[0] * x + ahead[1] * y + ahead[2] * z < -BEHIND:
        return 0.0, 0.0, 0.0
    error = axis[0] * x + axis[1] * y + axis[2] * z - onset["sine"]
    density, precision = _student(error, onset["variance"] + blur)
    if onset["level"] >= 0:
        density *= _student(level - onset["level"], LEVEL_STD**2)[0]
    return density, error, precision


@kernel
def _student(error: float, variance: float) -> tuple[float, float]:
    """Student's density for `TAILS` = 4, and the error's robust precision."""
    precision = TAILS / (TAILS * variance + error**2)
    return 0.375 * (precision * variance) ** 2 * math.sqrt(precision), precision


@kernel
def way(mount: np.void, point_m: Reals) -> tuple[float, float, float, float, float]:
    """From an array to a point or its mirror image: the unit vector, its level and its variance."""
    origin_m, mirror = mount["origin_m"], mount["mirror"]
    x, y, z = point_m[0] - origin_m[0], point_m[1] - origin_m[1], point_m[2] - origin_m[2]
    fold = 2 * min(x * mirror[0] + y * mirror[1] + z * mirror[2], 0.0)
    x, y, z = x - fold * mirror[0], y - fold * mirror[1], z - fold * mirror[2]
    r = math.sqrt(x * x + y * y + z * z) + 1e-9
    return x / r, y / r, z / r, SHRINK * math.sqrt(x * x + y * y) / r, (mount["blur_m"] / r) ** 2
