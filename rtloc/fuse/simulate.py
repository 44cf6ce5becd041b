"""A scene that several arrays hear: each gets an ordinary scene of its own (docs/simulator.md)."""

import heapq
import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct, field, structs

from rtloc.errors import InputError
from rtloc.fuse.site import Latitude, Longitude, Point, Site
from rtloc.fuse.station import Station
from rtloc.fuse.takes import Timed
from rtloc.hw.hints import Hints
from rtloc.hw.sim.scene import (
    MAX_EMITTERS,
    Emitter,
    Scene,
    Seconds,
    Setting,
    Sound,
    Waypoint,
    names_a_site,
)
from rtloc.hw.sim.simulator import Simulator
from rtloc.jit import Reals
from rtloc.service.loop import Loop
from rtloc.service.options import Options
from rtloc.tomlfile import read_toml

BUILT_IN = Path(__file__).with_name("built_in_scene.toml")
STEPS = 32  # into which a straight leg is cut, since an array's waypoints are joined by arcs


class Stop(Struct, forbid_unknown_fields=True):
    """Where a source is at `time_s`. With no place, it stands still until then."""

    time_s: Seconds
    position_m: Point | None = None
    latitude_deg: Latitude | None = None
    longitude_deg: Longitude | None = None


class SiteEmitter(Sound):
    """One `[[source]]`. `level_db` is its mean power at the nearest array."""

    position_m: Point | None = None
    latitude_deg: Latitude | None = None
    longitude_deg: Longitude | None = None
    move: Annotated[list[Stop], Meta(max_length=1000)] = field(default_factory=list)


class SiteScene(Setting):
    site: str = ""
    sources: Annotated[list[SiteEmitter], Meta(max_length=MAX_EMITTERS)] = field(
        default_factory=list, name="source"
    )


@dataclass(frozen=True)
class SimulatedSite:
    """`routes` has each source's rows of (time_s, x_m, y_m, z_m), joined by straight lines."""

    scene: SiteScene
    site: Site
    routes: list[Reals]
    files: list[Path]

    @classmethod
    def load(cls, path: Path) -> "SimulatedSite":
        if not names_a_site(path):
            raise InputError(f'{path} names no site; add site = "FILE", or use `rtloc run sim:`')
        scene = read_toml(path, SiteScene)
        scene.find_files(path.parent)
        site = Site.load(path.parent / scene.site)
        if not all(station.placed for station in site.stations):
            raise InputError(f"{path}: a moving array cannot be simulated; give each a place")
        routes = [
            _route(each, site, f"{path}: source {n}") for n, each in enumerate(scene.sources, 1)
        ]
        sounds = [Path(source.file) for source in scene.sources if source.file]
        return cls(scene, site, routes, [path, *site.files, *sounds])

    def scene_of(self, station: Station) -> Scene:
        """What one array hears. Sound takes no time to reach it, and falls as 1/r."""
        emitters = []
        for source, route in zip(self.scene.sources, self.routes, strict=True):
            rows = route[:1]
            for start, end in pairwise(route):
                rows = np.vstack([rows, np.linspace(start, end, STEPS + 1)[1:]])
            x_m, y_m, z_m = (rows[:, 1:] - station.position_m).T
            theta_deg = np.degrees(np.unwrap(np.arctan2(x_m, y_m))) - station.added_deg
            range_m = np.maximum(np.sqrt(x_m**2 + y_m**2 + z_m**2), 1e-3)
            polar = np.c_[rows[:, 0], theta_deg, range_m, np.degrees(np.arcsin(z_m / range_m))]
            first, *later = (Waypoint(*row) for row in polar.tolist())
            nearest_m = min(
                np.linalg.norm(rows[:, 1:] - each.position_m, axis=1).mean()
                for each in self.site.stations
            )
            keys = {key: getattr(source, key) for key in Sound.__struct_fields__}
            keys["level_db"] += 20 * math.log10(max(nearest_m, 1e-3) / range_m.mean())
            keys |= {key: getattr(first, key) for key in ("theta_deg", "range_m", "elevation_deg")}
            emitters.append(Emitter(**keys, move=later))
        setting = {key: getattr(self.scene, key) for key in Setting.__struct_fields__}
        return Scene(emitters, **setting)

    def simulator(self, station: Station) -> Simulator:
        listener = self.site.stations.index(station)
        return Simulator(self.scene_of(station), Hints.of(station.array), listener=listener)

    def timeline(self, options: Options) -> Iterator[Timed]:
        """Every array's messages in order of time, as fast as they are asked for."""

        def messages(station: Station) -> Iterator[Timed]:
            time_s, loop = 0.0, Loop(station.array, options)
            for topic, message in loop.follow(self.simulator(station), station.name):
                if topic in ("estimate", "status"):
                    time_s = getattr(message, "time_s", time_s)
                    yield Timed(time_s, station.name, message)

        return heapq.merge(*map(messages, self.site.stations), key=lambda timed: timed.time_s)

    def truth(self, time_s: float) -> list[dict[str, Any]]:
        """Each source that is on at `time_s`, with its number in the scene as `id`."""
        time_s %= self.scene.repeat_s or math.inf
        sources = []
        for number, (source, route) in enumerate(zip(self.scene.sources, self.routes, strict=True)):
            if source.start_s <= time_s < source.stop_s:
                x_m, y_m, z_m = (float(np.interp(time_s, route[:, 0], c)) for c in route.T[1:])
                sources.append({"id": number + 1, "x_m": x_m, "y_m": y_m, "z_m": z_m})
                if self.site.globe:
                    degrees = self.site.globe.from_plan(x_m, y_m)
                    sources[-1] |= zip(("latitude_deg", "longitude_deg"), degrees, strict=True)
        return sources


def _route(source: SiteEmitter, site: Site, which: str) -> Reals:
    rows: list[list[float]] = []
    start = Stop(source.start_s, source.position_m, source.latitude_deg, source.longitude_deg)
    for stop in (start, *source.move):
        _, position_m, *degrees = structs.astuple(stop)
        if site.globe and None not in degrees and not position_m:
            place = [*site.globe.to_plan(*degrees)[:2], 0.0]
        elif not site.globe and position_m and degrees == [None, None]:
            place = [*position_m, rows[-1][3] if rows else 0.0][:3]
        elif rows and not position_m and degrees == [None, None]:
            place = rows[-1][1:]
        else:
            keys = "`latitude_deg` and `longitude_deg`" if site.globe else "`position_m`"
            raise InputError(f"{which} must be placed as the site's arrays are; give it {keys}")
        rows.append([stop.time_s, *place])
    return np.array(rows)
