"""What is left of the background once some steady sources, and all their echoes, are taken out.

In a frame that outlasts a room's echoes, one source reaches the array as one wave, x = h s, so it
can be predicted from any beam y = wᴴ x that it fills. Another machine cannot. This is CLEAN-SC
again, in long frames, which come from a second transform along each bin's usual ones:

    x −= y Σ x y* / Σ |y|²,    with the sums over the long frames
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rtloc.jit import Complexes
from rtloc.wideband.background import PERIOD, TINY, Background
from rtloc.wideband.grid import Grid
from rtloc.wideband.tuning import LOADING, SAME_POWER

LONG = PERIOD  # usual frames in a long one: half a second. They overlap by half too
SLICES = LONG // 4  # of a bin: as many as a Hann window leaves independent


def quiet_long_frames(spectra: Complexes, first_bin: int) -> Complexes:
    """From N ≥ LONG frames (N, K, V), the T long ones that are as quiet as any: (K, SLICES, T, V).

    Their scale is arbitrary. Quietness is a geometric mean, since a talker fills only some bins.
    """
    frames, bins, size = spectra.shape
    # From one frame to the next, a wave turns by half a cycle for each bin of its frequency.
    signs = 1 - 2 * np.outer(np.arange(frames) % 2, (first_bin + np.arange(bins)) % 2)
    offsets = (np.arange(SLICES) + 0.5) / SLICES - 0.5
    transform = np.hanning(LONG + 1)[:-1] * np.exp(-1j * np.pi * np.outer(offsets, range(LONG)))
    rows = spectra * (signs / (np.abs(spectra.view("f4")).max() + TINY)).astype("f4")[..., None]
    runs = sliding_window_view(rows.reshape(frames, -1), LONG, axis=0)[:: -LONG // 2].mT
    long = (transform.astype("c8") @ runs).reshape(-1, SLICES, bins, size)
    levels = np.log(np.vecdot(long, long).real.sum(axis=1) + TINY).mean(axis=1)
    quiet = long[levels < levels.min() + np.log(SAME_POWER)]
    return np.ascontiguousarray(quiet.transpose(2, 1, 0, 3))


def without(long: Complexes, beam: Complexes) -> Complexes:
    """`long` frames, less all that is coherent with a `beam` w of shape (K, V)."""
    y = long @ beam.conj()[:, None, :, None]
    return long - y / (y.conj().mT @ y + TINY) @ (y.conj().mT @ long)


def as_background(left: Complexes, whole: Complexes, like: Background, grid: Grid) -> Background:
    """`like`, with the covariance and the power of what is `left` of the `whole` long frames.

    The frames cut off the last echoes, which stay behind. A little diffuse sound covers them.
    """
    bins, size = len(left), len(grid.voters)
    rows, values = left.reshape(bins, -1, size), whole.reshape(bins, 1, 1, -1)
    powers = np.vecdot(values, values).real / size + TINY
    covariance = rows.mT @ rows.conj() / powers + LOADING * grid.diffuse
    shares = covariance.trace(axis1=1, axis2=2).real / size
    parts = np.array([covariance.real, covariance.imag]).transpose(0, 2, 3, 1) / shares
    return like._replace(covariance=np.ascontiguousarray(parts), power=like.power * shares)
