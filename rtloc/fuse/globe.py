"""Latitude and longitude on WGS 84, and the flat plan on which bearings are crossed."""

import math

from geographiclib.geodesic import Geodesic

from rtloc.angles import wrap_deg


class Globe:
    """The azimuthal equidistant projection about the first place that it is given.

    Within 100 km of there, a radio path is straight on the plan to 0.01°.
    """

    def __init__(self) -> None:
        self._origin_deg: tuple[float, float] | None = None

    def to_plan(self, latitude_deg: float, longitude_deg: float) -> tuple[float, float, float]:
        """(x_m, y_m, north_deg), where the last is the plan's bearing of true north there."""
        self._origin_deg = self._origin_deg or (latitude_deg, longitude_deg)
        path = Geodesic.WGS84.Inverse(*self._origin_deg, latitude_deg, longitude_deg)
        azimuth = math.radians(path["azi1"])
        north_deg = wrap_deg(path["azi1"] - path["azi2"])
        return path["s12"] * math.sin(azimuth), path["s12"] * math.cos(azimuth), north_deg

    def from_plan(self, x_m: float, y_m: float) -> tuple[float, float]:
        """(latitude_deg, longitude_deg)."""
        assert self._origin_deg is not None
        azimuth_deg = math.degrees(math.atan2(x_m, y_m))
        path = Geodesic.WGS84.Direct(*self._origin_deg, azimuth_deg, math.hypot(x_m, y_m))
        return path["lat2"], path["lon2"]
