"""Two sources in 1,024 snapshots on 8 elements: a whole `push`, and `locate`, beside two MUSICs."""

import itertools
import statistics
import time

import numpy as np
from doa_py.algorithm import music as far_field_music
from doa_py.arrays import UniformLinearArray

from rtloc import Array, Pipeline, count_sources, locate
from rtloc.array.wavefront import steering
from tests.radio import noise, rough

ARRAY = Array.load("line:8x0.25")  # with no limits on where sources are
CARRIER_HZ = 299_792_458.0  # a wavelength of 1 m
SNAPSHOTS = 1024
SCENES = 100
STREAMS, UPDATES = 5, 40
EQUAL = 1.1  # a grid is as accurate if its median errors are within this factor of rtloc's


def rows():
    """(work, measured, target, met) for each figure."""
    rng = np.random.default_rng(0)
    places = _places(rng)
    takes = [_heard(rng, scene, SNAPSHOTS) for scene in places]
    streams = [0.01 * rough(rng, _heard(rng, one, UPDATES * SNAPSHOTS)) for one in places[:STREAMS]]
    pipelines = [Pipeline(ARRAY, 20 * SNAPSHOTS, carrier_hz=CARRIER_HZ) for _ in streams]
    pushes = [
        (pipeline, hop)
        for pipeline, stream in zip(pipelines, streams, strict=True)
        for hop in np.split(stream, UPDATES)
    ]
    assert np.mean([_push(one)[0].count == 2 for one in pushes]) > 0.95

    found = [[ARRAY.geometry.place(*_point(s)) for s in _locate(take)] for take in takes]
    grid = _coarsest_as_good(takes, places, _errors(found, places))
    line, angles_deg = UniformLinearArray(8, 0.25), np.arange(-90, 90.1, 0.5)
    push_s, locate_s, far_s, near_s = _costs_s(
        (_push, pushes),
        (_locate, takes),
        (lambda rows: far_field_music(rows, 2, line, 3e8, angles_deg), [x.T.copy() for x in takes]),
        (grid.locate, takes),
    )
    far, near = "doa_py's far-field MUSIC", "near-field MUSIC on {} × {} points".format(*grid.shape)
    for work, ours_s, peer, peer_s, target in (
        ("A whole narrowband `push`", push_s, far, far_s, 2),
        ("`count_sources` and `locate`", locate_s, far, far_s, 0),
        ("`count_sources` and `locate`", locate_s, near, near_s, 0),
    ):
        ratio = peer_s / ours_s
        measured = f"{ratio:.1f}× faster" if ratio >= 1 else f"{1 / ratio:.1f}× slower"
        work = f"{work} ({1e6 * ours_s:.0f} µs) against {peer}"
        yield work, measured, f"{target}× faster" if target else "", ratio >= target


def _push(job):
    pipeline, hop = job
    return pipeline.push(hop)


def _locate(samples):
    covariance = samples.T @ samples.conj() / SNAPSHOTS
    return locate(covariance, ARRAY, CARRIER_HZ, count_sources(covariance, SNAPSHOTS), SNAPSHOTS)


def _point(source):
    return source.theta_deg, source.range_m or np.inf


class GridMusic:
    """Told the count, with its steering vectors computed beforehand, in single precision."""

    def __init__(self, bearings, rings):
        cosines, rho = (
            np.linspace(-1, 1, bearings),
            np.linspace(0, 1 / ARRAY.geometry.nearest_m, rings),
        )
        self.shape = bearings, rings
        self._places = np.stack(np.meshgrid(cosines, rho, indexing="ij"), axis=-1)
        waves = steering(ARRAY.geometry.elements_m, self._places.reshape(-1, 2), 1.0)
        self._waves = (waves / np.linalg.norm(waves, axis=1, keepdims=True)).T.astype("c8", "C")

    def locate(self, samples):
        signal = np.linalg.eigh(samples.T @ samples.conj()).eigenvectors[:, -2:]
        heights = (np.abs(signal.conj().T @ self._waves) ** 2).sum(axis=0).reshape(self.shape)
        ridge = heights.max(axis=1)
        tops = 1 + np.flatnonzero((ridge[1:-1] > ridge[:-2]) & (ridge[1:-1] >= ridge[2:]))
        tops = tops[np.argsort(-ridge[tops])[:2]]
        return self._places[tops, heights[tops].argmax(axis=1)]


def _places(rng):
    """Pairs within 60° and 2.1 to 3.1 wavelengths, and 15° or more apart."""
    theta_deg = np.sort(rng.uniform(-60, 45, (SCENES, 2))) + np.array([0, 15])
    return ARRAY.geometry.place(theta_deg, rng.uniform(2.1, 3.1, (SCENES, 2)))


def _heard(rng, places, frames):
    """Each source at 10 dB."""
    waves = steering(ARRAY.geometry.elements_m, places, 1.0)
    return (np.sqrt(10) * noise(rng, frames, 2) @ waves + noise(rng, frames, 8)).astype("c8")


def _errors(answers, places):
    """The median error in each coordinate, from each true source to the nearest answer."""
    apart = [
        min(np.abs(np.array(answer) - place).tolist())
        for answer, scene in zip(answers, places, strict=True)
        for place in scene
    ]
    return np.median(apart, axis=0)


def _coarsest_as_good(takes, places, errors):
    sizes = np.round(100 * 2 ** (np.arange(12) / 2)).astype(int).tolist()
    for shape in sorted(itertools.product(sizes, sizes), key=np.prod):
        # Rounding alone leaves a median error of a quarter of a step.
        if (np.array([2, 1 / ARRAY.geometry.nearest_m]) / shape / 4 > EQUAL * errors).any():
            continue
        grid = GridMusic(*shape)
        if (_errors([grid.locate(take) for take in takes], places) <= EQUAL * errors).all():
            return grid
    raise RuntimeError("no grid is as accurate as rtloc")


def _costs_s(*jobs):
    """Each job's mean CPU time a scene: the median of several rounds, taken in turn."""
    costs_s = [[] for _ in jobs]
    for _ in range(7):
        for (work, inputs), rounds_s in zip(jobs, costs_s, strict=True):
            began_s = time.process_time()
            for samples in inputs:
                work(samples)
            rounds_s.append((time.process_time() - began_s) / len(inputs))
    return [statistics.median(rounds_s) for rounds_s in costs_s]
