"""An array in its place."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from rtloc.array.array import Array
from rtloc.jit import Reals


@dataclass(frozen=True, eq=False)
class Station:
    """`heading_deg` is added to the bearings that the array reports.

    `pose_deg` is a heading that its daemon has already added to them, and `north_deg` is the plan's
    bearing of true north. The two `std` say how well it was placed. One that is `moving` has NaN
    for `position_m` while it has no pose.
    """

    name: str
    array: Array
    position_m: Reals
    heading_deg: float = 0.0
    position_std_m: float = 0.05
    heading_std_deg: float = 2.0
    address: str | None = None
    north_deg: float = 0.0
    moving: bool = False
    pose_deg: float = 0.0

    @cached_property
    def placed(self) -> bool:
        return bool(np.isfinite(self.position_m).all())

    @property
    def added_deg(self) -> float:
        """What turns a reported bearing into the site's."""
        return self.heading_deg + self.north_deg

    @property
    def turn_deg(self) -> float:
        """The site's bearing of the array's own +y."""
        return self.added_deg + self.array.heading_deg + self.pose_deg

    @property
    def two_sided(self) -> bool:
        """Whether a source may as well be at the mirror image of where it is reported."""
        return self.array.geometry.dims < 3 and not (self.array.facing or self.array.tilt_deg)

    @cached_property
    def axes(self) -> Reals:
        """`Geometry.axes` in the site's frame."""
        return turned(self.array.geometry.axes, self.turn_deg)

    @cached_property
    def centre_m(self) -> Reals:
        return self.position_m + turned(self.array.geometry.centre_m, self.turn_deg)


def turned(vectors: ArrayLike, heading_deg: float) -> Reals:
    """`vectors` (..., 3) turned clockwise, as seen from above."""
    cos, sin = np.cos(np.radians(heading_deg)), np.sin(np.radians(heading_deg))
    return np.asarray(vectors) @ np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
