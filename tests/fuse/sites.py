"""Sites, and what their arrays would say, worked out by plain trigonometry."""

import math

import numpy as np

from rtloc.array.array import Array
from rtloc.fuse.fuser import Fuser
from rtloc.fuse.playback import play
from rtloc.fuse.site import Site
from rtloc.fuse.station import Station
from rtloc.fuse.takes import Timed
from rtloc.messages import Estimate, Onset, Source

BOARD = Array.load("circle:6x0.05")
LINE = Array.load("line:4x0.08")
CORNERS_M = [(0.5, 0.5, 0.8), (5.5, 0.6, 1.0), (5.4, 4.5, 0.9), (0.6, 4.4, 0.9)]


def site_of(places_m, array=BOARD, headings_deg=None, **keys):
    stations = [
        Station(f"s{n}", array, np.array(place_m, float), headings_deg[n] if headings_deg else 0)
        for n, place_m in enumerate(places_m)
    ]
    return Site(tuple(stations), **keys)


def heard(station, point_m, id=1, error_deg=0.0, **keys):
    """The source that `station` reports for one at `point_m`. A line must lie along its own x."""
    x, y, z = np.subtract(point_m, station.position_m)
    theta = math.atan2(x, y) - math.radians(station.heading_deg)
    elevation = math.atan2(z, math.hypot(x, y))
    fields = {"elevation_deg": math.degrees(elevation), "elevation_std_deg": 3.0}
    if station.array.geometry.dims == 1:
        theta, fields = math.asin(math.sin(theta) * math.cos(elevation)), {"elevation_deg": None}
    fields |= dict.fromkeys(("range_m", "range_low_m", "range_high_m", "level_db"))
    fields |= {"active": True, "theta_std_deg": 1.0}
    return Source(id=id, theta_deg=math.degrees(theta) + error_deg, **fields | keys)


def onset_of(source, error_deg=0.0, weight=8.0):
    return Onset(source.theta_deg + error_deg, source.elevation_deg, weight, 3000.0)


def estimate(time_s, sources, **keys):
    head = {
        "stream": "a",
        "run": 0,
        "seq": round(20 * time_s),
        "unix_s": None,
        "frequency_hz": None,
    }
    return Estimate(**head | keys, time_s=time_s, count=len(sources), sources=sources)


def timeline(site, seconds, say):
    """`say(station, time_s)` gives a list of sources, an estimate, or None for no message."""
    for time_s in (step / 20 for step in range(1, round(20 * seconds) + 1)):
        for station in site.stations:
            said = say(station, time_s)
            if said is not None:
                message = estimate(time_s, said) if isinstance(said, list) else said
                yield Timed(time_s, station.name, message)


def fused(site, seconds, say, topic="positions"):
    events = play(
        Fuser(site, "site", 0, lambda: [topic]), timeline(site, seconds, say), None, False
    )
    return [message for name, message in events if name == topic]


def hearing(points_m):
    """Every array hears every one of these still sources."""
    return lambda station, _: [heard(station, p, id) for id, p in enumerate(points_m, 1)]


def misses_m(sources, points_m):
    """How far each point is from the nearest source that has a place."""
    places_m = [(each.x_m, each.y_m) for each in sources if each.x_m is not None]
    return [min((math.dist(p[:2], q) for q in places_m), default=math.inf) for p in points_m]


def is_inside(source, x_m, y_m):
    """Whether a point is in a source's stated region."""
    turn, x_m, y_m = math.radians(source.major_deg), x_m - source.x_m, y_m - source.y_m
    along_m = x_m * math.sin(turn) + y_m * math.cos(turn)
    across_m = x_m * math.cos(turn) - y_m * math.sin(turn)
    return math.hypot(along_m / source.major_m, across_m / source.minor_m) <= 1
