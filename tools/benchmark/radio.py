"""Five channels of IQ at 2.4 MS/s through `Pipeline.push`, and a radio's very first start."""

import os
import statistics
import subprocess
import tempfile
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
    *_, peak_mb = _daemon(busy, rounds=20)
    yield "Peak memory, ten stations", f"{peak_mb:.0f} MB", f"{MOST_MB} MB", peak_mb < MOST_MB
    with tempfile.TemporaryDirectory() as empty:
        start_s, cpu_s, peak_mb = _daemon(busy, rounds=1, NUMBA_CACHE_DIR=empty)
    measured = f"{start_s:.1f} s ({cpu_s:.1f} s of CPU), {peak_mb:.0f} MB"
    met = start_s <= 15 and peak_mb < MOST_MB
    yield "First start for radio, with an empty cache", measured, f"15 s, {MOST_MB} MB", met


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


def _daemon(samples, rounds, **environment):
    """The wall and CPU time to the real daemon's first estimate from a pipe, and its peak memory."""
    array = f"kraken-circle:{np.hypot(*KRAKEN_M[0]):.6f}"
    raw = "--array", array, "--format", "cf32", "--rate", RATE_HZ, "--carrier", CARRIER_HZ
    began_s = time.perf_counter()
    with Daemon("run", "-", *raw, stdin=subprocess.PIPE, env=os.environ | environment) as daemon:
        daemon.process.stdin.write(samples[: RATE_HZ // 10].data)
        daemon.next("estimate")
        start_s = time.perf_counter() - began_s
        ticks = Path(f"/proc/{daemon.process.pid}/stat").read_text().split()[13:17]
        for _ in range(rounds):
            daemon.process.stdin.write(samples.data)
        status = Path(f"/proc/{daemon.process.pid}/status").read_text()
    cpu_s = sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")  # with its finished children
    return start_s, cpu_s, int(status.split("VmHWM:")[1].split()[0]) / 1024
