"""How far out an array can tell range."""

import numpy as np

from rtloc.array.array import Array
from rtloc.array.wavefront import path_jacobian, paths_m
from rtloc.track.report import Z_90
from rtloc.wideband.build import Build

PHASE_ERROR_RAD = 0.05  # of each channel of a well calibrated narrowband array


def reach_m(array: Array, frequency_hz: float | None = None) -> float:
    """The distance beyond which a 90% interval takes in infinity, so that range is null.

    It is for a clear source on the array's best side: at `frequency_hz`, or else wideband sound.
    With c the part of ∂path/∂ρ that no change of direction mimics, and e each path's error,

        reach = |c| / (1.645 e)
    """
    geometry = array.geometry
    place = np.zeros(geometry.dims + 1)
    if geometry.dims > 1:
        place[1] = 1.0
    jacobian = path_jacobian(geometry.elements_m, place, paths_m(geometry.elements_m, place))
    others = np.c_[np.ones(len(array)), jacobian[:, :-1]]
    curvature_m2 = jacobian[:, -1] - others @ np.linalg.lstsq(others, jacobian[:, -1])[0]
    if frequency_hz:
        error_m = PHASE_ERROR_RAD / (2 * np.pi) * array.wavelength_m(frequency_hz)
    else:
        error_m = Build.of(array).least_error_m
    return float(np.linalg.norm(curvature_m2) / (Z_90 * error_m))
