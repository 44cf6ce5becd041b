"""Which front ends an input gets."""

from rtloc.array.array import Array
from rtloc.narrowband.front.band import FrontEnd
from rtloc.narrowband.front.stations import Stations, bin_count
from rtloc.narrowband.front.tuned import TunedBand
from rtloc.settings import Settings


def front_ends(
    array: Array, sample_rate_hz: float, carrier_hz: float | None, settings: Settings
) -> list[FrontEnd]:
    """One for each band that is given, or else one that finds the stations.

    A capture is one band if its count is given, or if its window is too short to cut into bins.
    """
    if carrier_hz and not settings.bands_hz and not settings.sources:
        bins = bin_count(len(array), sample_rate_hz, settings)
        if bins:
            return [Stations(array, sample_rate_hz, carrier_hz, bins, settings)]
    bands_hz = settings.bands_hz or [None]
    return [TunedBand(array, sample_rate_hz, carrier_hz, band_hz, settings) for band_hz in bands_hz]
