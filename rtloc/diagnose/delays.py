"""Evidence from wideband sound: how much later each source reaches each channel."""

from dataclasses import dataclass

import numpy as np

from rtloc.array.geometry import Geometry
from rtloc.array.wavefront import all_paths_m
from rtloc.diagnose.arrivals import Arrival, find_arrivals
from rtloc.diagnose.evidence import Wirings
from rtloc.diagnose.spectra import Cells
from rtloc.jit import Integers, Reals

TOLERANCE_WAVELENGTHS = 1 / 14  # of the root sum square over 8 channels: 6 mm for speech
AMBIGUOUS = 0.7  # a correlation with a trough this deep does not show which cycle is its peak
SPEECH_EVENNESS = 0.6
LEAST_BINS = 16
LINE_BINS, ONE_LINE = 7, 0.99  # with this share of the power, a tone's skirts pass for a wide band
SLOWEST = 1.03  # direction cosines may pass 1 by this much, since cold air slows sound
CLOSEST_M = 0.15  # nearer than this, curvature would excuse a small board's faults


@dataclass
class Delays:
    """`paths_m` (K, M) is each source's distance from each channel, but for a constant.

    `sign` (M,) is each channel's polarity, which an arrival shows whatever the geometry.
    """

    paths_m: Reals
    sign: Reals
    weight: Reals
    tolerance_m: float
    longest_lag_m: float
    max_misfit: float = 0.88
    descents: int = 3

    @classmethod
    def of(cls, cells: Cells, shared: Reals, speed_m_s: float) -> "Delays | None":
        """None if no source is wide enough in frequency to give its delays."""
        heard = np.flatnonzero(shared.mean(axis=1) > 0.02)
        if len(heard) < LEAST_BINS or _is_one_line(cells):
            return None
        band = slice(heard[0], heard[-1] + 1)
        cells = Cells(cells.values[band], cells.frequency_hz[band], cells.bin_hz)
        arrivals = find_arrivals(cells)
        sign = np.where(sum(arrival.strength * arrival.sign for arrival in arrivals) < 0, -1.0, 1.0)
        arrivals = [arrival for arrival in arrivals if (arrival.sign == sign).all()]
        if not arrivals or not (frequency_hz := _sharpness_hz(cells, arrivals)):
            return None
        paths_m = speed_m_s * np.array([arrival.delay_s for arrival in arrivals])
        strength = np.array([arrival.strength for arrival in arrivals])
        spread = np.sqrt(max(len(sign), 8) / 8) / min(_evenness(cells) / SPEECH_EVENNESS, 1)
        tolerance_m = TOLERANCE_WAVELENGTHS * spread * speed_m_s / frequency_hz
        longest_lag_m = speed_m_s / cells.bin_hz / 2
        return cls(paths_m, sign, strength / strength.sum(), tolerance_m, longest_lag_m)

    def fit(self, geometry: Geometry, wirings: Wirings) -> tuple[Reals, Reals]:
        count = len(geometry.elements_m)
        heard_m = self.paths_m - wirings.lag_m[:, None]
        heard_m = np.take_along_axis(heard_m, wirings.order[:, None], axis=2).reshape(-1, count)
        places, error_m = _nearest_waves(geometry, heard_m)
        unsensed_m2 = (geometry.elements_m[:, geometry.dims :] ** 2).sum()
        error = count * error_m.var(axis=1) / (self.tolerance_m**2 + unsensed_m2)
        shape = len(wirings.order), len(self.weight)
        return error.reshape(shape), places.reshape(*shape, -1)

    def admits(self, geometry: Geometry) -> bool:
        return True

    def starts(self, geometry: Geometry) -> list[Integers]:
        """The orders in which one source's delays rank as those of a wave from somewhere do."""
        widest = np.argmax(self.weight * self.paths_m.std(axis=1))
        ranges_m = geometry.aperture_m * np.array([[0.7], [1.5], [np.inf]])
        places = geometry.place(np.arange(0.5, 360, 4), ranges_m).reshape(-1, geometry.dims + 1)
        ranks = all_paths_m(geometry.elements_m, places).argsort().argsort()
        return list(np.argsort(self.paths_m[widest])[ranks])

    def suspects(self, geometry: Geometry, order: Integers) -> list[int]:
        error_m = _nearest_waves(geometry, self.paths_m[:, order])[1]
        error_m -= np.median(error_m, axis=1, keepdims=True)
        return np.argsort(-self.weight @ np.abs(error_m))[:12].tolist()


def _nearest_waves(geometry: Geometry, heard_m: Reals) -> tuple[Reals, Reals]:
    """The place (N, D + 1) that best explains each row of paths (N, M), and what it leaves.

    Squaring the distance makes the wave linear in s and ρ (Smith and Abel, 1987):

        path = −s·p + ρ (|p|² − path²) / 2

    The paths are known only but for a constant, which a few rounds find.
    """
    elements_m, count = geometry.elements_m, len(geometry.elements_m)
    spanned_m = elements_m[:, : geometry.dims]
    to_cosines = -np.linalg.pinv(spanned_m).T
    beyond_plane = np.eye(count) - 1 / count + to_cosines @ spanned_m.T
    shortest = 1 / SLOWEST if geometry.dims == 3 else 0
    error_m = heard_m
    for _ in range(4):
        paths_m = heard_m - error_m.mean(axis=1, keepdims=True)
        bend = ((elements_m**2).sum(axis=1) - paths_m**2) / 2
        curve = bend @ beyond_plane
        rho = (curve * paths_m).sum(axis=1) / ((curve**2).sum(axis=1) + 1e-18)
        rho = np.clip(rho, 0, 1 / max(geometry.aperture_m / 5, CLOSEST_M))[:, None]
        cosines = (paths_m - rho * bend) @ to_cosines
        length = np.linalg.norm(cosines, axis=1, keepdims=True) + 1e-12
        places = np.c_[cosines * np.clip(length, shortest, SLOWEST) / length, rho]
        error_m = heard_m - all_paths_m(elements_m, places)
    return places, error_m


def _power(cells: Cells) -> Reals:
    """In each bin."""
    return (np.abs(cells.values) ** 2).mean(axis=(1, 2))


def _is_one_line(cells: Cells) -> bool:
    power = _power(cells)
    return bool(np.convolve(power, np.ones(LINE_BINS)).max() > ONE_LINE * power.sum())


def _evenness(cells: Cells) -> float:
    """1 for a smooth spectrum, and less for a held note, whose few lines average few echoes."""
    power = _power(cells)
    relative = power / (np.convolve(power, np.hanning(LEAST_BINS), "same") + 1e-30)
    return float(relative.mean() ** 2 / (relative**2).mean())


def _sharpness_hz(cells: Cells, arrivals: list[Arrival]) -> float | None:
    """The RMS frequency of what arrived, or None if its band is too narrow to fix a delay."""
    spectrum = np.maximum(np.mean([arrival.agreement for arrival in arrivals], axis=0), 0) ** 2
    spectrum /= spectrum.sum()
    frequency_hz = float(np.sqrt(spectrum @ cells.frequency_hz**2))
    lags_s = np.linspace(0, 1 / frequency_hz, 32)
    correlation = np.cos(2 * np.pi * np.outer(lags_s, cells.frequency_hz)) @ spectrum
    return frequency_hz if correlation.min() > -AMBIGUOUS else None
