"""What a front end hands on: the covariance of each band, and the time scale of its window."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from numpy.typing import NDArray

from rtloc.errors import InputError
from rtloc.jit import Complexes, Reals

WINDOW_S = 0.2  # by default, unless the band is so narrow that this holds too few snapshots
FEWEST_SNAPSHOTS = 64  # below this, the laws behind the tests of presence do not hold well
MAX_STORED = 1 << 24  # numbers that one stage may keep


class Spectra(NamedTuple):
    """The power spectra of K beams within a band."""

    offsets_hz: Reals  # (F,), from the band's centre
    shares: Reals  # (K, F); each row sums to 1 or 0
    step_hz: float
    averages: float  # the independent values behind a whole row


class Band(NamedTuple):
    """One band in one window, with the array's measured errors removed."""

    covariance: Complexes  # (M, M)
    snapshots: float  # fewer than its samples, if the noise is coloured or comes in bursts
    centre_hz: float  # for IQ, a radio frequency
    width_hz: float
    age_s: float  # this and `fresh` are as in a `Fix`
    fresh: float
    kurtosis: float  # 1 if the power is steady
    spectra: Callable[[Complexes], Spectra]  # of the beams with these weights, shape (K, M)
    saddle: float = 0.0  # the least power in a hertz that the channels share since the band below
    noise: float = math.inf  # the power that a channel has beside the band, in as many hertz


CarrierTest = Callable[[Complexes], bool]  # whether the channels' mean is a carrier, and no offset


class FrontEnd(Protocol):
    centre_hz: float
    window_s: float
    full_snapshots: float  # that a window of white noise holds

    def update(self, samples: NDArray[Any], is_carrier: CarrierTest) -> list[Band]:
        """Slide on by the (frames, M) samples of one update. The bands rise in frequency."""

    def empty(self) -> None:
        """Start the window afresh, on samples that follow on."""

    def reset(self) -> None:
        """Start afresh after a gap."""

    def skew_s(self) -> Reals | None:
        """How late each channel still is (NaN if unknown), or None if none is clearly late."""

    def spectrum(self) -> tuple[Reals, Reals]:
        """Rising frequencies in Hz, and the power that an element has in the bin at each."""


def fewest_snapshots(elements: int) -> int:
    return max(FEWEST_SNAPSHOTS, 4 * elements)


def window_length_s(
    asked_s: float | None, width_hz: float, elements: int, updates_per_s: float
) -> float:
    """A whole number of updates, or else part of one."""
    least_s = fewest_snapshots(elements) / width_hz
    if asked_s is not None and asked_s < least_s / 2:
        raise InputError(
            f"a window of {asked_s:g} s holds {asked_s * width_hz:.0f} snapshots of this band; "
            f"make `window` at least {0.505 * least_s:.3g} s, or widen `band`"
        )
    window_s = asked_s or max(WINDOW_S, least_s)
    slots = window_s * updates_per_s
    if slots * elements**2 > MAX_STORED:
        raise InputError(
            f"a window of {slots:.0f} updates is too long for {elements} elements; "
            "shorten `window` or lower `updates`"
        )
    return round(slots) / updates_per_s if slots > 1 else window_s
