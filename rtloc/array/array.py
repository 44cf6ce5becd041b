"""The array as its file describes it (docs/arrays.md)."""

import math
from dataclasses import dataclass, field, replace
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rtloc.angles import wrap_deg
from rtloc.array.geometry import Geometry
from rtloc.errors import InputError
from rtloc.jit import Complexes, Reals

SOUND_M_S = 343.0
LIGHT_M_S = 299_792_458.0
HIGHEST_SOUND_HZ = 1e5
MAX_ELEMENTS = 128
MAX_CHANNELS = 1024
_PER_ELEMENT = ("channels", "gain_db", "phase_deg", "delay_s")


@dataclass(frozen=True, eq=False)
class Array:
    """Where the elements are, how they are wired, and where sources can be.

    `gain_db`, `phase_deg` and `delay_s` are each element's measured error: it delivers the wave
    times 10^(gain/20) exp(j phase), `delay_s` late. `theta_deg` limits bearings as they are
    reported, that is with `heading_deg` added. `large` vouches for a size that looks like
    centimetres taken for metres.
    """

    positions_m: Reals
    channels: tuple[int, ...] | None = None
    input_channels: int | None = None
    sample_rate_hz: float | None = None
    carrier_hz: float | None = None
    speed_m_s: float | None = None
    heading_deg: float = 0.0
    gain_db: tuple[float, ...] | None = None
    phase_deg: tuple[float, ...] | None = None
    delay_s: tuple[float, ...] | None = None
    range_m: tuple[float, float] | None = None
    theta_deg: tuple[float, float] | None = None
    large: bool = False
    geometry: Geometry = field(init=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "positions_m", _positions(self.positions_m))
        for key in (*_PER_ELEMENT, "range_m", "theta_deg"):
            if (values := getattr(self, key)) is not None:
                object.__setattr__(self, key, tuple(np.asarray(values).tolist()))
        self._check_wiring()
        self._check_limits()
        object.__setattr__(self, "geometry", Geometry.of(self.positions_m))

    @classmethod
    def load(cls, name: str | PathLike[str]) -> "Array":
        """A preset, a shape such as `line:8x0.04`, a TOML file, or Acoular's XML."""
        from rtloc.array.file import load

        return load(name)

    def __len__(self) -> int:
        return len(self.positions_m)

    def wave_speed_m_s(self, iq: bool) -> float:
        return self.speed_m_s or (LIGHT_M_S if iq else SOUND_M_S)

    def is_radio(self, frequency_hz: float) -> bool:
        """Where there are no samples to tell by: whether waves of this frequency are radio."""
        return bool(self.carrier_hz) or frequency_hz > HIGHEST_SOUND_HZ

    def wavelength_m(self, frequency_hz: float) -> float:
        return self.wave_speed_m_s(self.is_radio(frequency_hz)) / frequency_hz

    def correction(self, frequency_hz: ArrayLike) -> Complexes:
        """What to multiply each element by to undo its measured error, shape (..., M).

        `frequency_hz` is the frequency in the samples: for IQ, the offset from the carrier.
        """
        gain_db, phase_deg, delay_s = (
            np.array(values or [0.0] * len(self))
            for values in (self.gain_db, self.phase_deg, self.delay_s)
        )
        lag = 2 * np.pi * np.asarray(frequency_hz)[..., None] * delay_s
        return 10 ** (-gain_db / 20) * np.exp(1j * (lag - np.radians(phase_deg)))

    def beyond_deg(self, theta_deg: float) -> float:
        """How far a bearing, before the heading is added, is outside `theta_deg`; < 0 inside."""
        if self.theta_deg is None:
            return -180.0
        first_deg, last_deg = self.theta_deg
        half = ((last_deg - first_deg) % 360 or 360) / 2
        return abs(wrap_deg(theta_deg + self.heading_deg - first_deg - half)) - half

    def nearest_m(self, usual_m: float) -> float:
        """How close to the centre to search: `usual_m`, or down to half that if `range_m` says."""
        if not self.range_m:
            return usual_m
        stated_m = self.range_m[0] - float(np.linalg.norm(self.geometry.centre_m))
        return min(usual_m, max(stated_m, usual_m / 2))

    def subset(self, elements: list[int]) -> "Array":
        """The array of only these elements."""
        kept: dict[str, Any] = {
            key: [values[m] for m in elements]
            for key in _PER_ELEMENT
            if (values := getattr(self, key)) is not None
        }
        kept.setdefault("channels", elements)
        return replace(self, positions_m=self.positions_m[elements], **kept)

    def check_input(self, channel_count: int) -> None:
        """Refuse an input whose channels cannot be this array's."""
        if self.channels is None and channel_count != len(self):
            raise InputError(
                f"the input has {channel_count} channels but the array has {len(self)} elements; "
                "use the array that made it, or list each element's channel under `channels`"
            )
        if self.channels is not None and max(self.channels) >= channel_count:
            raise InputError(
                f"the array uses channel {max(self.channels)} (counting from 0) but the input has "
                f"only {channel_count}; correct `channels`, or record every channel of the device"
            )

    def _check_wiring(self) -> None:
        for key in _PER_ELEMENT:
            values = getattr(self, key)
            if values is not None and (len(values) != len(self) or not np.isfinite(values).all()):
                raise InputError(
                    f"`{key}` needs one finite number for each of {len(self)} elements"
                )
        needed = len(self)
        if self.channels is not None:
            needed = max(self.channels) + 1
            if len(set(self.channels)) < len(self) or min(self.channels) < 0:
                raise InputError("`channels` must give each element its own channel, from 0 up")
        if not needed <= (self.input_channels or needed) <= MAX_CHANNELS:
            raise InputError(
                f"`input_channels` must cover every channel in use: {needed} to {MAX_CHANNELS}"
            )

    def _check_limits(self) -> None:
        for key in ("sample_rate_hz", "carrier_hz", "speed_m_s", "input_channels"):
            if (value := getattr(self, key)) is not None and not 0 < value < math.inf:
                raise InputError(f"`{key}` is {value}; give a positive number or leave it out")
        if not math.isfinite(self.heading_deg):
            raise InputError("`heading_deg` must be a finite number of degrees")
        if self.range_m and not (len(self.range_m) == 2 and 0 <= self.range_m[0] < self.range_m[1]):
            raise InputError("`range_m` must be [nearest, farthest], such as [0.3, 3.0]")
        if self.theta_deg and not (
            len(set(self.theta_deg)) == len(self.theta_deg) == 2
            and all(abs(end) <= 360 for end in self.theta_deg)
        ):
            raise InputError("`theta_deg` must be [from, to] clockwise, such as [-60, 60]")


def _positions(rows: Any) -> Reals:
    if not 2 <= len(rows) <= MAX_ELEMENTS:
        raise InputError(f"`positions_m` needs 2 to {MAX_ELEMENTS} elements, not {len(rows)}")
    if any(np.shape(row) not in ((2,), (3,)) for row in rows):
        raise InputError("each row of `positions_m` must be [x, y] or [x, y, z], in metres")
    positions_m = np.array([[*row, 0.0][:3] for row in rows], dtype=float)
    if not np.isfinite(positions_m).all():
        raise InputError("`positions_m` must hold finite numbers, in metres")
    apart_m = np.linalg.norm(positions_m[:, None] - positions_m, axis=2)
    coincident = np.argwhere(np.triu(apart_m <= 1e-4 * apart_m.max(), 1))
    if len(coincident):
        first, second = coincident[0]
        raise InputError(
            f"elements {first} and {second} (counting from 0) are at the same place; "
            "give each its own row of `positions_m`"
        )
    return positions_m
