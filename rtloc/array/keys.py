"""The keys of an array file."""

from typing import Annotated, Any, Literal

import msgspec

from rtloc.array.limits import FARTHEST_M, MAX_CHANNELS
from rtloc.array.zones import Zone

MAX_ZONES = 256

Metres = Annotated[float, msgspec.Meta(ge=-FARTHEST_M, le=FARTHEST_M)]
Channel = Annotated[int, msgspec.Meta(ge=0, lt=MAX_CHANNELS)]
Decibels = Annotated[float, msgspec.Meta(ge=-100, le=100)]
Seconds = Annotated[float, msgspec.Meta(ge=-10, le=10)]


class ArrayFile(msgspec.Struct, forbid_unknown_fields=True):
    """The keys of an array file. None leaves a key to the preset, or to `Array`'s default."""

    version: Literal[1] = 1
    preset: str | None = None
    positions_m: list[list[Metres]] | None = None
    channels: list[Channel] | None = None
    input_channels: int | None = None
    sample_rate_hz: float | None = None
    carrier_hz: float | None = None
    speed_m_s: float | None = None
    heading_deg: float | None = None
    gain_db: list[Decibels] | None = None
    phase_deg: list[float] | None = None
    delay_s: list[Seconds] | None = None
    range_m: tuple[float, float] | None = None
    theta_deg: tuple[float, float] | None = None
    large: bool | None = None
    facing: list[Metres] | None = None
    tilt_deg: float | None = None
    model: Annotated[str, msgspec.Meta(pattern=r"^[^\x00]+$")] | None = None
    zones: Annotated[list[Zone], msgspec.Meta(max_length=MAX_ZONES)] | None = None


def given(holder: object) -> dict[str, Any]:
    """The keys that a file, a preset or an `Array` sets, apart from `version` and `preset`."""
    keys = [key for key in ArrayFile.__struct_fields__ if key not in ("version", "preset")]
    return {key: value for key in keys if (value := getattr(holder, key, None)) is not None}
