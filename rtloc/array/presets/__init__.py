"""Microphone boards known by name, one TOML file each in this folder."""

from functools import cache
from pathlib import Path

import msgspec

from rtloc.tomlfile import read_toml


class Preset(msgspec.Struct, forbid_unknown_fields=True, frozen=True):
    """A board: the keys of an array file, and where they come from."""

    title: str
    zero: str  # where 0° lies on the board
    source: str
    unverified: list[str]  # what neither the maker nor two independent sources confirm
    device_names: list[str]  # lower-case parts of the names that its sound card goes by
    positions_m: list[list[float]]
    channels: list[int]
    input_channels: int
    sample_rate_hz: float
    advice: str | None = None


@cache
def presets() -> dict[str, Preset]:
    """Every preset, by name."""
    paths = sorted(Path(__file__).parent.glob("*.toml"), key=lambda path: path.stem)
    return {path.stem: read_toml(path, Preset) for path in paths}


def resembling(device_name: str, channel_count: int) -> list[str]:
    """The presets that a sound card of this name, with this many inputs, may be.

    Boards that share a driver share a name, so there can be several.
    """
    return [
        name
        for name, preset in presets().items()
        if channel_count >= preset.input_channels
        and any(part in device_name.lower() for part in preset.device_names)
    ]
