"""Five channels of IQ at 2.4 MS/s through `Pipeline.push`, whole and tuned to 12.5 kHz."""

import statistics
import time

import numpy as np

from rtloc import Array, Pipeline
from tests.radio import CARRIER_HZ, KRAKEN_M, channel, emitter, noise

RATE_HZ = 2.4e6
OFFSET_HZ, WIDTH_HZ = 200e3, 12.5e3
SECONDS = 9


def rows():
    """(work, measured, target, met) for each figure."""
    rng = np.random.default_rng(0)
    second = noise(rng, RATE_HZ)
    for theta_deg in (-70, 40):
        second += emitter(
            noise(rng, RATE_HZ, 1, OFFSET_HZ / RATE_HZ, WIDTH_HZ / RATE_HZ), theta_deg
        )
    second *= 0.01
    cases = ("whole band", None, 25), ("tuned to 12.5 kHz", channel(OFFSET_HZ, WIDTH_HZ), 10)
    speeds = [(name, _times_real_time(second, band), target) for name, band, target in cases]
    return [
        (
            f"5 channels of IQ at 2.4 MS/s, {name}",
            f"{speed:.0f}× real time",
            f"{target}×",
            speed >= target,
        )
        for name, speed, target in speeds
    ]


def _times_real_time(second, band):
    """The median over several seconds, in CPU time, with two emitters found throughout."""
    pipeline = Pipeline(Array(KRAKEN_M), RATE_HZ, carrier_hz=CARRIER_HZ, band=band)
    costs_s = []
    for _ in range(SECONDS):
        began_s = time.process_time()
        estimates = pipeline.push(second)
        costs_s.append(time.process_time() - began_s)
        assert [estimate.count for estimate in estimates] == [2] * 20
    return 1 / statistics.median(costs_s)
