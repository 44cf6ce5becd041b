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

REGRESSORS = 16  # the length of u. Twice as many are learnt too slowly to gain anything
BINS = 256  # up to 4 kHz. Higher sound dies away quickly by itself
MEMORY_FRAMES = 400
REFRESH_FRAMES = 16
RIDGE_FRAMES = 10.0  # the weight of the prior that there is nothing to predict
DEEPEST = np.float32(0.003)  # λ is at least this share of the power of u
STEADY_FRAMES = 32  # sound that lasts this long without a dip is no echo


class Dereverberator(NamedTuple):
    """N is the length of (u, x), and F the number of bins that are treated."""

    frames: Complexes  # (N, F): u, oldest first, and then x
    covariance: Complexes  # (N, N, F)
    factor: Complexes  # (N, N, F)
    powers: Reals  # (STEADY_FRAMES, F): of the latest frames, as a ring
    vector: Complexes  # (N, F), scratch
    rows: Reals  # (3, F), scratch


def make_dereverberator(elements: int, bins: int) -> Dereverberator:
    length, bins = elements * (max(round(REGRESSORS / elements), 1) + 1), min(bins, BINS)
    return Dereverberator(
        frames=np.zeros((length, bins), np.complex64),
        covariance=np.zeros((length, length, bins), np.complex64),
        factor=np.zeros((length, length, bins), np.complex64),
        powers=np.zeros((STEADY_FRAMES, bins), np.float32),
        vector=np.zeros((length, bins), np.complex64),
        rows=np.zeros((3, bins), np.float32),
    )


@kernel
def dereverberate(wpe: Dereverberator, x: Complexes, frame: int) -> None:
    """Take the reverberation out of `x`, shape (M, bins), which is frame number `frame`."""
    frames, vector, past = wpe.frames, wpe.vector, len(wpe.frames) - len(x)
    for n in range(len(frames)):
        hermitian.copy(frames[n], frames[n + len(x)] if n < past else x[n - past])
        hermitian.copy(vector[n], frames[n])
    hermitian.forward(wpe.factor, vector, past)

    weight, before, share = wpe.rows[0], wpe.rows[1], wpe.rows[2]
    hermitian.mean_square(vector[past:], weight)
    hermitian.mean_square(frames[:past], before)
    for f in range(len(weight)):
        weight[f] = np.float32(1) / (weight[f] + DEEPEST * before[f])
    hermitian.add_outer(wpe.covariance, weight, frames)
    if (frame + 1) % REFRESH_FRAMES == 0:
        _refresh(wpe, past, min(frame + 1, MEMORY_FRAMES))

    _transient_share(wpe.powers, x, frame, share)
    for m in range(len(x)):
        heard, dry = x[m], vector[past + m]
        for f in range(len(share)):
            heard[f] += share[f] * (dry[f] - heard[f])


@kernel
def _transient_share(powers: Reals, x: Complexes, frame: int, out: Reals) -> None:
    """The share of each bin's power that is above twice its recent minimum.

    A steady tone is as predictable as an echo, so only this share of the prediction is removed.
    """
    power = powers[frame % len(powers)]
    hermitian.mean_square(x, power)
    out[:] = np.inf
    for t in range(len(powers)):
        earlier = powers[t]
        for f in range(len(out)):
            out[f] = min(out[f], earlier[f])
    for f in range(len(out)):
        out[f] = max(1 - 2 * out[f] / power[f], 0)


@kernel
def _refresh(wpe: Dereverberator, past: int, frames_learnt: int) -> None:
    ridge = wpe.rows[0]
    hermitian.mean_diagonal(wpe.covariance[:past], ridge)
    for i in range(len(wpe.factor)):
        for j in range(min(i + 1, past)):
            hermitian.copy(wpe.factor[i, j], wpe.covariance[i, j])
        diagonal = wpe.factor[i, i]
        for f in range(len(ridge)):
            diagonal[f] += RIDGE_FRAMES / frames_learnt * ridge[f] + 1e9 * TINY
    hermitian.cholesky(wpe.factor, past)
    hermitian.decay(wpe.covariance, 1 - REFRESH_FRAMES / MEMORY_FRAMES)
