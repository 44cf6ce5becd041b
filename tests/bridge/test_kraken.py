from contextlib import suppress
from urllib.error import HTTPError, URLError
from urllib.request import ProxyHandler, build_opener
from xml.etree import ElementTree

import numpy as np
import pytest

from rtloc.bridge import kraken
from rtloc.bridge.kraken import Station
from rtloc.errors import InputError
from rtloc.service.keys import make_keys
from tests.bridge.speaker import estimate, scene, source, speaking, update
from tests.daemon import Process, eventually, free_address

RADIO = {"frequency_hz": 433.7e6, "unix_s": 1.7e9 + 0.1234}
WEAK = source(1, -100, -50, centre_hz=433_499_700, bandwidth_hz=9e3)
STRONG = source(2, 130, -20, centre_hz=433_920_400, bandwidth_hz=9e3)


@pytest.fixture(autouse=True)
def kept_long(monkeypatch):
    monkeypatch.setattr(kraken, "KEPT_S", 600)


def aggregated(xml):
    """(compass bearing, MHz, power, confidence, place), as DF-Aggregator works them out."""
    text = ElementTree.fromstring(xml).findtext
    assert text("STATION_ID") and int(text("TIME")) > 1e12
    bearing_deg = (float(text("LOCATION/HEADING")) + 360 - float(text("DOA"))) % 360
    place = float(text("LOCATION/LATITUDE")), float(text("LOCATION/LONGITUDE"))
    return bearing_deg, float(text("FREQUENCY")), float(text("PWR")), int(text("CONF")), place


def test_the_apps_lines_keep_the_heading_apart_and_turn_the_spectrum_the_other_way():
    station = Station('a, "b"\n<c>', None)
    pose = {"heading_deg": 70, "latitude_deg": 48.1, "longitude_deg": -11.5}
    station.hear(update(STRONG, WEAK, source(3, 0, active=False), mounted_deg=20, **RADIO, **pose))
    weak, strong, end = (line.split(", ") for line in station.csv().split(" \n"))
    assert (len(weak), len(strong), end) == (377, 377, [""])
    assert (weak[1], weak[4]) == ("170", "433500000")
    assert strong[:2] + strong[3:6] == ["1700000000123", "40", "-20.00", "433920000", "UCA"]
    assert strong[7:17] == [
        "a_ _b___c_",
        "48.1000000",
        "-11.5000000",
        "90.0",
        "90.0",
        "GPS",
        *"RRRR",
    ]
    spectrum_db = np.array(strong[17:], float)
    assert (spectrum_db.argmax(), spectrum_db.min()) == (320, 0)


def test_the_xml_is_always_whole_and_only_confident_of_a_fresh_bearing_from_a_place(monkeypatch):
    station, nowhere = Station(None, (48.1, -11.5)), Station(None, None)
    assert aggregated(station.xml())[3] == 0
    for each in (station, nowhere):
        each.hear(update(WEAK, STRONG, mounted_deg=20, heading_deg=70, **RADIO))
        each.hear(update(**RADIO))  # a burst is still there when the reader asks
    bearing_deg, mhz, power, confidence, place = aggregated(station.xml())
    assert (bearing_deg, mhz, power, place) == (130, 433.92, 80, (48.1, -11.5))
    assert confidence > 10
    assert aggregated(station.xml(433.501e6))[:2] == (260, 433.501)
    assert aggregated(station.xml(434e6))[3] == aggregated(nowhere.xml())[3] == 0
    monkeypatch.setattr(kraken, "KEPT_S", 0)
    assert (aggregated(station.xml())[3], station.csv()) == (0, "")


def test_a_sound_daemon_is_refused():
    with pytest.raises(InputError, match="radio daemon"):
        Station(None, None).hear(update())


def test_the_command_serves_an_encrypted_daemon(tmp_path):
    def fetch(path):
        with build_opener(ProxyHandler({})).open(f"http://{http}{path}") as response:
            return response.read()

    def confident():
        with suppress(URLError):
            return (found := aggregated(fetch("/doa.xml?frequency=433.5e6")))[3] and found

    make_keys(keys := tmp_path / "keys")
    http = free_address().removeprefix("tcp://")
    flags = "--http", http, "--latitude", "-33.9", "--longitude", "151.2", "--keys", keys
    with (
        speaking(lambda _: [scene(20), estimate(WEAK, STRONG, **RADIO)], keys) as address,
        Process("bridge", "kraken", address, *flags) as bridge,
    ):
        assert eventually(confident)[::4] == (260, (-33.9, 151.2))
        assert fetch("/DOA_value.html").count(b"\n") == 2
        with pytest.raises(HTTPError, match="400"):
            fetch("/doa.xml?frequency=433.5")
        assert bridge.stop() == 0
