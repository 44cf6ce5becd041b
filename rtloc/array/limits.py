"""Limits: on an array's size, and on where its sources are."""

from rtloc.angles import wrap_deg
from rtloc.errors import InputError

MAX_ELEMENTS = 128
MAX_CHANNELS = 1024
FARTHEST_M = 1e6

Span = tuple[float, float]  # [from, to]


def beyond_deg(theta_deg: float, sector_deg: Span | None) -> float:
    """How far a bearing is outside a sector that runs clockwise; negative inside."""
    if sector_deg is None:
        return -180.0
    first_deg, last_deg = sector_deg
    half = ((last_deg - first_deg) % 360 or 360) / 2
    return abs(wrap_deg(theta_deg - first_deg - half)) - half


def check_limits(
    theta_deg: Span | None, range_m: Span | None, elevation_deg: Span | None = None
) -> None:
    if range_m and not (len(range_m) == 2 and 0 <= range_m[0] < range_m[1]):
        raise InputError("`range_m` must be [nearest, farthest], such as [0.3, 3.0]")
    if theta_deg and not (
        len(set(theta_deg)) == len(theta_deg) == 2 and all(abs(end) <= 360 for end in theta_deg)
    ):
        raise InputError("`theta_deg` must be [from, to] clockwise, such as [-60, 60]")
    if elevation_deg and not -90 <= elevation_deg[0] < elevation_deg[1] <= 90:
        raise InputError("`elevation_deg` must be [lowest, highest] within ±90, such as [0, 30]")
