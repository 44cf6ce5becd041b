"""Localisation with `--audio`, beside ODAS with its own separation, on the same two talkers."""

import statistics
import tempfile
import time
from pathlib import Path

import numpy as np

from rtloc import Array, Pipeline
from rtloc.service.audio import apart
from rtloc.service.clips import Clips
from rtloc.service.retention import Limits
from tests.rooms import circle, room, share_right
from tools.benchmark.peers import RATE_HZ, odas_cost

SECONDS = 20
CIRCLE = circle(8, 0.05)
TALKERS = [(-40, 1.0), (25, 1.3)]
MOST_SHARE = 0.8


def rows(odaslive=None):
    """(work, measured, target, met) for each figure. Without ODAS there is no target."""
    samples, work = room(CIRCLE, TALKERS, SECONDS), "8 microphones, two talkers, with `--audio`"
    cost_s = _cost(samples)
    if not odaslive:
        yield work, f"{1e3 * cost_s:.1f} ms a second", "", True
        return
    odas_s = odas_cost(odaslive, CIRCLE, samples, separating=True)
    yield "ODAS with `dgss` and its post-filter", f"{1e3 * odas_s:.1f} ms a second", "", True
    measured = f"{1e3 * cost_s:.1f} ms, {cost_s / odas_s:.2f} of that"
    yield work, measured, f"{MOST_SHARE}", cost_s <= MOST_SHARE * odas_s


def _cost(samples):
    """CPU seconds for each second of audio, from samples to clips: the median of five runs."""
    pipeline, costs_s = Pipeline(Array(CIRCLE), RATE_HZ, audio=True), []
    for _ in range(5):
        pipeline.restart("")
        with tempfile.TemporaryDirectory() as folder:
            written, estimates = [], []
            clips = Clips(Path(folder), Limits(), on_clip=written.append)
            began_s = time.process_time()
            for block in np.split(samples, 20 * SECONDS):
                estimates += pipeline.push(block)
                for event in apart(estimates[-1], RATE_HZ):
                    clips.send(*event)
            clips.close()
            costs_s.append((time.process_time() - began_s) / SECONDS)
    found = share_right(estimates, [theta_deg for theta_deg, _ in TALKERS], 10)
    if min(found, sum(clip.duration_s for clip in written) / len(TALKERS) / SECONDS) < 0.8:
        raise RuntimeError("rtloc did not separate the talkers, so its speed means nothing")
    return statistics.median(costs_s)
