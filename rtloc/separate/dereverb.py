"""Dereverberation by weighted prediction error (WPE).

Nakatani et al., "Speech dereverberation based on variance-normalized delayed linear prediction",
2010. In each bin, whatever the earlier frames u predict of the present frame x is taken for
reverberation. The predictor minimises Σ |y|² / λ, where y = x − Gᴴu and λ is y's own power.

G is never formed. Forward substitution through the Cholesky factor of the covariance of (u, x)
leaves y in the place of x.
"""

from typing import NamedTuple

import numpy as np

from rtloc.jit import Complexes, Reals, kernel
from rtloc.separate import hermitian
from rtloc.separate.hermitian import TINY

REGRESSORS = 16  # the length of u. Half as many lose 0.3 dB, and more are learnt too slowly to gain
BINS = 256  # up to 4 kHz. Higher sound dies away quickly by itself
MEMORY_FRAMES = 400  # 9 s: 25 frames for each regressor, so the fit's own noise is 14 dB down
REFRESH_FRAMES = 32  # between factorisations. A room changes slowly, and each costs four frames
RIDGE_FRAMES = 10.0  # the prior that nothing is predictable, while there are too few frames to fit
DEEPEST = np.float32(0.01)  # λ's floor, over u's power: few rooms die by 20 dB within u
STEADY_FRAMES = 32  # 0.7 s. Speech dips between its syllables, so what does not is no echo


class Dereverberator(NamedTuple):
    """N is the length of (u, x), and F the number of bins that are treated."""

    frames: Complexes  # (N, F): u, oldest first, and then x
    covariance: Complexes  # (N, N, F)
    factor: Complexes  # (N, N, F)
    powers: Reals  # (STEADY_FRAMES, F): of the latest frames, as a ring
    vector: Complexes  # (N, F), scratch
    rows: Reals  # (2, F), scratch


def make_dereverberator(elements: int, bins: int) -> Dereverberator:
    length, bins = elements * (max(round(REGRESSORS / elements), 1) + 1), min(bins, BINS)
    return Dereverberator(
        frames=np.zeros((length, bins), np.complex64),
        covariance=np.zeros((length, length, bins), np.complex64),
        factor=np.zeros((length, length, bins), np.complex64),
        powers=np.zeros((STEADY_FRAMES, bins), np.float32),
        vector=np.zeros((length, bins), np.complex64),
        rows=np.zeros((2, bins), np.float32),
    )


def dereverberate(wpe: Dereverberator, x: Complexes, frame: int) -> None:
    """Take the reverberation out of `x`, shape (M, bins), which is frame number `frame`."""
    _predict(wpe, x)
    _subtract_echo(wpe, x, frame % STEADY_FRAMES)
    if (frame + 1) % REFRESH_FRAMES == 0:
        _refresh(wpe, len(wpe.frames) - len(x), min(frame + 1, MEMORY_FRAMES))


@kernel
def _predict(wpe: Dereverberator, x: Complexes) -> None:
    """Leave y at the end of `wpe.vector`, and add the frame to the covariance."""
    frames, vector, past = wpe.frames, wpe.vector, len(wpe.frames) - len(x)
    for n in range(len(frames)):
        hermitian.copy(frames[n], frames[n + len(x)] if n < past else x[n - past])
        hermitian.copy(vector[n], frames[n])
    hermitian.forward(wpe.factor, vector, past)

    weight, before = wpe.rows[0], wpe.rows[1]
    hermitian.mean_square(vector[past:], weight)
    hermitian.mean_square(frames[:past], before)
    for f in range(len(weight)):
        weight[f] = np.float32(1) / (weight[f] + DEEPEST * before[f])
    hermitian.add_outer(wpe.covariance, weight, frames)


@kernel
def _subtract_echo(wpe: Dereverberator, x: Complexes, slot: int) -> None:
    """Move `x` towards y, by the share of its power that is above twice its recent minimum.

    A steady tone is as predictable as an echo, and this spares it.
    """
    power, least, share = wpe.powers[slot], wpe.rows[0], wpe.rows[1]
    hermitian.mean_square(x, power)
    least[:] = np.inf
    for t in range(STEADY_FRAMES):
        earlier = wpe.powers[t]
        for f in range(len(least)):
            least[f] = min(least[f], earlier[f])
    for f in range(len(share)):
        share[f] = max(1 - 2 * least[f] / power[f], 0)
    for m in range(len(x)):
        heard, dry = x[m], wpe.vector[m - len(x)]
        for f in range(len(share)):
            heard[f] += share[f] * (dry[f] - heard[f])


def _refresh(wpe: Dereverberator, past: int, frames_learnt: int) -> None:
    ridge = RIDGE_FRAMES / frames_learnt * hermitian.mean_diagonal(wpe.covariance[:past, :past])
    wpe.factor[:] = wpe.covariance
    # In silence, the floor keeps the factor's products finite.
    wpe.factor[range(past), range(past)] += ridge + 1e9 * TINY
    hermitian.cholesky(wpe.factor, past)
    hermitian.rescale(wpe.covariance, np.full_like(ridge, 1 - REFRESH_FRAMES / MEMORY_FRAMES))
