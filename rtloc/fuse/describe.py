"""From tracks to messages: places, error ellipses, kinds and labels."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import median

import numpy as np

from rtloc.angles import wrap_deg
from rtloc.fuse.feed import Feed
from rtloc.fuse.labels import Labels
from rtloc.fuse.messages import ArrayView, Position, Ray
from rtloc.fuse.sightings import Report, Sighting
from rtloc.fuse.site import Site
from rtloc.fuse.station import Station
from rtloc.fuse.track import Track
from rtloc.messages import Source

Z_95 = math.sqrt(-2 * math.log(0.05))  # a 95% ellipse's half axes, in standard deviations
VAGUEST_HEIGHT_M = 0.5
ACTIVE_S = 0.5  # syllables come faster than this


class Describer:
    def __init__(self, site: Site) -> None:
        self._site, self._labels = site, Labels()
        self._order = {station.name: number for number, station in enumerate(site.stations)}

    def positions(self, time_s: float, tracks: Sequence[Track]) -> list[Position]:
        labels = self._labels.update(time_s, tracks)
        return [self._position(time_s, track, labels.get(track.id)) for track in tracks]

    def arrays(
        self, time_s: float, feeds: Iterable[Feed], reports: Sequence[Report], tracks: list[Track]
    ) -> list[ArrayView]:
        owners = {
            (each.station.name, each.source.id): track.id
            for track in tracks
            for each in track.members
            if each.seen_s == time_s and each not in track.shared
        }
        heard = {report.station.name: report.newest.sources for report in reports}
        views = []
        for feed in feeds:
            station = feed.station
            x_m, y_m, z_m = station.position_m.tolist() if station.placed else [None] * 3
            view = ArrayView(
                name=station.name,
                x_m=x_m,
                y_m=y_m,
                z_m=z_m,
                heading_deg=wrap_deg(station.turn_deg),
                line_deg=_line_deg(station),
                state=feed.state(time_s),
                clock_s=feed.clock_s,
            )
            if self._site.globe and x_m is not None and y_m is not None:
                view.latitude_deg, view.longitude_deg = self._site.globe.from_plan(x_m, y_m)
            for source in heard.get(station.name, ()):
                view.rays.append(_ray(station, source, owners.get((station.name, source.id))))
            views.append(view)
        return views

    def _position(self, time_s: float, track: Track, label: str | None) -> Position:
        assert track.id is not None
        hearing = [each for each in track.members if each.seen_s == time_s]
        own = [each for each in hearing if each not in track.shared] or track.members
        kinds = Counter(each.source.kind for each in own if each.source.kind).most_common(1)
        centres_hz = [hz for each in own if (hz := each.source.centre_hz or each.frequency_hz)]
        position = Position(
            id=track.id,
            active=bool(track.quiet_s < ACTIVE_S)
            or any(each.source.active and each.seen_s == time_s for each in own),
            kind=kinds[0][0] if kinds else None,
            label=next(filter(None, map(_zone_name, own)), label),
            arrays=sorted(
                {*track.caught, *(each.station.name for each in hearing)},
                key=self._order.__getitem__,
            ),
            centre_hz=median(centres_hz) if centres_hz else None,
        )
        if track.placed:
            self._place(position, track)
        return position

    def _place(self, position: Position, track: Track) -> None:
        site = self._site
        position.x_m, position.y_m, z_m = track.mean_m.tolist()
        position.std_m = track.std_m
        variances, axes = np.linalg.eigh(track.covariance[:2, :2])
        position.minor_m, position.major_m = (Z_95 * np.sqrt(np.abs(variances))).tolist()
        position.major_deg = math.degrees(math.atan2(*axes[:, 1])) % 180
        sensed = any(each.source.elevation_deg is not None for each in track.members)
        if site.globe:
            position.latitude_deg, position.longitude_deg = site.globe.from_plan(*track.mean_m[:2])
        elif sensed and track.covariance[2, 2] < VAGUEST_HEIGHT_M**2:
            position.z_m = float(np.clip(z_m, *site.height_m)) if site.height_m else z_m


def _zone_name(sighting: Sighting) -> str | None:
    """The user's own name for where it is. An array's other labels mean nothing to the site."""
    label = sighting.source.label
    return label if any(zone.name == label for zone in sighting.station.array.zones) else None


def _line_deg(station: Station) -> float | None:
    is_line = station.array.geometry.dims == 1
    return math.degrees(math.atan2(*station.axes[0, :2])) if is_line else None


def _ray(station: Station, source: Source, owner: int | None) -> Ray:
    theta_deg, line_deg = source.theta_deg + station.added_deg, _line_deg(station)
    return Ray(
        id=source.id,
        active=source.active,
        theta_deg=wrap_deg(theta_deg),
        theta_std_deg=math.hypot(source.theta_std_deg or 0.0, station.heading_std_deg),
        mirror_deg=wrap_deg(2 * line_deg - theta_deg)
        if line_deg is not None and station.two_sided
        else None,
        range_m=source.range_m,
        source=owner,
    )
