"""What `rtloc fuse` says. Attributes carry the names of the wire format (docs/fusion.md).

Everything is in the site's frame: metres, z up, and bearings clockwise from +y. On the globe, x is
east and y is north of the first station.
"""

from dataclasses import dataclass, field
from typing import Literal

from rtloc.messages import VERSION, Kind

DEFAULT_ADDRESS = "tcp://127.0.0.1:5557"

ArrayState = Literal["waiting", "starting", "running", "late", "no_input", "fault", "gone", "ended"]


@dataclass(slots=True, kw_only=True)
class Position:
    """One source. What cannot be told yet is None, which may be its whole place.

    `std_m` is the RMS error on the floor plan. The source is within an ellipse 95% of the time:
    its half axes are `major_m`, which lies on the bearing `major_deg`, and `minor_m`.
    """

    id: int
    active: bool
    kind: Kind | None = None
    label: str | None = None
    x_m: float | None = None
    y_m: float | None = None
    z_m: float | None = None
    std_m: float | None = None
    arrays: list[str] = field(default_factory=list)
    centre_hz: float | None = None
    latitude_deg: float | None = None
    longitude_deg: float | None = None
    major_m: float | None = None
    minor_m: float | None = None
    major_deg: float | None = None


@dataclass(slots=True, kw_only=True)
class Positions:
    """The topic `positions`: every source at `time_s`."""

    v: int = VERSION
    stream: str
    run: int
    seq: int
    time_s: float
    unix_s: float | None
    count: int
    sources: list[Position]


@dataclass(slots=True, kw_only=True)
class Ray:
    """One of an array's own sources. `source` is the id of the position that it belongs to.

    A line that may hear from either side also has `mirror_deg`, the bearing behind it.
    """

    id: int
    active: bool
    theta_deg: float
    theta_std_deg: float
    mirror_deg: float | None = None
    range_m: float | None = None
    source: int | None = None


@dataclass(slots=True, kw_only=True)
class ArrayView:
    """One array of the site. A moving one has no place until its first pose.

    `heading_deg` is where its own +y points, and `line_deg` the bearing along which a line lies.
    `clock_s` is how far its clock is ahead, where that is known.
    """

    name: str
    x_m: float | None
    y_m: float | None
    z_m: float | None
    heading_deg: float
    line_deg: float | None = None
    latitude_deg: float | None = None
    longitude_deg: float | None = None
    state: ArrayState
    clock_s: float | None = None
    rays: list[Ray] = field(default_factory=list)


@dataclass(slots=True, kw_only=True)
class SiteView:
    """The topic `site`, for displays: the arrays and their bearings. It precedes `positions`."""

    v: int = VERSION
    stream: str
    run: int
    time_s: float
    arrays: list[ArrayView]
