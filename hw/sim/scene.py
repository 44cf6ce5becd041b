"""A scene file: what sounds, where and when (docs/simulator.md)."""

import math
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
from msgspec import Meta, Struct, field

from rtloc.errors import InputError
from rtloc.hw.hints import MAX_RATE_HZ
from rtloc.jit import Reals
from rtloc.tomlfile import read_toml

BUILT_IN = Path(__file__).with_name("built_in.toml")
MAX_EMITTERS = 256

Seconds = Annotated[float, Meta(ge=0, le=1e9)]
Span = Annotated[float, Meta(gt=0, le=1e9)]
Hertz = Annotated[float, Meta(ge=0, le=1e13)]
Bearing = Annotated[float, Meta(ge=-1e6, le=1e6)]
Elevation = Annotated[float, Meta(ge=-90, le=90)]
Distance = Annotated[float, Meta(gt=0)]
Decibels = Annotated[float, Meta(le=200)]


class Waypoint(Struct, forbid_unknown_fields=True):
    """Where an emitter is at `time_s`. What is left out stays as it was."""

    time_s: Seconds
    theta_deg: Bearing | None = None
    range_m: Distance | None = None
    elevation_deg: Elevation | None = None


class Sound(Struct, forbid_unknown_fields=True, kw_only=True):
    """What a `[[source]]` sends, and when. `level_db` is its mean power, in dB full scale."""

    signal: str | None = None
    file: str | None = None
    frequency_hz: Hertz | None = None
    band_hz: tuple[Hertz, Hertz] | None = None
    level_db: Decibels = -30.0
    start_s: Seconds = 0.0
    stop_s: Annotated[float, Meta(gt=0)] = math.inf
    if TYPE_CHECKING:  # each kind of source has waypoints of its own
        move: list[Any]

    def __post_init__(self) -> None:
        if self.signal not in (None, "speech", "noise", "tone"):
            raise ValueError('`signal` must be "speech", "noise" or "tone"')
        if self.stop_s <= self.start_s:
            raise ValueError("`stop_s` must come after `start_s`")
        if self.file is not None and self.signal is not None:
            raise ValueError("a source has a `signal` or a `file`, not both")
        if self.frequency_hz is not None and self.signal != "tone":
            raise ValueError('`frequency_hz` needs signal = "tone"; other signals take `band_hz`')
        if self.signal == "tone" and (self.frequency_hz is None or self.band_hz is not None):
            raise ValueError("a tone needs `frequency_hz`, and takes no `band_hz`")
        if self.band_hz is not None and self.band_hz[0] >= self.band_hz[1]:
            raise ValueError("`band_hz` must be [low, high]")
        if any(a >= b for a, b in pairwise([self.start_s, *(way.time_s for way in self.move)])):
            raise ValueError("each `time_s` in `move` must come after `start_s` and the one before")


class Emitter(Sound):
    """A source as one array hears it. Its level is that at the array's centre."""

    theta_deg: Bearing  # type: ignore[misc]  # those before it are keywords only
    range_m: Distance = math.inf
    elevation_deg: Elevation = 0.0
    move: list[Waypoint] = field(default_factory=list)

    def __post_init__(self) -> None:
        super().__post_init__()
        ranges_m = [self.range_m, *(way.range_m for way in self.move if way.range_m)]
        if len(set(map(math.isinf, ranges_m))) > 1:
            raise ValueError("a source that moves in range needs a finite `range_m` throughout")

    def route(self) -> Reals:
        """Rows of (time_s, theta_deg, range_m, elevation_deg), between which each is linear."""
        rows = [[self.start_s, self.theta_deg, self.range_m, self.elevation_deg]]
        for way in self.move:
            given = (way.time_s, way.theta_deg, way.range_m, way.elevation_deg)
            rows.append([b if a is None else a for a, b in zip(given, rows[-1], strict=True)])
        return np.array(rows)


class Setting(Struct, forbid_unknown_fields=True, kw_only=True):
    """A radio scene is one with a carrier, here or in the array. `noise_db` is per element."""

    if TYPE_CHECKING:
        sources: list[Any]
    sample_rate_hz: Annotated[float, Meta(ge=100, le=MAX_RATE_HZ)] | None = None
    carrier_hz: Annotated[float, Meta(gt=0, le=1e13)] | None = None
    duration_s: Span | None = None
    repeat_s: Span | None = None
    noise_db: Decibels = -60.0
    seed: Annotated[int, Meta(ge=0)] = 0
    version: Literal[1] = 1

    def __post_init__(self) -> None:
        if self.repeat_s and any(source.start_s >= self.repeat_s for source in self.sources):
            raise ValueError("every `start_s` must come before `repeat_s`")

    def find_files(self, folder: Path) -> None:
        for source in self.sources:
            if source.file is not None:
                source.file = str(folder / Path(source.file).expanduser())


class Scene(Setting):
    """What one array hears."""

    sources: Annotated[list[Emitter], Meta(max_length=MAX_EMITTERS)] = field(
        default_factory=list, name="source"
    )
    array: str | None = None

    @classmethod
    def load(cls, path: Path) -> "Scene":
        """The scene at `path`. The files that it names are found beside it."""
        if names_a_site(path):
            raise InputError(f"{path} is a scene for a whole site; use `rtloc fuse sim:{path}`")
        scene = read_toml(path, cls)
        if scene.array is not None and (path.parent / scene.array).is_file():
            scene.array = str(path.parent / scene.array)
        scene.find_files(path.parent)
        return scene


class _Heading(Struct):
    site: Any = None


def names_a_site(path: Path) -> bool:
    """Whether the scene file is for several arrays (see `rtloc.fuse.simulate`)."""
    return read_toml(path, _Heading).site is not None
