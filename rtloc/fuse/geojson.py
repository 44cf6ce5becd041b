"""Stations, emitters and their error ellipses as a GeoJSON file (RFC 7946)."""

import math
from dataclasses import asdict
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from rtloc.angles import wrap_deg
from rtloc.fuse.globe import Globe
from rtloc.fuse.messages import ArrayView, Position
from rtloc.fuse.station import turned
from rtloc.hw.files.staging import replacing
from rtloc.service.sink import Sink

CORNERS = 48
REWRITE_S = 2.0
MOST_EMITTERS = 10_000


class GeoJson(Sink):
    """Keeps the last known place of each emitter. If `live`, the file is kept up to date."""

    topics = ("positions", "site")

    def __init__(self, path: Path, globe: Globe, live: bool) -> None:
        self._path, self._globe, self._live = path, globe, live
        self._stations: dict[str, ArrayView] = {}
        self._emitters: dict[int, tuple[Position, float, float | None]] = {}
        self._written_s = 0.0

    def send(self, topic: str, message: Any) -> None:
        if topic == "site":
            self._stations |= {each.name: each for each in message.arrays if each.x_m is not None}
            return
        for source in message.sources:
            if source.x_m is not None:
                self._emitters.pop(source.id, None)
                self._emitters[source.id] = (source, message.time_s, message.unix_s)
        while len(self._emitters) > MOST_EMITTERS:
            del self._emitters[next(iter(self._emitters))]
        if self._live and message.time_s - self._written_s >= REWRITE_S:
            self._written_s = message.time_s
            self.finish()

    def finish(self) -> None:
        features = [
            _feature("Point", [each.longitude_deg, each.latitude_deg], "station", name=each.name)
            for each in self._stations.values()
        ]
        # An emitter that speaks again has a new id and the same label, and is drawn once.
        latest = {each[0].label or each[0].id: each for each in self._emitters.values()}
        for source, time_s, unix_s in latest.values():
            facts = asdict(source) | {"time_s": time_s, "unix_s": unix_s}
            point = [source.longitude_deg, source.latitude_deg]
            features.append(_feature("Polygon", [self._ellipse(source)], "region", **facts))
            features.append(_feature("Point", point, "emitter", **facts))
        with replacing(self._path) as draft:
            collection = {"type": "FeatureCollection", "features": features}
            draft.write_bytes(msgspec.json.encode(collection) + b"\n")

    def _ellipse(self, source: Any) -> list[tuple[float, float]]:
        """A closed ring, anticlockwise. Longitudes run on past ±180°, so that it stays whole."""
        turn = np.linspace(0, math.tau, CORNERS, endpoint=False)
        upright_m = np.c_[source.minor_m * np.cos(turn), source.major_m * np.sin(turn), 0 * turn]
        ring = []
        for x_m, y_m, _ in turned(upright_m, source.major_deg).tolist():
            latitude_deg, longitude_deg = self._globe.from_plan(source.x_m + x_m, source.y_m + y_m)
            east_deg = wrap_deg(longitude_deg - source.longitude_deg)
            ring.append((round(source.longitude_deg + east_deg, 7), round(latitude_deg, 7)))
        return [*ring, ring[0]]


def _feature(shape: str, coordinates: Any, role: str, **facts: Any) -> dict[str, Any]:
    return {
        "type": "Feature",
        "geometry": {"type": shape, "coordinates": coordinates},
        "properties": {"role": role, **facts},
    }
