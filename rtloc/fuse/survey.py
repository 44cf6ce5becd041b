"""The arrays' own places and headings, from one source that moves among them."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import numpy as np

from rtloc.errors import InputError
from rtloc.fuse.bundle import Instant, adjust
from rtloc.fuse.site import Site
from rtloc.fuse.station import Station
from rtloc.fuse.takes import Timed
from rtloc.fuse.triangulate import Prior
from rtloc.jit import Reals
from rtloc.messages import Estimate

INSTANT_S = 0.05
MOST_INSTANTS, LEAST_INSTANTS = 400, 40
VAGUEST_DEG, VAGUEST_M = 6.0, 0.35  # what is known less well than this is no correction
WORST_DEG = 5.0  # the typical miss of a bearing that can still be the talker's
LEAST_AGREED = 0.6


class Surveyed(NamedTuple):
    """The `stations` carry their new errors. `miss_deg` is each one's median residual."""

    stations: list[Station]
    miss_deg: Reals


def instants(site: Site, timeline: Iterable[Timed]) -> list[Instant]:
    """Evenly spread instants at which three arrays or more hear something: each one's loudest."""
    kept: list[Instant] = []
    usable, stride = 0, 1
    for _, group in groupby(timeline, lambda timed: round(timed.time_s / INSTANT_S + 0.25)):
        loudest = {
            name: max(active, key=lambda source: source.level_db or -math.inf)
            for _, name, message in group
            if isinstance(message, Estimate)
            and (active := [s for s in message.sources if s.active])
        }
        if len(loudest) >= 3:
            if usable % stride == 0:
                kept.append([loudest.get(station.name) for station in site.stations])
            usable += 1
            if len(kept) > MOST_INSTANTS:
                kept, stride = kept[::2], 2 * stride
    return kept


def check_site(site: Site) -> None:
    if site.globe:
        raise InputError("a survey is for a site in metres; give each array `position_m`")
    if len(site.stations) < 3:
        raise InputError(
            "a survey needs three arrays or more, since any two bearings cross whatever their "
            "headings; add an array, or measure the headings by hand"
        )


def survey(site: Site, heard: Sequence[Instant]) -> Surveyed:
    """Refuses, with an `InputError`, bearings that do not agree or cannot tell."""
    for number, station in enumerate(site.stations):
        if (count := sum(instant[number] is not None for instant in heard)) < LEAST_INSTANTS:
            raise InputError(
                f"{station.name!r} heard something together with two other arrays at only {count} "
                "instants; record on every array at once, while one person talks for a minute"
            )
    starts = [list(site.stations), _facing_inwards(site, heard)]
    _, stations, variance, miss_deg, agreed = min(
        (adjust(start, heard, Prior.about(start, site)) for start in starts),
        key=lambda solution: solution.cost,
    )
    if miss_deg.max() > WORST_DEG or agreed < LEAST_AGREED:
        raise InputError(
            f"the arrays do not agree on where the talker is: their bearings meet {agreed:.0%} of "
            f"the time, and {stations[miss_deg.argmax()].name!r} misses most. Check that one "
            "person talks, that each file is that array's, and the wiring with `rtloc check`"
        )
    surveyed: list[Station] = []
    for station, (x_m2, y_m2, turn) in zip(stations, variance, strict=True):
        std_m, std_deg = math.sqrt(x_m2 + y_m2), math.degrees(math.sqrt(turn))
        if std_deg > VAGUEST_DEG or std_m > VAGUEST_M:
            raise InputError(
                f"this walk cannot tell the place and heading of {station.name!r}; record again "
                "while one person talks and walks all over the room, passing close to each array"
            )
        std_m = std_m if len(surveyed) >= 2 else station.position_std_m
        surveyed.append(replace(station, position_std_m=std_m, heading_std_deg=std_deg))
    return Surveyed(surveyed, miss_deg)


def _facing_inwards(site: Site, heard: Sequence[Instant]) -> list[Station]:
    """A start for headings that are far out: on average, the talker is amid the arrays."""
    middle_m, stations = np.mean([each.position_m for each in site.stations], axis=0), []
    for station, sources in zip(site.stations, zip(*heard, strict=True), strict=True):
        mean = sum(np.exp(1j * math.radians(source.theta_deg)) for source in sources if source)
        inwards = math.atan2(*(middle_m - station.position_m)[:2])
        stations.append(replace(station, heading_deg=math.degrees(inwards - np.angle(mean))))
    return stations
