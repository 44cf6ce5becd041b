"""Sites on the globe. Bearings are geodesics' true azimuths, with no use of the site's plan."""

import json
import math
import time
from contextlib import closing

import numpy as np
import pytest
from geographiclib.geodesic import Geodesic

from rtloc.fuse.fuser import Fuser
from rtloc.fuse.geojson import GeoJson
from rtloc.fuse.playback import play
from rtloc.fuse.site import Site
from rtloc.messages import Pose, Source
from rtloc.service.publisher import Publisher
from tests.daemon import Daemon, free_address
from tests.fuse.sites import estimate, fused, is_inside, timeline

STATIONS = {"a": (52.2, 0.1), "b": (52.2, 0.1732), "c": (52.2389, 0.1366)}
EMITTERS = [(52.212, 0.13), (52.23, 0.175), (52.185, 0.142), (52.233, 0.098)]
TUNED_HZ = 433.92e6


def site_at(tmp_path, stations):
    text = ""
    for name, place in stations.items():
        keys = "latitude_deg = {}\nlongitude_deg = {}".format(*place) if place else "moving = true"
        text += f'[[arrays]]\nname = "{name}"\narray = "kraken-circle:0.25"\n{keys}\n'
    (tmp_path / "site.toml").write_text(text)
    return Site.load(tmp_path / "site.toml")


def bearing(station, emitter, id, error_deg=0.0, centre_hz=None):
    theta_deg = Geodesic.WGS84.Inverse(*station, *emitter)["azi1"] + error_deg
    band = {"centre_hz": centre_hz, "bandwidth_hz": centre_hz and 10e3}
    return Source(id, True, theta_deg, 0.3, 40.0, None, 30.0, None, -30.0, **band)


def miss_m(source, emitter):
    return Geodesic.WGS84.Inverse(source.latitude_deg, source.longitude_deg, *emitter)["s12"]


def on_channels(stations, emitters, errors_deg):
    def say(station, time_s):
        sources = [
            bearing(
                stations[station.name], emitter, n, errors_deg[station.name], 433.8e6 + n * 25e3
            )
            for n, emitter in enumerate(emitters)
        ]
        return estimate(time_s, sources, frequency_hz=TUNED_HZ)

    return say


def test_four_emitters_are_within_their_regions_with_two_degrees_of_error(tmp_path):
    rng, site, inside = np.random.default_rng(0), site_at(tmp_path, STATIONS), []
    for errors_deg in rng.normal(0, 2, (15, 3)):
        say = on_channels(STATIONS, EMITTERS, dict(zip(STATIONS, errors_deg, strict=True)))
        sources = sorted(fused(site, 0.7, say)[-1].sources, key=lambda source: source.centre_hz)
        for source, emitter in zip(sources, EMITTERS, strict=True):
            inside.append(is_inside(source, *site.globe.to_plan(*emitter)[:2]))
            assert source.std_m < 700
    assert np.mean(inside) >= 0.9


def test_meridians_converge_and_the_date_line_is_no_edge(tmp_path):
    stations, emitter = {"a": (78.0, 179.0), "b": (78.1, -178.5)}, (78.4, -179.9)
    say = on_channels(stations, [emitter], dict.fromkeys(stations, 0))
    [source] = fused(site_at(tmp_path, stations), 1, say)[-1].sources
    assert miss_m(source, emitter) < 20


def test_two_stations_pair_emitters_by_frequency(tmp_path):
    stations = dict(list(STATIONS.items())[:2])
    say = on_channels(stations, EMITTERS, dict.fromkeys(stations, 0))
    sources = fused(site_at(tmp_path, stations), 1, say)[-1].sources
    sources.sort(key=lambda source: source.centre_hz)
    assert max(miss_m(*pair) for pair in zip(sources, EMITTERS, strict=True)) < 10


@pytest.mark.parametrize(("other_hz", "count"), [(TUNED_HZ, 1), (TUNED_HZ + 25e3, 0)])
def test_without_centres_stations_are_paired_by_their_tuning(tmp_path, other_hz, count):
    def say(station, time_s):
        source = bearing(STATIONS[station.name], EMITTERS[0], 1)
        return estimate(time_s, [source], frequency_hz={"a": TUNED_HZ, "b": other_hz}[station.name])

    site = site_at(tmp_path, dict(list(STATIONS.items())[:2]))
    assert fused(site, 1, say)[-1].count == count


def test_a_moving_station_crosses_its_own_bearings(tmp_path):
    rng, site = np.random.default_rng(0), site_at(tmp_path, {"car": None})

    def say(_, time_s):  # it waits, then covers 4 km with a steady error of heading
        place = (52.2, 0.1 + 0.01 * max(time_s - 2, 0))
        sources = [
            bearing(place, emitter, n, 2 + rng.normal(0, 1), 433.8e6 + n * 25e3)
            for n, emitter in enumerate(EMITTERS[::2])
        ]
        pose = {"heading_deg": 90.0, "latitude_deg": place[0], "longitude_deg": place[1]}
        return estimate(time_s, sources, frequency_hz=TUNED_HZ, **pose)

    messages = fused(site, 8, say)
    assert all(source.x_m is None for message in messages[:24] for source in message.sources)
    sources = sorted(messages[-1].sources, key=lambda source: source.centre_hz)
    for source, emitter in zip(sources, EMITTERS[::2], strict=True):
        assert miss_m(source, emitter) < 150
        assert is_inside(source, *site.globe.to_plan(*emitter)[:2])
    assert len({s.id for message in messages for s in message.sources if s.x_m is not None}) == 2


def test_the_command_follows_a_station_by_the_poses_that_it_is_sent(tmp_path):
    own, poses, site = free_address(), free_address(), tmp_path / "site.toml"
    site.write_text(
        f'[[arrays]]\nname = "car"\narray = "kraken-circle:0.25"\nmoving = true\naddress = "{own}"'
    )
    with (
        closing(Publisher(own)) as daemon,
        closing(Publisher(poses, topics=["pose"])) as gps,
        Daemon("fuse", site, "--pose", poses, topics=["positions"]) as fuse,
    ):
        daemon.await_subscriber("estimate")
        gps.await_subscriber("pose")
        began_s = time.monotonic()
        for step in range(100):  # it heads east for 4 km
            time.sleep(0.05)
            place = 52.2, 0.1 + 0.0006 * step
            gps.send("pose", Pose(heading_deg=90, latitude_deg=place[0], longitude_deg=place[1]))
            source = bearing(place, EMITTERS[0], 1, -90.0, 433.8e6)
            time_s = time.monotonic() - began_s
            daemon.send("estimate", estimate(time_s, [source], frequency_hz=TUNED_HZ))
        last = fuse.next("positions", lambda one: any(s["x_m"] for s in one["sources"]))
    [source] = last["sources"]
    found = source["latitude_deg"], source["longitude_deg"]
    assert Geodesic.WGS84.Inverse(*found, *EMITTERS[0])["s12"] < source["major_m"]


def test_geojson_has_each_station_emitter_and_region(tmp_path):
    site, path = site_at(tmp_path, STATIONS), tmp_path / "map.geojson"
    sink = GeoJson(path, site.globe, live=False)
    said = timeline(site, 1, on_channels(STATIONS, EMITTERS[1:2], dict.fromkeys(STATIONS, 0)))
    for topic, message in play(Fuser(site, "town", 0, sink.wanted), said, None, False):
        if topic in sink.topics:
            sink.send(topic, message)
    sink.finish()
    *stations, region, emitter = json.loads(path.read_text())["features"]
    points = [each["geometry"]["coordinates"][::-1] for each in (*stations, emitter)]
    np.testing.assert_allclose(points, [*STATIONS.values(), EMITTERS[1]], atol=1e-4)
    [ring], facts = region["geometry"]["coordinates"], region["properties"]
    polygon = Geodesic.WGS84.Polygon()
    for longitude_deg, latitude_deg in ring[:-1]:
        polygon.AddPoint(latitude_deg, longitude_deg)
    assert ring[0] == ring[-1]
    # The area is positive only if the ring runs anticlockwise.
    area_m2 = math.pi * facts["major_m"] * facts["minor_m"]
    assert polygon.Compute()[2] == pytest.approx(area_m2, rel=0.01)
    paths = [Geodesic.WGS84.Inverse(*EMITTERS[1], *corner[::-1]) for corner in ring]
    farthest = max(paths, key=lambda path: path["s12"])
    assert farthest["azi1"] % 180 == pytest.approx(facts["major_deg"], abs=1)
