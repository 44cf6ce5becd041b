"""Whether an array's positions can be metres. That depends on the wave, so a file cannot say."""

import numpy as np

from rtloc.array.array import SOUND_M_S, Array

# The smallest microphone boards are 4 cm across with 1 cm between neighbours, so in centimetres
# every one of them passes both limits. Arrays that really are this wide are packed more densely.
WIDEST_M = 3.5
SPARSEST_M = 0.6
NARROWEST_M = 0.004
SPARSEST_WAVELENGTHS = 8.0  # radio arrays keep some pair near half a wavelength


def doubt_about_scale(array: Array, carrier_hz: float | None) -> str | None:
    """Why the positions are unlikely to be metres, and the remedy; None if they may well be."""
    apart_m = np.linalg.norm(array.positions_m[:, None] - array.positions_m, axis=2)
    closest_m, aperture_m = float(apart_m[apart_m > 0].min()), array.geometry.aperture_m
    speed_m_s = array.wave_speed_m_s(iq=carrier_hz is not None)
    if carrier_hz is not None:
        wavelengths = closest_m * carrier_hz / speed_m_s
        too_wide = wavelengths > SPARSEST_WAVELENGTHS
        size = f"its closest elements are {closest_m:.3g} m apart, or {wavelengths:.0f} wavelengths"
    elif aperture_m < NARROWEST_M:
        return f"the array is only {aperture_m * 1000:.2g} mm across; give its positions in metres"
    else:
        in_air = SOUND_M_S / max(speed_m_s, SOUND_M_S)
        too_wide = aperture_m * in_air > WIDEST_M and closest_m * in_air > SPARSEST_M
        size = f"it is {aperture_m:.4g} m across, with no two microphones within {closest_m:.3g} m"
    if array.large or not too_wide:
        return None
    return (
        f"are the array's positions in centimetres or millimetres? As metres, {size}. "
        "Give them in metres or, if that size is right, add `large = true` to the array file"
    )
