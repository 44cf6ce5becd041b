"""The daemon as a process: its delays, starts and memory. These are wall times, so keep the
machine idle. `python -m tools.benchmark.service` prints these rows alone."""

import os
import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np

from tests.daemon import Daemon, children, resident_mb, rtloc
from tests.radio import CARRIER_HZ, KRAKEN_M, ten_stations
from tests.rooms import apart_deg, circle, room

RATE_HZ, UPDATE_S = 16_000, 0.05
CIRCLE, TALKERS = circle(8, 0.05), [(-40, 1.0), (25, 1.3)]
SOUND = "--array", "circle:8x0.05", "--format", "f32", "--rate", RATE_HZ
RADIO = (
    *("--array", f"kraken-circle:{np.hypot(*KRAKEN_M[0]):.6f}", "--format", "cf32"),
    *("--rate", 2_400_000, "--carrier", CARRIER_HZ),
)
TALK_S = 30
CLAPS, CLAP_EVERY_S = 10, 2.005  # so that they fall evenly between updates
PERIOD_S = 0.005  # of the sound card that the claps' pipe stands for


def rows():
    """(work, measured, target, met) for each figure."""
    talk = room(CIRCLE, TALKERS, TALK_S).astype(np.float32)
    yield from _delays(talk)
    start_s = statistics.median(_start(SOUND, talk[:RATE_HZ])[0] for _ in range(5))
    yield "Start to first estimate", f"{start_s:.2f} s", "2 s", start_s <= 2
    help_s = statistics.median(_help_s() for _ in range(9))
    yield "rtloc --help", f"{help_s:.2f} s", "0.3 s", help_s <= 0.3
    yield from first_starts(talk)


def first_starts(talk):
    stations = ten_stations(np.random.default_rng(0), 240_000)
    for name, options, samples in ("sound", SOUND, talk[:RATE_HZ]), ("radio", RADIO, stations):
        with tempfile.TemporaryDirectory() as empty:
            start_s, peak_mb = _start(options, samples, NUMBA_CACHE_DIR=empty)
        work, met = f"First start for {name}, with an empty cache", start_s <= 15 and peak_mb < 400
        yield work, f"{start_s:.1f} s, {peak_mb:.0f} MB", "15 s and 400 MB", met


def _delays(talk):
    delays_s = _clap_delays_s()
    measured = f"{1e3 * np.median(delays_s):.0f} ms, at most {1e3 * max(delays_s):.0f} ms"
    yield "From a clap's arrival to the subscriber", measured, "0.1 s", max(delays_s) <= 0.1
    delay_ms = 1e3 * np.percentile(_converse(talk)[0], 99)
    yield "Last sample to subscriber, 99th percentile", f"{delay_ms:.1f} ms", "2 ms", delay_ms <= 2
    _, used_mb = _converse(talk, "--publish-audio", pause_s=0)
    yield "Resident memory, 8 microphones, with audio", f"{used_mb:.0f} MB", "250 MB", used_mb < 250


def _piped(*options, **keywords):
    return Daemon("run", "-", *options, stdin=subprocess.PIPE, bufsize=0, **keywords)


def _converse(talk, *options, pause_s=UPDATE_S):
    """Pipe in an update at a time. Returns each estimate's delay, and the memory at the end."""
    delays_s, counts = [], []
    with _piped(*SOUND, *options) as daemon:
        daemon.state("no_input")
        for hop in np.split(talk, round(TALK_S / UPDATE_S)):
            data = hop.tobytes()
            time.sleep(pause_s)
            sent_s = time.perf_counter()
            daemon.process.stdin.write(data)
            counts.append(daemon.next("estimate")["count"])
            delays_s.append(time.perf_counter() - sent_s)
        assert np.median(counts) == len(TALKERS), "the talkers were not found"
        return delays_s, resident_mb(daemon.process.pid)


def _clap_delays_s():
    """From when each clap reaches the array, by the pace of the pipe, to its first estimate."""
    seconds, (theta_deg, _) = (CLAPS + 1) * CLAP_EVERY_S, TALKERS[0]
    starts = np.round(np.arange(1, CLAPS + 1) * CLAP_EVERY_S * RATE_HZ).astype(int)
    dry, fading = np.zeros(round(seconds * RATE_HZ)), np.exp(-np.arange(800) / (0.005 * RATE_HZ))
    for start, noise in zip(
        starts, np.random.default_rng(0).normal(size=(CLAPS, 800)), strict=True
    ):
        dry[start : start + 800] = fading * noise
    heard = room(CIRCLE, TALKERS[:1], seconds, signals=[dry]).astype(np.float32)
    level = np.abs(heard).max(axis=1)
    arrivals_s = [(n + np.argmax(level[n:] > level.max() / 10)) / RATE_HZ for n in starts]

    def play():
        period = round(PERIOD_S * RATE_HZ)
        for end in range(period, len(heard), period):
            time.sleep(max(began_s + end / RATE_HZ - time.perf_counter(), 0))
            daemon.process.stdin.write(heard[end - period : end].tobytes())

    def shows_clap(estimate):
        return estimate["time_s"] > arrival_s and any(
            source["active"] and apart_deg(source["theta_deg"], theta_deg) < 10
            for source in estimate["sources"]
        )

    delays_s = []
    with _piped(*SOUND) as daemon, ThreadPoolExecutor() as pool:
        daemon.state("no_input")
        began_s = time.perf_counter()
        pool.submit(play)
        for arrival_s in arrivals_s:
            daemon.next("estimate", shows_clap)
            delays_s.append(time.perf_counter() - began_s - arrival_s)
    return delays_s


def _start(options, samples, **environment):
    """The time to the first estimate, and the most memory that was in use meanwhile."""
    began_s, peak_mb = time.perf_counter(), 0.0
    with ThreadPoolExecutor() as pool, _piped(*options, env=os.environ | environment) as daemon:
        pool.submit(daemon.process.stdin.write, samples.tobytes())
        came = pool.submit(lambda: daemon.next("estimate") and time.perf_counter())
        while not came.done():
            peak_mb = max(peak_mb, _family_mb(daemon.process.pid))
            time.sleep(0.05)
        return came.result() - began_s, peak_mb


def _family_mb(pid):
    """A process's resident memory, and its children's without the libraries that they share."""
    total_mb = resident_mb(pid)
    for child in children(pid):
        with suppress(OSError, IndexError):  # it has just ended
            status = Path(f"/proc/{child}/status").read_text()
            total_mb += int(status.split("RssAnon:")[1].split()[0]) / 1024
    return total_mb


def _help_s():
    began_s = time.perf_counter()
    rtloc("--help", check=True)
    return time.perf_counter() - began_s


if __name__ == "__main__":
    for work, measured, *_ in rows():
        print(f"| {work} | {measured} |", flush=True)
