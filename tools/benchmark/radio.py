"""Five channels of IQ at 2.4 MS/s through `Pipeline.push`, and the daemon's memory."""

import statistics
import subprocess
import time
from pathlib import Path

import numpy as np

from rtloc import Array, Pipeline
from tests.daemon import Daemon
from tests.radio import CARRIER_HZ, KRAKEN_M, TEN_STATIONS, channel, emitter, noise, ten_stations

RATE_HZ = 2_400_000
ROUNDS = 7
ROUND_S = 2  # the period of the checks on wiring and alignment, so that each round has its share
MOST_MB = 400


def rows():
    """(work, measured, target, met) for each figure."""
    rng, frames = np.random.default_rng(0), RATE_HZ // 2
    busy = ten_stations(rng, frames)
    filled = noise(rng, frames) + sum(emitter(noise(rng, frames, 1), theta) for theta in (-70, 40))
    for name, samples, band, count, target in (
        ("ten stations", busy, None, 10, 8),
        ("one of them, by `--band`", busy, channel(TEN_STATIONS[4][1], 12.5e3), 1, 8),
        ("two emitters that fill the capture", 0.01 * filled, None, 2, 8),
    ):
        speed = _times_real_time(samples, band, count)
        work = f"5 channels at 2.4 MS/s, {name}"
        yield work, f"{speed:.1f}× real time", f"{target}×", speed >= target
    peak_mb = _peak_mb(busy)
    yield "Peak memory, ten stations", f"{peak_mb:.0f} MB", f"{MOST_MB} MB", peak_mb < MOST_MB


def _times_real_time(samples, band, count):
    """The median over several rounds, in CPU time, with every emitter found throughout."""
    pipeline = Pipeline(Array(KRAKEN_M), RATE_HZ, carrier_hz=CARRIER_HZ, band=band)
    repeats, costs_s = round(ROUND_S * RATE_HZ / len(samples)), []
    pipeline.push(samples)
    for _ in range(ROUNDS):
        began_s = time.process_time()
        estimates = [estimate for _ in range(repeats) for estimate in pipeline.push(samples)]
        costs_s.append(time.process_time() - began_s)
        assert [estimate.count for estimate in estimates] == [count] * 20 * ROUND_S
    return ROUND_S / statistics.median(costs_s)


def _peak_mb(samples):
    """Of the real daemon with compiled kernels, over 10 s from a pipe."""
    array = f"kraken-circle:{KRAKEN_M[0, 1]:.6f}"
    raw = "--array", array, "--format", "cf32", "--rate", RATE_HZ, "--carrier", CARRIER_HZ
    with Daemon("run", "-", *raw, stdin=subprocess.PIPE) as daemon:
        for _ in range(10 * RATE_HZ // len(samples)):
            daemon.process.stdin.write(samples.data)
        daemon.next("estimate", lambda estimate: estimate["count"] == len(TEN_STATIONS))
        status = Path(f"/proc/{daemon.process.pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) / 1024
