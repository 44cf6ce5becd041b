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

    def ten_lines():
        return len(lines := fetch("/DOA_value.html").splitlines()) == 10 and lines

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
        fields = [line.split(", ") for line in eventually(ten_lines)]
        # On a busy machine frames are lost, and the window then starts again empty.
        insight = daemon.next("insight", lambda insight: insight["count"])
        for (theta_deg, offset_hz, width_hz, _), line in zip(TEN_STATIONS, fields, strict=True):
            hz = CARRIER_HZ + offset_hz
            assert float(line[1]) == pytest.approx(theta_deg % 360, abs=4)
            assert float(line[4]) == pytest.approx(hz, abs=max(width_hz / 7, 1250))
            compass_deg, mhz, *_ = aggregated(fetch(f"/doa.xml?frequency={hz:.0f}"))
            assert (compass_deg, mhz) == (pytest.approx(theta_deg % 360, abs=4), hz / 1e6)
            power_db = np.interp(hz, insight["frequency_hz"], insight["power_db"])
            assert power_db > np.median(insight["power_db"]) + (width_hz > 1e3) * 10
