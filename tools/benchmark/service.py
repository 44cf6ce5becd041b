"""The daemon as a process: its delay, start-up and memory. These are wall times, so keep the
machine idle."""

import statistics
import subprocess
import time

import numpy as np

from tests.daemon import Daemon, resident_mb, rtloc
from tests.takes import ARRAY, RATE_HZ, take

UPDATES = 600


def rows():
    """(work, measured, target, met) for each figure."""
    starts_s = [_start_s() for _ in range(6)][1:]  # the first warms the caches
    start_s, help_s = statistics.median(starts_s), statistics.median(_help_s() for _ in range(9))
    delay_ms, memory_mb = _delay_and_memory()
    return [
        ("Last sample to subscriber, 99th percentile", f"{delay_ms:.1f} ms", "5 ms", delay_ms < 5),
        ("Start to first estimate", f"{start_s:.2f} s", "2 s", start_s <= 2),
        ("rtloc --help", f"{help_s:.2f} s", "0.3 s", help_s <= 0.3),
        ("Resident memory, 8 microphones", f"{memory_mb:.0f} MB", "250 MB", memory_mb < 250),
    ]


def _help_s():
    began_s = time.perf_counter()
    rtloc("--help", check=True)
    return time.perf_counter() - began_s


def _start_s():
    began_s = time.perf_counter()
    with Daemon("run", "sim") as daemon:
        daemon.next("estimate")
        return time.perf_counter() - began_s


def _delay_and_memory():
    """Two talkers are piped in at their own pace, so that each arrival time is known exactly."""
    hops = np.split(take(-20, 35, seconds=UPDATES / 20, signal="speech"), UPDATES)
    raw = ("--array", ARRAY, "--format", "f32", "--rate", RATE_HZ)
    delays_s = []
    with Daemon("run", "-", *raw, stdin=subprocess.PIPE, bufsize=0) as daemon:
        daemon.state("no_input")
        for hop in hops:
            time.sleep(0.05)
            sent_s = time.perf_counter()
            daemon.process.stdin.write(hop.tobytes())
            daemon.next("estimate")
            delays_s.append(time.perf_counter() - sent_s)
        return 1000 * np.percentile(delays_s, 99), resident_mb(daemon.process.pid)
