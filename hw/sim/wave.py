"""One emitter's spherical wave, as each element receives it."""

import numpy as np
from numpy.typing import ArrayLike

from rtloc.array.array import Array
from rtloc.hw.sim.delay import TAPS, add_delayed, sinc_table
from rtloc.hw.sim.scene import Emitter
from rtloc.hw.sim.signals import Signal
from rtloc.jit import Complexes, Integers, Reals

FADE = 16  # samples of the signal, over which it starts and stops
FAR_M = 1e15  # stands in for infinity; the paths below lose no precision there
_TABLE = sinc_table()


class Wave:
    """Element m, at distance d_m from the emitter, receives (d / d_m) s(t − (d_m − d) / c).

    d is the distance to the array's centre, so levels and times are those at the array.
    """

    def __init__(
        self,
        emitter: Emitter,
        signal: Signal,
        array: Array,
        carrier_hz: float | None,
        repeat_s: float | None,
    ) -> None:
        self._emitter, self._signal, self._array = emitter, signal, array
        self._carrier_hz = carrier_hz or 0.0
        self._repeat_s = repeat_s
        self._route = emitter.route()
        self._route[:, 2] = np.minimum(self._route[:, 2], FAR_M)
        self._speed_m_s = array.wave_speed_m_s(iq=carrier_hz is not None)
        # The array's measured errors, which the pipeline will remove. Taking the real part of
        # audio halves its power.
        errors = 1 / array.correction(0.0)[:, None]
        self._gain = np.abs(errors) * 10 ** (emitter.level_db / 20) * (1 if carrier_hz else 2**0.5)
        self._phase = np.angle(errors)
        self._late_s = np.array(array.delay_s or [0.0] * len(array))[:, None]
        crossing_s = array.geometry.aperture_m / self._speed_m_s + np.abs(self._late_s).max()
        self._margin_s = crossing_s + (FADE + TAPS) / signal.rate_hz

    def sounds(self, time_s: float) -> bool:
        return bool(self._emitter.start_s <= self._scene_s(time_s) < self._emitter.stop_s)

    def where(self, times_s: ArrayLike) -> list[Reals]:
        """theta_deg, range_m and elevation_deg at each of `times_s`."""
        times, *columns = self._route.T
        return [np.interp(self._scene_s(times_s), times, column) for column in columns]

    def add(self, out: Complexes, knots_s: Reals) -> None:
        """Add the wave to `out`, shape (M, frames), whose span `knots_s` divides evenly."""
        signal = self._signal
        paths_m, spreading = self._paths_m(knots_s)
        delays_s = paths_m / self._speed_m_s
        sent_s = knots_s - delays_s - self._late_s
        at = sent_s * signal.rate_hz - (TAPS // 2 - 1)
        start = int(np.floor(at.min())) - 1
        gate = self._gate(start + np.arange(int(at.max()) - start + TAPS + 2))
        samples = gate * signal.read(start, len(gate))
        planes = np.array([samples.real, samples.imag], np.float32)
        cycles = (signal.centre_hz - self._carrier_hz) * sent_s - self._carrier_hz * delays_s
        phase = 2 * np.pi * cycles + self._phase
        add_delayed(out, planes, _TABLE, at - start, phase, self._gain * spreading)

    def reaches(self, from_s: float, to_s: float) -> bool:
        """Whether any element may hear it between these times."""
        from_s, to_s = max(from_s - self._margin_s, 0), to_s + self._margin_s
        wait_s = self._scene_s(self._emitter.start_s - from_s)
        return self.sounds(from_s) or bool(0 <= wait_s <= to_s - from_s)

    def _scene_s(self, times_s: ArrayLike) -> Reals:
        times = np.asarray(times_s, dtype=float)
        return times % self._repeat_s if self._repeat_s else times

    def _gate(self, indices: Integers) -> Reals:
        """1 from `start_s` to `stop_s`, with a short fade on either side."""
        times_s = self._scene_s(np.maximum(indices / self._signal.rate_hz, 0))
        inside_s = np.minimum(times_s - self._emitter.start_s, self._emitter.stop_s - times_s)
        fade = np.clip(1 + inside_s * (self._signal.rate_hz / FADE), 0, 1).astype(np.float32)
        return fade * fade * (3 - 2 * fade)

    def _paths_m(self, times_s: Reals) -> tuple[Reals, Reals]:
        """d_m − d and d / d_m, each of shape (M, times)."""
        theta_deg, range_m, elevation_deg = self.where(times_s)
        theta, elevation = np.radians([theta_deg - self._array.heading_deg, elevation_deg])
        level = np.cos(elevation)
        towards = np.array([level * np.sin(theta), level * np.cos(theta), np.sin(elevation)])
        centre_m = self._array.geometry.centre_m
        source_m, elements_m = (
            range_m * towards - centre_m[:, None],
            self._array.positions_m - centre_m,
        )
        floor_m = 1e-3 * self._array.geometry.aperture_m  # a source may pass through an element
        central_m = np.linalg.norm(source_m, axis=0)
        each_m = np.maximum(np.linalg.norm(source_m - elements_m[:, :, None], axis=1), floor_m)
        squares_m2 = np.sum(elements_m**2, axis=1, keepdims=True) - 2 * elements_m @ source_m
        return squares_m2 / (each_m + central_m), central_m / each_m
