"""A spatial spectrum to look at. The narrowband locator does not use it."""

import numpy as np

from rtloc.array.geometry import Geometry
from rtloc.jit import Complexes, Reals
from rtloc.narrowband.locate.music import signal_share
from rtloc.narrowband.locate.region import Region
from rtloc.narrowband.locate.response import unit_waves

ELEVATIONS_DEG = {1: [0.0], 2: [0.0, 30.0, 60.0], 3: [-45.0, 0.0, 45.0]}


class Spectrum:
    """On each bearing from the centre, with no heading, the highest over range and elevation."""

    def __init__(self, geometry: Geometry, region: Region) -> None:
        theta_deg = geometry.bearings_deg
        elevations_deg = np.reshape(ELEVATIONS_DEG[region.dims], (-1, 1))
        far = geometry.place(theta_deg, np.inf, elevations_deg).reshape(-1, region.dims + 1)
        rings = region.max_rho / 2 * np.linspace(0, 1, 16 // len(elevations_deg)) ** 2
        places = np.tile(far, (len(rings), 1))
        places[:, -1] = np.repeat(rings, len(far))
        self._waves = unit_waves(region, places).astype(np.complex64)
        self.theta_deg = theta_deg

    def heights(self, covariance: Complexes, count: int) -> Reals:
        """The root of MUSIC's spectrum or, with no source, the beam's power; the peak is 1."""
        if count:
            basis = np.linalg.eigh(covariance).eigenvectors[:, -count:].T
            heights = np.maximum(1 - signal_share(self._waves, basis), 1e-3) ** -0.5
        else:
            heights = np.sum(self._waves.conj() @ covariance * self._waves, axis=1).real
        heights = heights.reshape(-1, len(self.theta_deg)).max(axis=0)
        return heights / max(heights.max(), 1e-300)
