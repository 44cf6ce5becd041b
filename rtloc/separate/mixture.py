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

MEMORY_FRAMES = 128  # 3 s
HISTORY_FRAMES = 64  # how far back a new class can look
# The priors' weights, in frames.
DIRECT_FRAMES = 20.0
REVERBERANT_FRAMES = 3.0
BACKGROUND_FRAMES = 5.0
RAREST = 0.01  # the least weight of a class in a frame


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
    density: Reals  # (K, F), scratch, in double precision
    distance: Reals  # (K, F), scratch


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
        density = classes.density[k]
        density *= density.sum() / len(density) + RAREST
    _normalise(classes.density)

    for k in range(len(classes.density)):
        density, distance, sums = classes.density[k], classes.distance[k], classes.power[k]
        posterior, weight = classes.posterior[k, slot], classes.weight[k, slot]
        for f in range(len(power)):
            sums[f] = max(sums[f] + worth * (density[f] - posterior[f]) * power[f], hermitian.TINY)
            posterior[f] = density[f] + 1e-9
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


@kernel
def fit(classes: Classes, diffuse: Complexes, scratch: Scratch) -> None:
    """The M-step: B ∝ scatter + prior. `diffuse` is that field's coherence, shape (M, M, F)."""
    scale = scratch.rows[0]
    for k in range(len(classes.shape)):
        shape, factor = classes.shape[k], classes.factor[k]
        scale[:] = REVERBERANT_FRAMES if k else BACKGROUND_FRAMES
        for i in range(len(shape)):
            for j in range(i + 1):
                hermitian.copy(shape[i, j], classes.scatter[k, i, j])
                hermitian.add_scaled(shape[i, j], scale, diffuse[i, j])
        scale[:] = DIRECT_FRAMES
        hermitian.add_outer(shape, scale, classes.steering[k])
        hermitian.mean_diagonal(shape, scale)
        for f in range(len(scale)):
            scale[f] = 1 / scale[f]
        for i in range(len(shape)):
            for j in range(i + 1):
                hermitian.rescale(shape[i, j], scale)
                hermitian.copy(factor[i, j], shape[i, j])
        hermitian.cholesky(factor, len(factor))


@kernel
def forget(classes: Classes, frames: int) -> None:
    factor = np.exp(-frames / MEMORY_FRAMES)
    for k in range(len(classes.scatter)):
        hermitian.decay(classes.scatter[k], factor)
        power = classes.power[k]
        power *= factor
