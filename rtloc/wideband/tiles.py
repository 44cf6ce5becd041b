"""Whose each cell is, from its surroundings.

A cell's own votes would give a source only the cells that its echoes have spared, and those of a
neighbour that the echoes have bent its way. But a talker fills patches of time and frequency.
"""

import numpy as np

from rtloc.jit import Integers, Reals, kernel
from rtloc.wideband.tuning import TILE_BINS, TILE_FRAMES
from rtloc.wideband.votes import Cells


@kernel
def standing(peaks: np.ndarray, k: int) -> Reals:
    """How much each peak counts as a rival of peak `k`. A far weaker one is likely its echo."""
    counts = np.empty(len(peaks))
    for j in range(len(peaks)):
        counts[j] = min(3 * peaks[j].strength / peaks[k].strength, 1.0) * (j != k)
    return counts


@kernel
def tile_shares(cells: Cells, slots: Integers, peaks: np.ndarray) -> Reals:
    """Shape (peaks, N): a / (a + b) in each cell's tile, of a peak's votes and its best rival's."""
    oldest, tiles, width = cells.about[slots[0]].frame, np.empty(len(slots), np.int64), 0
    for slot in slots:
        width = max(width, cells.about[slot].bin // TILE_BINS + 1)
    rows = (cells.about[slots[-1]].frame - oldest) // TILE_FRAMES + 1
    votes = np.zeros((len(peaks), rows * width), np.float32)
    for n, slot in enumerate(slots):
        about = cells.about[slot]
        tiles[n] = (about.frame - oldest) // TILE_FRAMES * width + about.bin // TILE_BINS
        for k in range(len(peaks)):
            votes[k, tiles[n]] += about.weight * cells.votes[slot, peaks[k].place]
    shares = np.empty((len(peaks), len(slots)), np.float32)
    for k in range(len(peaks)):
        rival = np.zeros(rows * width, np.float32)
        for j, counts in enumerate(standing(peaks, k)):
            for t in range(len(rival)):
                rival[t] = max(rival[t], np.float32(counts) * votes[j, t])
        for n, tile in enumerate(tiles):
            shares[k, n] = votes[k, tile] / (votes[k, tile] + rival[tile] + np.float32(1e-6))
    return shares
