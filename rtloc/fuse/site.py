"""The site file: which arrays there are, and where (docs/fusion.md)."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import numpy as np
import tomli_w
from msgspec import Meta, Struct

from rtloc.array.array import Array
from rtloc.errors import InputError
from rtloc.fuse.globe import Globe
from rtloc.fuse.station import Station
from rtloc.service.wire import endpoint
from rtloc.tomlfile import read_toml

MAX_ARRAYS = 64
MAX_SPAN_M = 500e3  # beyond this the plan bends a bearing by over 0.1°
SAME_PLACE_M = 0.01
GPS_STD_M = 10.0

Metres = Annotated[float, Meta(ge=-1e8, le=1e8)]
Point = Annotated[list[Metres], Meta(min_length=2, max_length=3)]
Latitude = Annotated[float, Meta(ge=-90, le=90)]
Longitude = Annotated[float, Meta(ge=-180, le=360)]


class Entry(Struct, forbid_unknown_fields=True, omit_defaults=True):
    """One `[[arrays]]`."""

    name: Annotated[str, Meta(max_length=256)]
    array: str
    position_m: Point | None = None
    latitude_deg: Latitude | None = None
    longitude_deg: Longitude | None = None
    moving: bool = False
    heading_deg: Annotated[float, Meta(ge=-720, le=720)] = 0.0
    position_std_m: Annotated[float, Meta(ge=0, le=1e5)] | None = None
    heading_std_deg: Annotated[float, Meta(ge=0, le=90)] | None = None
    address: str | None = None

    @property
    def on_globe(self) -> bool:
        return self.position_m is None


class SiteFile(Struct, forbid_unknown_fields=True, omit_defaults=True):
    version: Literal[1] = 1
    height_m: tuple[Metres, Metres] | None = None
    arrays: list[Entry] = []


@dataclass(frozen=True, eq=False)
class Site:
    """`height_m` is where sources can be. A site with a `globe` is flat, and ignores elevation."""

    stations: tuple[Station, ...]
    height_m: tuple[float, float] | None = None
    globe: Globe | None = None
    files: list[Path] = field(default_factory=list)  # that it was read from

    @property
    def flat(self) -> bool:
        return self.globe is not None

    @classmethod
    def load(cls, path: Path, posed: bool = False) -> "Site":
        """The site at `path`. If it is `posed`, an array that has no place is taken to move."""
        file = read_toml(path, SiteFile)
        try:
            _check_entries(file, posed)
            globe = Globe() if file.arrays[0].on_globe else None
            stations = tuple(_station(entry, path.parent, globe) for entry in file.arrays)
            _check_places(stations)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        named = [_array_path(entry.array, path.parent) for entry in file.arrays]
        models = [station.array.model for station in stations]
        return cls(stations, file.height_m, globe, [path, *filter(None, named + models)])


def corrected_file(path: Path, stations: Sequence[Station], folder: Path) -> str:
    """The site file at `path` with the places of `stations`, to be saved in `folder`."""
    file = read_toml(path, SiteFile)
    for entry, station in zip(file.arrays, stations, strict=True):
        if (array := _array_path(entry.array, path.parent)) and not entry.array.startswith(
            ("/", "~")
        ):
            entry.array = os.path.relpath(array.resolve(), folder.resolve())
        entry.position_m = station.position_m.round(3).tolist()
        entry.heading_deg = round(float(station.heading_deg), 2)
        entry.position_std_m = round(station.position_std_m, 3)
        entry.heading_std_deg = round(station.heading_std_deg, 2)
    return tomli_w.dumps({"version": 1} | msgspec.to_builtins(file))


def _array_path(name: str, folder: Path) -> Path | None:
    """The file that an `array` key names, or None if it is meant as a preset or a shape."""
    path = folder / Path(name).expanduser() if name.startswith("~/") else folder / name
    is_file = "/" in name or (":" not in name and path.suffix[1:].isalpha())
    return path if is_file or path.is_file() else None


def _check_entries(file: SiteFile, posed: bool) -> None:
    entries = file.arrays
    if not 1 <= len(entries) <= MAX_ARRAYS:
        raise InputError(
            f"there are {len(entries)} arrays; give 1 to {MAX_ARRAYS}, each as [[arrays]] with "
            "`name`, `array` and `position_m`"
        )
    if file.height_m and file.height_m[0] > file.height_m[1]:
        raise InputError("`height_m` must be [lowest, highest], such as [1.1, 1.8]")
    for entry in entries:
        _check_entry(entry, posed)
    for first, second in combinations(entries, 2):
        if first.name == second.name:
            raise InputError(f"two arrays are named {first.name!r}; give each its own `name`")
        if first.on_globe != second.on_globe:
            flat, other = (second, first) if first.on_globe else (first, second)
            raise InputError(
                f"{flat.name!r} is placed in metres but {other.name!r} in degrees; give every "
                "array `position_m`, or every array `latitude_deg` and `longitude_deg`"
            )
        if first.address and second.address and endpoint(first.address) == endpoint(second.address):
            raise InputError(
                f"{first.name!r} and {second.name!r} both have the address {first.address}; "
                "start each daemon with its own --publish, and give that as `address`"
            )


def _check_entry(entry: Entry, posed: bool) -> None:
    name, degrees = entry.name, (entry.latitude_deg, entry.longitude_deg)
    if not name.strip() or "=" in name:
        raise InputError(f"{name!r} cannot be a name, which is used as NAME=FILE; choose another")
    if entry.position_m and (degrees != (None, None) or entry.moving):
        raise InputError(
            f"{name!r} is placed both in metres and in degrees; keep either `position_m`, or "
            "`latitude_deg` and `longitude_deg` (or `moving`, whose pose is in degrees)"
        )
    if degrees.count(None) == 1:
        raise InputError(f"{name!r} needs both `latitude_deg` and `longitude_deg`; add the other")
    if entry.on_globe and None in degrees and not (entry.moving or posed):
        raise InputError(
            f"{name!r} has no place; give `position_m = [x, y, z]`, or `latitude_deg` and "
            "`longitude_deg`, or `moving = true` if its daemon runs with --pose"
        )


def _station(entry: Entry, folder: Path, globe: Globe | None) -> Station:
    try:
        array = Array.load(_array_path(entry.array, folder) or entry.array)
    except InputError as error:
        raise InputError(f"the array of {entry.name!r}: {error}") from None
    position_m, north_deg = [*(entry.position_m or [math.nan] * 2), 0.0][:3], 0.0
    if globe and entry.latitude_deg is not None and entry.longitude_deg is not None:
        position_m[0], position_m[1], north_deg = globe.to_plan(
            entry.latitude_deg, entry.longitude_deg
        )
    if entry.moving:
        position_m, north_deg = [math.nan, math.nan, 0.0], 0.0
    usual_m = GPS_STD_M if globe else Station.position_std_m
    return Station(
        entry.name,
        array,
        np.array(position_m),
        entry.heading_deg,
        usual_m if entry.position_std_m is None else entry.position_std_m,
        Station.heading_std_deg if entry.heading_std_deg is None else entry.heading_std_deg,
        entry.address,
        north_deg,
        moving=math.isnan(position_m[0]),
    )


def _check_places(stations: tuple[Station, ...]) -> None:
    for first, second in combinations(stations, 2):
        both = f"{first.name!r} and {second.name!r}"
        apart_m = math.dist(first.centre_m, second.centre_m)
        if apart_m < SAME_PLACE_M:
            raise InputError(
                f"{both} are in one place, so their bearings cannot cross; correct the place of "
                "one, or describe both as a single array"
            )
        if apart_m > MAX_SPAN_M:
            raise InputError(
                f"{both} are {apart_m / 1e3:.0f} km apart, and a site spans {MAX_SPAN_M / 1e3:.0f} "
                "km at most; check the units and signs, and that no latitude is a longitude"
            )
