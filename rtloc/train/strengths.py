"""T-GANE's threshold for vote strengths: the paper's procedure, on talkers in simulated rooms."""

from collections.abc import Iterator

import numpy as np

from rtloc.array.array import Array
from rtloc.jit import Reals
from rtloc.models.progress import steps
from rtloc.train.rooms import RATE_HZ, talk_in_room
from rtloc.train.tgane import Training, fit_threshold, gap_sets
from rtloc.wideband.count.peaks import DIRECTION, explain_away
from rtloc.wideband.count.strengths import PRESENT, rising, significance
from rtloc.wideband.front.votes import VoteWindow

ARRAYS = ("line:4x0.045", "line:6x0.06", "line:10x0.07", "circle:4x0.04", "circle:7x0.06")
SCENES = 100
SCENE_S = 3
APART_DEG = 25
FOUND = 0.15  # in cosines: a peak this close to a talker is that talker


def train_strength_threshold() -> Training:
    rng = np.random.default_rng(0)
    arrays = [Array.load(name) for name in ARRAYS]
    spectra, counts = zip(
        *(pair for n in steps(range(SCENES)) for pair in _windows(arrays[n % len(arrays)], rng)),
        strict=True,
    )
    return fit_threshold(*gap_sets(np.array(spectra), np.array(counts)))


def _windows(array: Array, rng: np.random.Generator) -> Iterator[tuple[Reals, int]]:
    """From one scene, each spectrum that passes the presence test, and the talkers heard in it."""
    count = rng.integers(1, min(len(array) - 1, 4) + 1)
    span_deg, apart_deg = (65, APART_DEG) if array.geometry.dims == 1 else (160, 1.6 * APART_DEG)
    free_deg = np.sort(rng.uniform(-span_deg, span_deg - apart_deg * (count - 1), count))
    theta = np.radians(free_deg + apart_deg * np.arange(count))
    towards = np.c_[np.sin(theta), np.cos(theta), rng.uniform(0, 0.4, count)]
    towards /= np.linalg.norm(towards, axis=1, keepdims=True)
    talkers_m = towards * rng.uniform(0.6, 2.2, (count, 1))
    samples = talk_in_room(array.positions_m, talkers_m, SCENE_S * RATE_HZ, rng)

    cosines = towards @ array.geometry.axes[: array.geometry.dims].T
    window = VoteWindow(array, RATE_HZ, None, None, 0.1)
    for hop in np.split(samples, 10 * SCENE_S):
        window.push(hop)
        peaks = explain_away(
            window.ballot, window.cells, window.votes, window.first, window.head, PRESENT
        )
        present = peaks[[significance(peak) >= PRESENT for peak in peaks.tolist()]]
        found = window.ballot.directions[present[:, DIRECTION].astype(int)]
        if len(found):
            heard = np.linalg.norm(found[:, None] - cosines, axis=2).min(axis=0) < FOUND
            yield rising(peaks), int(heard.sum())
