"""Each channel's gain, phase and delay, from recordings of a source at known places.

With the expected wave divided out, every bin's principal eigenvector is the channels' error at
that frequency. Its magnitude gives the gains, and a straight line through its phase the rest.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d

from rtloc.array.array import Array
from rtloc.array.scale import doubt_about_scale
from rtloc.array.wavefront import paths_m
from rtloc.diagnose.arrivals import onsets
from rtloc.diagnose.check import signal_faults
from rtloc.diagnose.excerpt import Excerpt
from rtloc.diagnose.signals import shared
from rtloc.diagnose.spectra import covariances
from rtloc.errors import InputError
from rtloc.jit import Complexes, Reals

PASSES = 3
STEADY_WEIGHT = 0.02
MOST_OFFSET_DEG, MOST_SCATTER_DEG = 25.0, 50.0


@dataclass(frozen=True)
class Take:
    """A recording of one source, at a place given as rtloc would report it."""

    name: str
    excerpt: Excerpt
    theta_deg: float
    range_m: float = np.inf
    elevation_deg: float = 0.0


class _Errors(NamedTuple):
    """What is left of the channels' errors: `response` (bins, M), each bin trusted by `weight`."""

    frequency_hz: Reals
    response: Complexes
    weight: Reals

    def scatter_deg(self) -> float:
        """The RMS phase by which the channels differ, echoes and all."""
        mean_square = np.average(np.angle(self._turns()) ** 2, axis=0, weights=self.weight).mean()
        return float(np.degrees(np.sqrt(mean_square)))

    def offset_deg(self) -> float:
        """The RMS phase by which they differ on average over the bins, where echoes cancel."""
        return float(np.degrees(np.angle(self.weight @ self._turns()).std()))

    def _turns(self) -> Complexes:
        return self.response * self.response.sum(axis=1, keepdims=True).conj()


def calibrate(array: Array, takes: list[Take]) -> tuple[Array, list[float]]:
    """`array` with its errors measured afresh, and by what phase each take disagrees, in °."""
    carrier_hz = takes[0].excerpt.carrier_hz
    array = replace(array, gain_db=None, phase_deg=None, delay_s=None, carrier_hz=carrier_hz)
    if doubt := doubt_about_scale(array, carrier_hz):
        raise InputError(doubt)
    for take in takes:
        if faults := signal_faults(take.excerpt, array):
            raise InputError(f"{take.name}: {faults[0].text}")
        if take.excerpt.carrier_hz != carrier_hz:
            raise InputError(
                f"{takes[0].name} and {take.name} are not at one frequency, and a phase holds at "
                "only one; calibrate each frequency into its own file"
            )
    lags = takes[0].excerpt.cells(_expecting(array, takes[0]))[1]
    array = _plus(array, 0.0, 0.0, lags / takes[0].excerpt.rate_hz)
    for number in range(PASSES):
        left = [_measure(array, take, is_aligned=number > 0) for take in takes]
        pooled = _Errors(*map(np.concatenate, zip(*left, strict=True)))
        array = _plus(array, *_fit(pooled))
    if carrier_hz is None:
        array = _as_delays(array, pooled)
    offsets_deg = [_agreement_deg(array, take) for take in takes]
    return _rounded(array, takes[0].excerpt.rate_hz), offsets_deg


def _agreement_deg(array: Array, take: Take) -> float:
    left = _measure(array, take, is_aligned=True)
    if left.offset_deg() > MOST_OFFSET_DEG or left.scatter_deg() > MOST_SCATTER_DEG:
        raise InputError(
            f"no errors of the channels turn {take.name} into the wave from its place; check the "
            "places given, that each recording has one source, and the wiring with `rtloc check`"
        )
    return left.offset_deg()


def _expecting(array: Array, take: Take) -> Array:
    """`array` with the wave from the take's place counted among its errors."""
    geometry, carrier_hz = array.geometry, take.excerpt.carrier_hz
    place = geometry.place(take.theta_deg - array.heading_deg, take.range_m, take.elevation_deg)
    path_m = paths_m(geometry.elements_m, place)
    delay_s = path_m / array.wave_speed_m_s(iq=carrier_hz is not None)
    gain_db = -20 * np.log10(1 + place[-1] * path_m)
    return _plus(array, gain_db, -360 * (carrier_hz or 0) * delay_s, delay_s)


def _measure(array: Array, take: Take, is_aligned: bool) -> _Errors:
    cells, lags = take.excerpt.cells(_expecting(array, take))
    if lags.any():
        raise InputError(
            f"the channels' lags in {take.name} are not those of the first recording; "
            "record every place without restarting the device, and check the places given"
        )
    values = cells.values.astype(complex)
    if take.excerpt.carrier_hz is None:  # favour direct sound over the room's echoes
        power = (np.abs(values) ** 2).mean(axis=2) + 1e-30
        weight = onsets(power) + STEADY_WEIGHT
        if is_aligned:
            weight *= (np.abs(values.mean(axis=2)) ** 2 / power) ** 2
        values *= np.sqrt(weight)[..., None]
    covariance, diagonal = covariances(values), np.arange(len(array))
    strengths, vectors = np.linalg.eigh(covariance)
    purity = 1 - strengths[:, -2] / (strengths[:, -1] + 1e-300)
    weight = purity**8 * np.clip(shared(cells).mean(axis=1) / 0.3, 1e-6, 1) ** 2  # not noise
    if take.excerpt.carrier_hz:  # go by the SNR; but in a room, a loud bin has loud echoes too
        weight /= 1.001 - purity
    else:  # a tone's skirts are no news
        level = power.mean(axis=1)
        weight *= np.minimum(20 * level / maximum_filter1d(level, 9), 1)
    for _ in range(3):  # the diagonal holds each channel's own noise, which would pass for gain
        covariance[:, diagonal, diagonal] = strengths[:, -1:] * np.abs(vectors[..., -1]) ** 2
        strengths, vectors = np.linalg.eigh(covariance)
    return _Errors(cells.frequency_hz, vectors[..., -1], weight / weight.sum())


def _fit(errors: _Errors) -> tuple[Reals, Reals, Reals]:
    """(gain_db, phase_deg, delay_s), each (M,), relative to the array as a whole."""
    frequency_hz, response, weight = errors
    gain_db = np.average(20 * np.log10(np.abs(response) + 1e-30), axis=0, weights=weight)
    turn = np.exp(1j * np.angle(response * response[:, :1].conj()))
    centre_hz = np.average(frequency_hz, weights=weight)
    spread_hz = np.sqrt(np.average((frequency_hz - centre_hz) ** 2, weights=weight))
    is_tone = spread_hz < 3 * np.diff(np.unique(frequency_hz)).min(initial=np.inf)
    delay_s = np.zeros(turn.shape[1])
    if not is_tone:
        delay_s = _slopes_s(frequency_hz, weight[:, None] * turn, 1 / spread_hz)
    phase = np.angle(weight @ (turn * np.exp(2j * np.pi * np.outer(frequency_hz, delay_s))))
    return gain_db - gain_db.mean(), np.degrees(phase), delay_s


def _as_delays(array: Array, left: _Errors) -> Array:
    """`array` with its phases, but for reversals, turned into the delays that match them best.

    Microphones seldom shift every frequency alike, but a room's echoes make them seem to. So the
    phases stay only if leaving them out would add much to the error that is `left` anyway.
    """
    frequency_hz, _, weight = left
    reversal_deg = 180 * np.rint(np.array(array.phase_deg) / 180)
    phase_deg = array.phase_deg - reversal_deg
    period_s = weight @ frequency_hz / (weight @ frequency_hz**2)
    lost = np.sqrt(np.average((1 - frequency_hz * period_s) ** 2, weights=weight))
    if lost > 0.1 and lost * phase_deg.std() > left.scatter_deg():  # one tone loses nothing
        return array
    return _plus(array, 0.0, -phase_deg, -phase_deg / 360 * period_s)


def _slopes_s(frequency_hz: Reals, turn: Complexes, lobe_s: float) -> Reals:
    """The delay of each column of `turn` (bins, M): the peak of |Σ turn exp(2πj f τ)|."""
    reach_s = min(8 * lobe_s, 0.25 / np.diff(np.unique(frequency_hz)).min())
    delay_s = np.zeros(turn.shape[1])
    for steps in (257, 17, 17, 17, 17):
        tried_s = np.linspace(-reach_s, reach_s, steps)
        undone = turn * np.exp(2j * np.pi * np.outer(frequency_hz, delay_s))
        peak = np.abs(np.exp(2j * np.pi * np.outer(tried_s, frequency_hz)) @ undone)
        delay_s, reach_s = delay_s + tried_s[peak.argmax(axis=0)], tried_s[1] - tried_s[0]
    return delay_s


def _plus(
    array: Array, gain_db: Reals | float, phase_deg: Reals | float, delay_s: Reals | float
) -> Array:
    def total(known: tuple[float, ...] | None, more: Reals | float) -> tuple[float, ...]:
        return tuple(np.zeros(len(array)) + (known or 0) + more)

    return replace(
        array,
        gain_db=total(array.gain_db, gain_db),
        phase_deg=total(array.phase_deg, phase_deg),
        delay_s=total(array.delay_s, delay_s),
    )


def _rounded(array: Array, rate_hz: float) -> Array:
    """Relative to the median channel, and with no more digits than mean anything."""
    turn, delay_s = np.exp(1j * np.radians(array.phase_deg or 0)), np.array(array.delay_s)
    typical = turn[np.abs(turn[:, None] - turn).sum(axis=1).argmin()]
    return replace(
        array,
        gain_db=tuple(np.round(array.gain_db or 0, 3) + 0.0),
        phase_deg=tuple(np.degrees(np.angle(turn / typical)).round(3) + 0.0),
        delay_s=tuple((delay_s - np.median(delay_s)).round(5 + int(np.log10(rate_hz))) + 0.0),
    )
