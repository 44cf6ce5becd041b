"""`rtloc.locate`: the narrowband locator on one covariance, with no stream and no tracking."""

import math
from functools import lru_cache
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from rtloc.array.array import Array
from rtloc.errors import InputError
from rtloc.jit import Complexes
from rtloc.messages import Locator, Source
from rtloc.narrowband.count.auto import checked_covariance
from rtloc.narrowband.locate.locator import NarrowbandLocator
from rtloc.settings import Settings
from rtloc.track.report import describe


def locate(
    covariance: ArrayLike,
    array: Array,
    frequency_hz: float,
    count: int,
    snapshots: float,
    method: Locator = "auto",
) -> list[Source]:
    """The `count` sources in `covariance`, the mean of x xᴴ over `snapshots`, by rising bearing.

    x holds one complex sample of each input channel or, if the array lists `channels`, it may hold
    only the elements'. Unless the array gives a speed, waves are radio if it has a carrier or the
    frequency is above 100 kHz. A source clearly outside the array file's limits is left out, and
    `music` gives fewer sources than asked if it cannot resolve them. A new array trains a model.
    """
    if not 0 < frequency_hz < math.inf:
        raise InputError(f"frequency_hz is {frequency_hz}; give the sources' frequency, above 0")
    if not isinstance(count, Integral) or not 0 <= count < len(array):
        raise InputError(
            f"count is {count}; {len(array)} elements can locate from 0 to {len(array) - 1} sources"
        )
    checked_covariance(covariance, snapshots)
    matrix = np.asarray(covariance, dtype=complex)
    if array.channels and len(matrix) > max(array.channels):
        matrix = matrix[np.ix_(array.channels, array.channels)]
    elif len(matrix) != len(array):
        array.check_input(len(matrix))
    locator, correction = _prepared(array, float(frequency_hz), method)
    described = (
        describe(array, fix.place, np.hypot(fix.std, fix.bias), fix.level_db, id=0)
        for fix in locator.locate(matrix * correction, int(count), snapshots)
    )
    sources = sorted(filter(None, described), key=lambda source: source.theta_deg)
    for number, source in enumerate(sources):
        source.id = number
    return sources


@lru_cache(maxsize=16)
def _prepared(
    array: Array, frequency_hz: float, method: Locator
) -> tuple[NarrowbandLocator, Complexes]:
    """The locator, and what multiplies a covariance to remove the array's measured errors."""
    factors = array.correction(0.0 if array.is_radio(frequency_hz) else frequency_hz)
    method = Settings(locator=method).locator
    locator = NarrowbandLocator(array, array.wavelength_m(frequency_hz), method)
    return locator, np.outer(factors, factors.conj())
