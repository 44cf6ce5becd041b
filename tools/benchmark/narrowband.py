"""One narrowband update, from 1,024 snapshots on 8 elements to two sources, beside two MUSICs."""

import itertools
import statistics
import time

import numpy as np
from doa_py.algorithm import music as far_field_music
from doa_py.arrays import UniformLinearArray

from rtloc import Array, count_sources, locate
from rtloc.array.wavefront import steering
from rtloc.methods.eigen import eigenpairs
from rtloc.narrowband.count.counter import EigenvalueCounter
from rtloc.narrowband.front.covariance import moments
from rtloc.narrowband.locate.locator import NarrowbandLocator

ARRAY = Array.load(
    "line:8x0.25"
)  # for a wavelength of 1 m, and with no limits on where sources are
SNAPSHOTS = 1024
SCENES = 100
EQUAL = 1.1  # a grid is as accurate if its median errors are within this factor of rtloc's


def rows():
    """(work, measured, target, met) for each figure."""
    (places, takes), snapshots = _scenes(), float(SNAPSHOTS)
    locator = NarrowbandLocator(ARRAY, 1.0)
    counter = EigenvalueCounter("auto", ARRAY.geometry.elements_m[:, :2], SNAPSHOTS, False)

    def update(samples):
        """The stages that the narrowband chain runs, without its window, checks and tracker."""
        covariance = moments(samples)[0][:-1, :-1] / SNAPSHOTS
        eigen = eigenpairs(covariance, len(covariance))
        count = counter.counts(covariance, eigen[0], snapshots)[0]
        return locator.locate(covariance, count, snapshots, eigen)

    def public(samples):
        covariance = samples.T @ samples.conj() / SNAPSHOTS
        return locate(covariance, ARRAY, 343.0, count_sources(covariance, SNAPSHOTS), SNAPSHOTS)

    errors = _errors([[fix.place for fix in update(take)] for take in takes], places)
    columns = [np.ascontiguousarray(take.T) for take in takes]
    line, angles_deg = UniformLinearArray(8, 0.25), np.arange(-90, 90.1, 0.5)
    grid = _coarsest_as_good(takes, places, errors)
    ours_s, public_s, far_s, near_s = _costs_s(
        (update, takes),
        (public, takes),
        (lambda samples: far_field_music(samples, 2, line, 3e8, angles_deg), columns),
        (grid.locate, takes),
    )
    peers = (
        ("doa_py's far-field MUSIC", far_s, 3),
        (f"near-field MUSIC on {grid.shape[0]} × {grid.shape[1]} points", near_s, 30),
    )
    return [
        (
            f"Narrowband update ({1e6 * ours_s:.0f} µs) against {name}",
            f"{cost_s / ours_s:.1f}× faster",
            f"{target}×",
            cost_s / ours_s >= target,
        )
        for name, cost_s, target in peers
    ] + [
        (
            f"The same by NumPy, `count_sources` and `locate` ({1e6 * public_s:.0f} µs)",
            f"{far_s / public_s:.1f}× faster than doa_py",
            "",
            True,
        )
    ]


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


def _scenes():
    """Two sources at 10 dB, within 60° and 2.1 to 3.1 wavelengths, and 15° or more apart."""
    rng = np.random.default_rng(0)
    theta_deg = np.sort(rng.uniform(-60, 45, (SCENES, 2))) + np.array([0, 15])
    places = ARRAY.geometry.place(theta_deg, rng.uniform(2.1, 3.1, (SCENES, 2)))
    takes = []
    for scene in places:
        gaussian = rng.standard_normal((SNAPSHOTS, 20)).view(complex) / np.sqrt(2)
        heard = np.sqrt(10) * gaussian[:, :2] @ steering(ARRAY.geometry.elements_m, scene, 1.0)
        takes.append((heard + gaussian[:, 2:]).astype(np.complex64))
    return places, takes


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
