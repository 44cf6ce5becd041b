"""`rtloc.count_sources` and `rtloc.locate`: one covariance, with no stream and no tracking."""

import math
from functools import lru_cache
from numbers import Integral
from typing import get_args

import numpy as np
from numpy.typing import ArrayLike

from rtloc.array.array import Array
from rtloc.errors import InputError
from rtloc.jit import Complexes
from rtloc.messages import Counter, Locator, Source
from rtloc.methods import counters
from rtloc.methods.eigen import decompose
from rtloc.narrowband.count.auto import auto
from rtloc.narrowband.locate.learnt import LearntLocator
from rtloc.narrowband.locate.locator import NarrowbandLocator, fixes
from rtloc.pipeline.learnt import learnt_locator
from rtloc.pipeline.narrowband import threshold, trained_locator
from rtloc.settings import Settings
from rtloc.track.report import describe
from rtloc.train.situations import PAPER_SNR_DB, half_wave_line


def count_sources(
    covariance: ArrayLike,
    snapshots: float,
    method: Counter = "auto",
    *,
    snr_db: tuple[float, float] = PAPER_SNR_DB,
) -> int:
    """How many sources `covariance`, the mean of x xᴴ over independent `snapshots`, holds.

    A named method is as published, with no presence test. T-GANE's threshold is the one for a
    half-wavelength line and for sources within `snr_db`; one that is new takes seconds to train.
    """
    matrix = _checked(covariance, snapshots)
    if method not in get_args(Counter):
        known = ", ".join(get_args(Counter))
        raise InputError(f"there is no counter {method!r}; choose from {known}")
    if method == "auto":
        # A real sample carries half of what a complex one does.
        return auto(matrix, float(snapshots) if matrix.imag.any() else snapshots / 2)
    counters.check_size(method, len(matrix))
    gap = threshold(half_wave_line(len(matrix)), snapshots, snr_db) if method == "tgane" else 0
    return counters.by_name(method, np.linalg.eigvalsh(matrix), snapshots, gap)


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
    _checked(covariance, snapshots)
    matrix = np.asarray(covariance, dtype=complex)
    if array.channels and len(matrix) > max(array.channels):
        matrix = matrix[np.ix_(array.channels, array.channels)]
    elif len(matrix) != len(array):
        array.check_input(len(matrix))
    locator, correction = _prepared(array, float(frequency_hz), method)
    eigen = decompose(np.ascontiguousarray(matrix * correction))
    if count == 0 or not eigen[0][-1] > 0:
        return []
    region = locator.region.at(array.wavelength_m(frequency_hz))
    located = locator.fit(region, eigen, int(count), float(snapshots))
    if isinstance(locator, LearntLocator):
        located, _ = locator.with_doubts(located, frequency_hz)
    described = (
        describe(array, fix.place, np.hypot(fix.std, fix.bias), fix.level_db)
        for fix in fixes(located)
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
    locator: NarrowbandLocator | None = learnt_locator(array, method)
    if not isinstance(locator, LearntLocator):
        locator = trained_locator(array, array.wavelength_m(frequency_hz), method)
    elif not locator.covers(frequency_hz):
        raise InputError(
            f"the array's model was taught at {locator.frequency_hz:.0f} Hz, too far from "
            f"{frequency_hz:.0f} Hz; use an array with no `model`"
        )
    return locator, np.outer(factors, factors.conj())


def _checked(covariance: ArrayLike, snapshots: float) -> Complexes:
    """`covariance`, scaled to a trace of 1 unless it is 0."""
    matrix = np.asarray(covariance, dtype=complex, order="C")
    if matrix.ndim != 2 or not 2 <= len(matrix) == matrix.shape[1]:
        raise InputError(
            f"a covariance has shape (M, M) with M ≥ 2, not {matrix.shape}; "
            "for samples x of shape (M, L), give x @ x.conj().T / L"
        )
    if not 1 <= snapshots < math.inf:
        raise InputError(f"snapshots is {snapshots}; give the number of samples that were averaged")
    powers = matrix.diagonal().real
    sound = np.isfinite(matrix).all() and powers.min() >= 0
    if not (sound and np.abs(matrix - matrix.conj().T).max() <= 1e-4 * powers.sum()):
        raise InputError("a covariance must be finite and Hermitian; give the mean of x xᴴ")
    return matrix / (powers.sum() or 1.0)
