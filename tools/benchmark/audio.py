"""The wideband pipeline through `Pipeline.push`, on talkers in a simulated room, beside ODAS."""

import cProfile
import gc
import pstats
import statistics
import time

import numpy as np

from rtloc import Array, Pipeline
from tests.rooms import circle, diffuse, grid, line, noisy, room, share_right
from tools.benchmark.peers import NORM_MUSIC_UPDATES, norm_music_cost, odas_cost

SECONDS = 20
TALKERS = [(-40, 1.0), (25, 1.3), (-10, 1.2), (55, 0.9)]
CIRCLE, OFFICE_LINE = circle(8, 0.05), line(8, 0.12)
STAGES = {
    "The watch on the wiring": ("watch.py", "inspect"),
    "STFT": ("stft.py", "push"),
    "Background, cells and votes": ("onsets.py", "take_frames"),
    "Steady sources' waves": ("steady.py", "find_waves"),
    "Peaks": ("peaks.py", "explain_away"),
    "Focus, PCA-MSVR, direct waves and leanings": ("candidates.py", "locate_peaks"),
    "Features": ("description.py", "describe"),
    "The classifier": ("fixes.py", "make_fixes"),
    "Tracking": ("tracker.py", "update"),
}


def rows(odaslive=None):
    """(work, measured, target, met) for each figure."""
    two_talkers = room(CIRCLE, TALKERS[:2], SECONDS)
    music_s = norm_music_cost(CIRCLE, two_talkers)
    yield "pyroomacoustics' NormMUSIC, one update", f"{1e3 * music_s:.1f} ms", "", True
    if odaslive:
        peer, odas_s = "ODAS", odas_cost(odaslive, CIRCLE, two_talkers)
    else:
        peer, odas_s = f"{NORM_MUSIC_UPDATES} NormMUSIC updates", NORM_MUSIC_UPDATES * music_s
    yield f"{peer}, 8 microphones on a 10 cm circle", f"{1e3 * odas_s:.1f} ms a second", "", True

    empty = diffuse(CIRCLE, SECONDS) / 50
    for work, cost_s, share in (
        ("The same, two talkers", _cost(CIRCLE, 2, samples=two_talkers), 4),
        ("8 microphones on an 84 cm line, with range", _cost(OFFICE_LINE, 2), 2),
        ("An empty room with diffuse noise", _cost(CIRCLE, 0, samples=empty), 10),
    ):
        measured = f"{1e3 * cost_s:.1f} ms, {cost_s / odas_s:.2f} of that"
        yield work, measured, f"1/{share}", cost_s <= odas_s / share
    for work, speed, target in (
        ("8 microphones at 16 kHz", 1 / _cost(line(8, 0.08), 2), 10),
        ("16 microphones at 48 kHz", 1 / _cost(grid(4, 0.042), 2, 48_000, 6), 25),
        ("64 microphones at 48 kHz", 1 / _cost(grid(8, 0.042), 2, 48_000, 6), 3),
    ):
        yield work, f"{speed:.0f}× real time", f"{target}×", speed >= target


def growth():
    """(what grows, its values, milliseconds a second at each), on a circle 20 cm across."""
    counts, talkers, windows_s = (4, 8, 16, 32, 64), range(5), (0.2, 0.4, 0.8, 1.6, 3.2)
    yield "Elements", counts, [1e3 * _cost(circle(n, 0.1), 2, seconds=8) for n in counts]
    ring = circle(8, 0.1)
    yield "Talkers", talkers, [1e3 * _cost(ring, n, seconds=8) for n in talkers]
    yield "Window, s", windows_s, [1e3 * _cost(ring, 2, window=s) for s in windows_s]


def profile():
    """(stage, microseconds an update) for two talkers on the circle, under cProfile."""
    pipeline, profiler = Pipeline(Array(CIRCLE), 16_000), cProfile.Profile()
    samples = room(CIRCLE, TALKERS[:2], SECONDS)
    gc.collect()  # or whichever stage it fell in would pay for all that was measured before
    updates = len(profiler.runcall(pipeline.push, samples))
    calls = pstats.Stats(profiler).stats
    left_s = max(times[3] for times in calls.values())
    for stage, (file, function) in STAGES.items():
        spent_s = sum(t[3] for (f, _, n), t in calls.items() if f.endswith(file) and n == function)
        left_s -= spent_s
        yield stage, 1e6 * spent_s / updates
    yield "The rest, in Python", 1e6 * left_s / updates


def _cost(positions_m, count, rate_hz=16_000, seconds=SECONDS, samples=None, **options):
    """CPU seconds for each second of audio, pushed an update at a time: the median of five runs."""
    talkers = TALKERS[:count]
    if samples is None:
        samples = room(positions_m, talkers or TALKERS[:1], seconds, rate_hz)
        samples = samples if count else noisy(0 * samples)
    pipeline, costs_s = Pipeline(Array(positions_m), rate_hz, **options), []
    blocks = np.split(samples, 20 * seconds)
    for _ in range(5):
        pipeline.restart("")
        began_s = time.process_time()
        estimates = [estimate for block in blocks for estimate in pipeline.push(block)]
        costs_s.append((time.process_time() - began_s) / seconds)
    if share_right(estimates, [theta_deg for theta_deg, _ in talkers], 10) < 0.8:
        raise RuntimeError("rtloc did not find the talkers, so its speed means nothing")
    return statistics.median(costs_s)
