"""The background: each bin's spatial covariance over the quiet moments of the last seconds.

Frames are weighted by the inverse square of their smoothed power. That is a soft form of Martin's
minimum statistics, in which a fan remains and the speech over it drops out. Sums are kept by the
block, so that the memory is finite.
"""

from typing import NamedTuple

import numpy as np

from rtloc.jit import Complexes, Reals, disjoint, kernel
from rtloc.jit.memory import padded_zeros
from rtloc.wideband.grid import Grid
from rtloc.wideband.tuning import BACKGROUND_BLOCKS, BLOCK_FRAMES, SAME_POWER, SMOOTHING

TINY = 1e-30  # a power that stands for digital silence
LAG = 2  # frames this far apart share no samples, so only a tone keeps its phase between them
PERIOD = 2 * BLOCK_FRAMES  # `estimate` is costly, so it follows the first block of each two


class Sums(NamedTuple):
    """Over the frames of each of B blocks, with w the frame's weight; the last axis is K bins.

    Whatever `add_product` reads or writes has a few more, which stay 0.
    """

    outer: Reals  # (B, 2, V, V, K) w x xᴴ, real and imaginary parts, on and below the diagonal
    lagged: Reals  # (B, 2, K) w xᴴ x', with x' from LAG frames before
    weight: Reals  # (B, K) w
    power: Reals  # (B, K) the power, not weighted
    frames: Reals  # (B, K) 1


class Background(NamedTuple):
    sums: Sums
    recent: Reals  # (LAG + 1, 2, V, K) a ring of the voters' latest frames, over √`smoothed`
    smoothed: Reals  # (K,) power
    work: Reals  # (2, K)
    # What `estimate` makes of the sums:
    covariance: Reals  # (2, V, V, K) with a mean diagonal of 1, once `gains` are applied
    power: Reals  # (K,)
    gains: Reals  # (V,) that bring the voters to one level
    tonality: Reals  # (K,) from 0 for noise to 1 for a tone
    variability: Reals  # (K,) the mean power over the background's

    @classmethod
    def empty(cls, grid: Grid) -> "Background":
        blocks, size, bins = BACKGROUND_BLOCKS, len(grid.voters), len(grid.resolution)

        def zeros(*shape: int) -> Reals:
            return np.zeros((*shape, bins), np.float32)

        outer, lagged, recent, work = (
            padded_zeros((*shape, bins), np.float32)
            for shape in ((blocks, 2, size, size), (blocks, 2), (LAG + 1, 2, size), (2,))
        )
        sums, gains = Sums(outer, lagged, *np.zeros((3, blocks, bins))), np.ones(size, np.float32)
        covariance = zeros(2, size, size)
        return cls(sums, recent, zeros(), work, covariance, zeros(), gains, zeros(), zeros())


@kernel
def forget(sums: Sums, block: int, first: int, last: int) -> None:
    """Empty the bins from `first` up to `last` of one block."""
    for part in range(2):
        for i in range(sums.outer.shape[2]):
            for j in range(i + 1):
                for k in range(first, last):
                    sums.outer[block, part, i, j, k] = 0
        for k in range(first, last):
            sums.lagged[block, part, k] = 0
    for k in range(first, last):
        sums.weight[block, k] = sums.power[block, k] = sums.frames[block, k] = 0


@kernel
def accumulate(
    background: Background,
    grid: Grid,
    spectrum: Complexes,
    powers: Reals,
    frame: int,
) -> None:
    """Add one frame's `spectrum` (M, bins), with the `powers` from the band's first bin on."""
    sums, smoothed, bins = background.sums, background.smoothed, len(background.power)
    block = frame // BLOCK_FRAMES % len(sums.weight)
    if frame % BLOCK_FRAMES == 0:
        forget(sums, block, 0, bins)
    gain = np.float32(max(SMOOTHING, 1 / (frame + 1)))
    scales, weights = background.work[0], background.work[1]
    for k in range(bins):
        # However loud a burst was, it must not outlast itself.
        smoothed[k] = min(smoothed[k], np.float32(1000) * powers[k])
        smoothed[k] = max(smoothed[k] + gain * (powers[k] - smoothed[k]), np.float32(TINY))
        weights[k] = np.float32(1) / smoothed[k]
        scales[k] = np.sqrt(weights[k])
    is_silent = False
    for k in range(bins):
        is_silent |= smoothed[k] <= np.float32(TINY)
        sums.weight[block, k] += np.float64(weights[k]) ** 2
        sums.power[block, k] += powers[k]
        sums.frames[block, k] += 1

    now, then = background.recent[frame % (LAG + 1)], background.recent[(frame + 1) % (LAG + 1)]
    lagged_real, lagged_imag = sums.lagged[block, 0], sums.lagged[block, 1]
    for i, voter in enumerate(grid.voters):
        a, b, values = now[0, i], now[1, i], spectrum[voter, grid.first_bin :]
        for k in range(bins):
            a[k], b[k] = values[k].real * scales[k], values[k].imag * scales[k]
        for j in range(i + 1):
            real, imag = sums.outer[block, 0, i, j], sums.outer[block, 1, i, j]
            add_product(real, imag, weights, a, b, now[0, j], now[1, j])
        for k in range(bins * is_silent):  # digital silence counts as the faintest of noises
            sums.outer[block, 0, i, i, k] += weights[k] if smoothed[k] <= np.float32(TINY) else 0
        add_product(lagged_real, lagged_imag, weights, a, b, then[0, i], then[1, i])
    if (frame + 1) % BLOCK_FRAMES == 0:
        _follow_rises(sums, block)


@kernel
@disjoint
def add_product(
    real: Reals, imag: Reals, weights: Reals, a: Reals, b: Reals, c: Reals, d: Reals
) -> None:
    """real + j imag += weights (a + jb) (c − jd)."""
    for k in range(len(weights)):
        first, second = weights[k] * a[k], weights[k] * b[k]
        product = first * c[k] + second * d[k], second * c[k] - first * d[k]
        real[k] += product[0]
        imag[k] += product[1]


@kernel
def estimate(background: Background) -> None:
    """Bring the covariance and the powers up to date."""
    sums, covariance, gains = background.sums, background.covariance, background.gains
    (blocks, bins), size = sums.weight.shape, len(gains)
    for part in range(2):
        for i in range(size):
            for j in range(i + 1):
                total = covariance[part, i, j]
                for k in range(bins):
                    total[k] = 0
                for block in range(blocks):
                    for k in range(bins):
                        total[k] += sums.outer[block, part, i, j, k]
    scales = background.work[0]
    for k in range(bins):
        trace, weight, power, frames, lagged = TINY, TINY, 0.0, 0.0, 0j
        for i in range(size):
            trace += covariance[0, i, i, k]
        for block in range(blocks):
            weight, power = weight + sums.weight[block, k], power + sums.power[block, k]
            frames += sums.frames[block, k]
            lagged += complex(sums.lagged[block, 0, k], sums.lagged[block, 1, k])
        background.power[k] = max(trace / size / weight, TINY)
        background.tonality[k] = abs(lagged) / trace
        background.variability[k] = min(power / frames / background.power[k], 1e6)
        scales[k] = size / trace
    for i in range(size):
        level = np.float32(0)
        for k in range(bins):
            level += covariance[0, i, i, k] * scales[k]
        gains[i] = 1 / np.sqrt(max(level / bins, 1e-3))
        for j in range(i + 1):
            for part in range(2):
                lower, upper = covariance[part, i, j], covariance[part, j, i]
                gain, sign = gains[i] * gains[j], np.float32(1 - 2 * part)
                for k in range(bins):
                    lower[k] *= gain * scales[k]
                for k in range(bins if j < i else 0):
                    upper[k] = sign * lower[k]


@kernel
def _follow_rises(sums: Sums, newest: int) -> None:
    """Where three blocks running have one power, a steady sound has begun: drop quieter ones."""
    blocks, bins = sums.power.shape
    for k in range(bins):
        a, b, c = sums.power[newest, k], sums.power[newest - 1, k], sums.power[newest - 2, k]
        if max(a, b, c) < SAME_POWER * min(a, b, c):
            for block in range(blocks):
                if sums.frames[block, k] > 0 and sums.power[block, k] < min(a, b, c) / 2:
                    forget(sums, block, k, k + 1)
                    for older in range(1, blocks - (newest - block) % blocks):
                        forget(sums, (block - older) % blocks, k, k + 1)
