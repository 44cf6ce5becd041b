"""Which source each cell belongs to: an online complex angular central Gaussian mixture.

Ito, Araki and Nakatani, "Complex angular central Gaussian mixture model for directional statistics
in mask-based microphone array signal processing", 2016. In each bin, class k has a shape matrix B,
and the direction of a frame x has the density 1 / (det B (xᴴB⁻¹x)^M). Class 0 is the background.

Each B is pulled towards a prior: a diffuse field, plus the track's steering vector if it has one.
That keeps the classes in one order across the bins, while the data teach them the room.

The statistics are sums over frames, and each recent frame's terms are kept. A frame can therefore
be classified again when a class is added, and its terms replaced (Neal and Hinton, "A view of the
EM algorithm that justifies incremental, sparse, and other variants", 1998).
"""

from typing import NamedTuple

import numpy as np

from rtloc.jit import Complexes, Reals, kernel
from rtloc.separate import hermitian

MEMORY_FRAMES = 256  # 6 s: a talker wins few frames of each bin, and B needs several times M
HISTORY_FRAMES = 64  # how far back a new class can look: 1.4 s, longer than a track takes to start
PRIOR_FRAMES = 20.0  # its weight: a few times M, so that it rules until B can be estimated
REVERBERANT_FRAMES = 3.0  # of a diffuse field in a source's prior: its cells are mostly direct
SPEECH_BINS = 200  # up to 3.3 kHz. Above, noise wins most cells whoever is talking


class Classes(NamedTuple):
    """K classes, M elements, F bins, and a ring of the last T frames."""

    steering: Complexes  # (K, M, F), of mean square 1; zero for the background
    scatter: Complexes  # (K, M, M, F): Σ weight x xᴴ
    power: Reals  # (K, F): Σ posterior |x|² / M
    shape: Complexes  # (K, M, M, F): B, with a trace of M
    factor: Complexes  # (K, M, M, F): of B
    posterior: Reals  # (K, T, F)
    weight: Reals  # (K, T, F): posterior M / xᴴB⁻¹x
    filters: Complexes  # (K, M, F): see `beams`
    gate: Reals  # (K,): see `beams`
    density: Reals  # (K, F), scratch, in double precision
    distance: Reals  # (K, F), scratch

    def keeping(self, kept: list[bool]) -> "Classes":
        return Classes._make(part[kept] for part in self)

    def joined(self, others: "Classes") -> "Classes":
        return Classes._make(map(np.concatenate, zip(self, others, strict=True)))


class Scratch(NamedTuple):
    matrix: Complexes  # (M, M, F)
    vector: Complexes  # (M, F)
    rows: Reals  # (2, F)


def make_class(elements: int, bins: int) -> Classes:
    """One class that has learnt nothing."""
    vector, matrix = (1, elements, bins), (1, elements, elements, bins)
    return Classes(
        steering=np.zeros(vector, np.complex64),
        scatter=np.zeros(matrix, np.complex64),
        power=np.zeros((1, bins), np.float32),
        shape=np.zeros(matrix, np.complex64),
        factor=np.zeros(matrix, np.complex64),
        posterior=np.zeros((1, HISTORY_FRAMES, bins), np.float32),
        weight=np.zeros((1, HISTORY_FRAMES, bins), np.float32),
        filters=np.zeros(vector, np.complex64),
        gate=np.zeros(1, np.float32),
        density=np.zeros((1, bins)),
        distance=np.zeros((1, bins), np.float32),
    )


def make_scratch(elements: int, bins: int) -> Scratch:
    return Scratch(
        np.zeros((elements, elements, bins), np.complex64),
        np.zeros((elements, bins), np.complex64),
        np.zeros((2, bins), np.float32),
    )


@kernel
def learn(classes: Classes, x: Complexes, slot: int, worth: float, scratch: Scratch) -> None:
    """The E-step for the frame `x`, shape (M, F). Its terms replace those in the ring's `slot`.

    `worth` is how much of a frame of that age is still remembered.
    """
    power, change = scratch.rows[0], scratch.rows[1]
    hermitian.mean_square(x, power)
    for k in range(len(classes.factor)):
        _density(classes.factor[k], x, power, classes.distance[k], classes.density[k], scratch)
    _normalise(classes.density)
    # A source starts and stops in all bins at once, so they share the classes' weights.
    for k in range(len(classes.density)):
        density, share = classes.density[k], 0.0
        for f in range(min(len(density), SPEECH_BINS)):
            share += density[f]
        for f in range(len(density)):
            density[f] *= share
    _normalise(classes.density)

    for k in range(len(classes.density)):
        density, distance, sums = classes.density[k], classes.distance[k], classes.power[k]
        posterior, weight = classes.posterior[k, slot], classes.weight[k, slot]
        for f in range(len(power)):
            sums[f] = max(sums[f] + worth * (density[f] - posterior[f]) * power[f], hermitian.TINY)
            posterior[f] = density[f] + 1e-9  # never subnormal, even when it is multiplied
        for f in range(len(power)):
            change[f] = worth * (posterior[f] / distance[f] - weight[f])
            weight[f] = posterior[f] / distance[f]
        hermitian.add_outer(classes.scatter[k], change, x)


@kernel
def _density(
    factor: Complexes, x: Complexes, power: Reals, distance: Reals, out: Reals, scratch: Scratch
) -> None:
    """distance = xᴴB⁻¹x / M, and out = 1 / (det B (distance / power)^M)."""
    whitened, ratio = scratch.vector, scratch.rows[1]
    for m in range(len(x)):
        hermitian.copy(whitened[m], x[m])
    hermitian.forward(factor, whitened, len(x))
    hermitian.mean_square(whitened, distance)
    for f in range(len(out)):
        ratio[f], out[f] = power[f] / distance[f], 1.0
    for m in range(len(x)):
        reciprocal = factor[m, m]
        for f in range(len(out)):
            out[f] *= ratio[f] * reciprocal[f].real * reciprocal[f].real


@kernel
def _normalise(density: Reals) -> None:
    """Make each bin's densities add up to 1."""
    for f in range(density.shape[1]):
        total = 0.0
        for k in range(len(density)):
            total += density[k, f]
        for k in range(len(density)):
            density[k, f] /= total


def fit(classes: Classes, diffuse: Complexes) -> None:
    """The M-step: B ∝ scatter + prior. `diffuse` is that field's coherence, shape (M, M, F)."""
    prior = np.full(diffuse.shape[-1], PRIOR_FRAMES, np.float32)
    reverberant = np.full_like(prior, REVERBERANT_FRAMES)
    for k, (shape, factor) in enumerate(zip(classes.shape, classes.factor, strict=True)):
        shape[:] = classes.scatter[k]
        hermitian.add_scaled(shape, reverberant if k else prior, diffuse)
        hermitian.add_outer(shape, prior, classes.steering[k])
        hermitian.rescale(shape, 1 / hermitian.mean_diagonal(shape))
        factor[:] = shape
        hermitian.cholesky(factor, len(factor))


def forget(classes: Classes, frames: int) -> None:
    kept = np.full_like(classes.power[0], np.exp(-frames / MEMORY_FRAMES))
    classes.power[:] *= kept
    for scatter in classes.scatter:
        hermitian.rescale(scatter, kept)


def withdraw(classes: Classes, x: Complexes, slot: int, worth: float) -> None:
    """Take the frame `x`, which is in the ring's `slot`, out of every class's scatter."""
    for scatter, weight in zip(classes.scatter, classes.weight[:, slot], strict=True):
        hermitian.add_outer(scatter, np.float32(-worth) * weight, x)
        weight[:] = 0


def unlearn(classes: Classes, k: int, kept: Reals) -> None:
    """Keep only this share, shape (F,), of what class `k` has learnt of its shape."""
    hermitian.rescale(classes.scatter[k], kept)
    classes.weight[k] *= kept
