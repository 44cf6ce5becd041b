"""A busy band, from Heimdall V2 through the daemon to the Kraken app and DF-Aggregator."""

import itertools
import time
from contextlib import suppress
from urllib.error import URLError
from urllib.request import ProxyHandler, build_opener

import numpy as np
import pytest

from tests.bridge.test_kraken import aggregated
from tests.daemon import Daemon, Process, eventually, free_address
from tests.radio import CARRIER_HZ, KRAKEN_M, TEN_STATIONS, ten_stations
from tools.heimdall2 import Server2, packet


def test_every_station_reaches_the_readers_on_its_own_frequency():
    def fetch(path):
        with suppress(URLError), build_opener(ProxyHandler({})).open(f"http://{http}{path}") as got:
            return got.read().decode()
        return ""

    def readings():
        """The app's (bearing, frequency) for each station, and then DF-Aggregator's."""
        lines = [line.split(", ") for line in fetch("/DOA_value.html").splitlines()]
        documents = (fetch(f"/doa.xml?frequency={hz:.0f}") for hz in centres_hz)
        app = [(float(line[1]), float(line[4])) for line in lines]
        return app, [tuple(aggregated(each)[:2]) for each in documents if each]

    thetas_deg, offsets_hz, widths_hz, _ = np.transpose(TEN_STATIONS)
    centres_hz, leeways_hz = CARRIER_HZ + offsets_hz, np.maximum(widths_hz / 7, 1250)
    bearings = [pytest.approx(theta_deg % 360, abs=4) for theta_deg in thetas_deg]
    near = [
        pytest.approx(hz, abs=leeway) for hz, leeway in zip(centres_hz, leeways_hz, strict=True)
    ]
    expected = tuple(list(zip(bearings, each, strict=True)) for each in (near, centres_hz / 1e6))
    samples = ten_stations(np.random.default_rng(0), 1 << 19)
    packets = [packet(block, CARRIER_HZ) for block in np.split(samples, 32)]
    slowly = (time.sleep(0.02) or one for one in itertools.cycle(packets))
    array, http = f"kraken-circle:{KRAKEN_M[0, 1]:.6f}", free_address().removeprefix("tcp://")
    place = "--latitude", "48.1", "--longitude", "11.5"
    with (
        Server2(slowly) as server,
        Daemon("run", server.url, "--array", array, topics=["insight"]) as daemon,
        Process("bridge", "kraken", daemon.address, "--http", http, *place),
    ):
        # On a busy machine frames are lost. The window then starts again, and is rough at first.
        eventually(lambda: readings() == expected)
        insight = daemon.next("insight", lambda insight: insight["count"])
        powers_db = np.interp(centres_hz, insight["frequency_hz"], insight["power_db"])
        assert all(powers_db > np.median(insight["power_db"]) + (widths_hz > 1e3) * 10)
