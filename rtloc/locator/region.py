"""An array at one wavelength, and where its sources can be."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rtloc.array.array import Array
from rtloc.array.geometry import direction, point
from rtloc.jit import Reals, kernel

MARGIN = 0.02  # what a direction may err by and not be hidden, as a cosine or in radians


@dataclass(frozen=True, eq=False)
class Region:
    """Lengths, and the ρ of places, are in wavelengths."""

    array: Array
    wavelength_m: float

    @cached_property
    def elements(self) -> Reals:
        return self.array.geometry.elements_m / self.wavelength_m

    @cached_property
    def dims(self) -> int:
        return self.array.geometry.dims

    @cached_property
    def aperture(self) -> float:
        return self.array.geometry.aperture_m / self.wavelength_m

    @cached_property
    def max_rho(self) -> float:
        """The inverse of the least distance from the centre at which a source is looked for."""
        geometry = self.array.geometry
        nearest_m = geometry.nearest_m
        if self.array.range_m:
            stated_m = self.array.range_m[0] - float(np.linalg.norm(geometry.centre_m))
            nearest_m = min(nearest_m, max(stated_m, nearest_m / 2))
        return self.wavelength_m / nearest_m

    @cached_property
    def sector_deg(self) -> tuple[float, float]:
        """The first bearing allowed, with no heading, and the clockwise width from there."""
        first, last = self.array.theta_deg or (0.0, 360.0)
        return float(first - self.array.heading_deg), float((last - first) % 360 or 360)

    def rho_limits(self, places: Reals) -> Reals:
        """The least and greatest ρ that the array file allows in each place's direction, (K, 2)."""
        geometry = self.array.geometry
        near_m, far_m = self.array.range_m or (0.0, np.inf)
        limits = _rho_limits(geometry.axes, geometry.centre_m, places, float(near_m), float(far_m))
        return limits * self.wavelength_m

    def hidden(self, places: Reals) -> int:
        """How many of `places` (K, P) lie in no real direction, or outside the array file's sector.

        Where a wide spacing makes several places fit alike, this is what chooses between them.
        """
        geometry = self.array.geometry
        return _hidden(
            geometry.axes, geometry.centre_m / self.wavelength_m, places, *self.sector_deg
        )


@kernel
def _hidden(axes: Reals, centre: Reals, places: Reals, first_deg: float, width_deg: float) -> int:
    hidden = 0
    for place in places:
        length = 0.0
        for d in range(len(place) - 1):
            length += place[d] ** 2
        turn_deg = (point(axes, centre, place)[0] - first_deg + np.degrees(MARGIN)) % 360
        hidden += length > (1 + MARGIN) ** 2 or turn_deg > width_deg + 2 * np.degrees(MARGIN)
    return hidden


@kernel
def _rho_limits(axes: Reals, centre_m: Reals, places: Reals, near_m: float, far_m: float) -> Reals:
    """Where each ray from the centre leaves the two spheres about the origin, if it starts inside."""
    limits = np.empty((len(places), 2))
    offset_m2 = centre_m[0] ** 2 + centre_m[1] ** 2 + centre_m[2] ** 2
    for k in range(len(places)):
        x, y, z = direction(axes, places[k])
        along_m = x * centre_m[0] + y * centre_m[1] + z * centre_m[2]
        limits[k, 0], limits[k, 1] = 0.0, np.inf
        for end, radius_m in enumerate((far_m, near_m)):
            if radius_m**2 > offset_m2:
                limits[k, end] = 1 / (np.sqrt(along_m**2 + radius_m**2 - offset_m2) - along_m)
    return limits
