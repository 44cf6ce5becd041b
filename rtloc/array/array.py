"""The array as its file describes it (docs/arrays.md)."""

import math
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rtloc.array.geometry import LEVEL, Geometry, tilted
from rtloc.array.limits import MAX_CHANNELS, MAX_ELEMENTS, beyond_deg, check_limits
from rtloc.array.zones import Zone
from rtloc.errors import InputError
from rtloc.jit import Complexes, Reals

SOUND_M_S = 343.0
LIGHT_M_S = 299_792_458.0
HIGHEST_SOUND_HZ = 1e5
_PER_ELEMENT = ("channels", "gain_db", "phase_deg", "delay_s")


@dataclass(frozen=True, eq=False)
class Array:
    """Where the elements are, how they are wired, and where sources can be.

    Once it is made, `positions_m` (M, 3), `facing` and `geometry` are all in the mounted frame:
    turned by `tilt_deg`, but not by `heading_deg`. No stage needs to know of the tilt.

    `gain_db`, `phase_deg` and `delay_s` are each element's measured error: it delivers the wave
    times 10^(gain/20) exp(j phase), `delay_s` late. `theta_deg` limits bearings as they are
    reported, that is with `heading_deg` added. `large` vouches for a size that looks like
    centimetres taken for metres. `model` is the file of a learnt response. `preset` names the
    board whose channel layout this is, for as long as the user has stated no other.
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
    facing: tuple[float, ...] | None = None
    tilt_deg: float = 0.0
    zones: tuple[Zone, ...] = ()
    model: Path | None = None
    preset: str | None = None
    _applied_tilt_deg: float = field(default=0.0, repr=False)  # so that `replace` tilts only once
    geometry: Geometry = field(init=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "positions_m", _positions(self.positions_m))
        for key in (*_PER_ELEMENT, "range_m", "theta_deg", "facing"):
            if (values := getattr(self, key)) is not None:
                object.__setattr__(self, key, tuple(np.asarray(values).tolist()))
        object.__setattr__(self, "zones", tuple(self.zones))
        self._check_wiring()
        self._check_numbers()
        check_limits(self.theta_deg, self.range_m)
        self._mount()

    @classmethod
    def load(cls, name: str | PathLike[str]) -> "Array":
        """A preset, a shape such as `line:8x0.04`, or a file (docs/arrays.md)."""
        from rtloc.array.read import load  # here, so that no kernel's cache depends on a reader

        return load(name, cls)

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
        return beyond_deg(theta_deg + self.heading_deg, self.theta_deg)

    def zone_at(
        self, theta_deg: float, range_m: float | None = None, elevation_deg: float | None = None
    ) -> Zone | None:
        """The first zone that holds a source as it is reported, so with `heading_deg` added."""
        return next((z for z in self.zones if z.holds(theta_deg, range_m, elevation_deg)), None)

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
        part = replace(self, positions_m=self.positions_m[elements], facing=None, **kept)
        is_alike = part.geometry.dims == self.geometry.dims
        return replace(part, facing=self.facing) if is_alike else part

    def with_input_channels(self, count: int | None) -> "Array":
        """The array once the user has stated the input's channel count, if `count` is not None."""
        return self if count is None or not self.preset else replace(self, preset=None)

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
        if self.preset and channel_count != self.input_channels:
            raise InputError(
                f"the input has {channel_count} channels but a {self.preset} has "
                f"{self.input_channels}; use the array that made it (`rtloc arrays` lists them). "
                f"If its microphones really are on channels {list(self.channels or ())}, give "
                f"--input-channels {channel_count}, or `input_channels` in an array file"
            )

    def _mount(self) -> None:
        if turn_deg := self.tilt_deg - self._applied_tilt_deg:
            object.__setattr__(self, "positions_m", tilted(self.positions_m, turn_deg))
            object.__setattr__(self, "_applied_tilt_deg", self.tilt_deg)
        facing = self.facing
        if facing is not None and not (len(facing) == 3 and 0 < math.hypot(*facing) < math.inf):
            raise InputError("`facing` must be a direction [x, y, z], such as [0, 0, -1] for down")
        geometry = Geometry.of(self.positions_m, facing, self.tilt_deg)
        side = geometry.facing
        if facing and side and np.dot(facing, side) <= LEVEL * math.hypot(*facing):
            either = (np.outer([1, -1], side).round(2) + 0.0).tolist()
            raise InputError(
                f"`facing` is {list(facing)}, which points to neither side of the array as it is "
                f"mounted; give {either[0]} or {either[1]}"
            )
        object.__setattr__(self, "geometry", geometry)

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

    def _check_numbers(self) -> None:
        for key in ("sample_rate_hz", "carrier_hz", "speed_m_s", "input_channels"):
            if (value := getattr(self, key)) is not None and not 0 < value < math.inf:
                raise InputError(f"`{key}` is {value}; give a positive number or leave it out")
        for key in ("heading_deg", "tilt_deg"):
            if not math.isfinite(getattr(self, key)):
                raise InputError(f"`{key}` must be a finite number of degrees")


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
