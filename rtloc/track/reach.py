"""How far out an array can tell range."""

import numpy as np

from rtloc.array.array import Array
from rtloc.array.wavefront import path_jacobian, paths_m
from rtloc.track.report import Z_90

SOUND_PATH_ERROR_M = 0.002
RADIO_PATH_ERROR_WAVELENGTHS = 0.008


def reach_m(array: Array, frequency_hz: float | None = None) -> float:
    """The distance beyond which a 90% interval includes infinity, so that range is null."""
    geometry = array.geometry
    place = np.zeros(geometry.dims + 1)
    if geometry.dims > 1:
        place[1] = 1.0
    jacobian = path_jacobian(geometry.elements_m, place, paths_m(geometry.elements_m, place))
    others = np.c_[np.ones(len(array)), jacobian[:, :-1]]
    curvature_m2 = jacobian[:, -1] - others @ np.linalg.lstsq(others, jacobian[:, -1])[0]
    error_m = SOUND_PATH_ERROR_M
    if frequency_hz:
        speed_m_s = array.wave_speed_m_s(bool(array.carrier_hz) or frequency_hz > 1e5)
        error_m = RADIO_PATH_ERROR_WAVELENGTHS * speed_m_s / frequency_hz
    return float(np.linalg.norm(curvature_m2) / (Z_90 * error_m))
