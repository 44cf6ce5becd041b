"""An array at one wavelength, and where its sources can be."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rtloc.array.array import Array
from rtloc.array.geometry import direction, point
from rtloc.errors import InputError
from rtloc.jit import Complexes, Reals

APERTURES = (0.001, 300.0)  # in wavelengths
VISIBLE = 1.05  # the greatest |s| that errors may give a real direction, such as a flat array's rim
SECTOR_MARGIN_DEG = 2.0  # how far outside the sector a source inside it may be placed


class Learnt(NamedTuple):
    """What a survey of S places adds to the spherical wave. `response` has the formula."""

    centres: Reals  # (S, P)
    scales: Reals  # (P,)
    weights: Complexes  # (S, M)
    gains: Complexes  # (M,)


class Region(NamedTuple):
    """Lengths are in wavelengths, and so is the ρ of every place that goes with a region."""

    wavelength_m: float
    elements: Reals  # (M, 3); this and the next three are `Geometry`'s
    axes: Reals
    centre: Reals
    dims: int
    aperture: float
    max_rho: float  # the inverse of the least distance from the centre that is considered
    near: float  # the array file's limits on range,
    far: float
    first_deg: float  # and on bearing, clockwise and with no heading
    width_deg: float
    least_bias: Reals  # (P,), of any place that is found
    learnt: Learnt | None = None

    @classmethod
    def of(cls, array: Array, wavelength_m: float) -> "Region":
        geometry, wavelength_m = array.geometry, float(wavelength_m)
        aperture = geometry.aperture_m / wavelength_m
        if not APERTURES[0] <= aperture <= APERTURES[1]:
            raise InputError(
                f"the array is {aperture:.3g} wavelengths across at this frequency, and must be "
                f"{APERTURES[0]:g} to {APERTURES[1]:g}; check the frequency, the wave's speed, "
                "and that positions are in metres"
            )
        near_m, far_m = array.range_m or (0.0, np.inf)
        first_deg, last_deg = array.theta_deg or (array.heading_deg,) * 2
        return cls(
            wavelength_m,
            geometry.elements_m / wavelength_m,
            geometry.axes,
            geometry.centre_m / wavelength_m,
            geometry.dims,
            aperture,
            wavelength_m / array.nearest_m(geometry.nearest_m),
            near_m / wavelength_m,
            far_m / wavelength_m,
            float(first_deg - array.heading_deg),
            float((last_deg - first_deg) % 360 or 360),
            np.zeros(geometry.dims + 1),
        )

    def at(self, wavelength_m: float) -> "Region":
        """The same array at another wavelength."""
        if (scale := self.wavelength_m / wavelength_m) == 1:
            return self
        return self._replace(
            wavelength_m=wavelength_m,
            elements=self.elements * scale,
            centre=self.centre * scale,
            aperture=self.aperture * scale,
            max_rho=self.max_rho / scale,
            near=self.near * scale,
            far=self.far * scale,
        )


def outside_sector(region: Region, places: Reals) -> NDArray[np.bool_]:
    """Which of `places` (K, P) lie in no real direction, or outside the sector.

    Where a wide spacing makes several places fit alike, this is what chooses between them.
    """
    outside = np.vecdot(places[:, :-1], places[:, :-1]) > (1.0 if region.dims == 1 else VISIBLE**2)
    if region.width_deg < 360:
        theta_deg = np.array([point(region.axes, region.centre, place)[0] for place in places])
        turn_deg = (theta_deg - region.first_deg + SECTOR_MARGIN_DEG) % 360
        outside |= turn_deg > region.width_deg + 2 * SECTOR_MARGIN_DEG
    return outside


def rho_limits(region: Region, place: Reals) -> tuple[float, float]:
    """The least and greatest ρ that the limits on range allow in `place`'s direction.

    They are where the ray from the centre leaves two spheres about the origin, if it starts inside.
    """
    least, most = 0.0, math.inf
    if not region.near and region.far == math.inf:
        return least, most
    along = float(region.centre @ direction(region.axes, place))
    square = float(region.centre @ region.centre)
    if region.far**2 > square:
        least = 1 / (math.sqrt(along**2 + region.far**2 - square) - along)
    if region.near**2 > square:
        most = 1 / (math.sqrt(along**2 + region.near**2 - square) - along)
    return least, most
