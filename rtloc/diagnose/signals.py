"""Faults that show in the channels' signals, whatever the geometry."""

import numpy as np

from rtloc.diagnose.spectra import Cells, Samples
from rtloc.jit import Reals

DEAD_DB = 40.0  # below the median channel
PARTS = 16  # a channel may die, or cut out, part of the way through
CLIPPED_SHARE = 1e-3
LEAST_SHARE = 0.03


def levels_db(samples: Samples) -> Reals:
    """Each channel's power about its mean, relative to full scale; -inf for a constant."""
    with np.errstate(divide="ignore"):
        return 10 * np.log10(np.var(samples - samples[0], axis=0))


def dead_share(samples: Samples) -> Reals:
    """For what share of the time that others have a signal each channel has none, shape (M,)."""
    parts = np.array_split(samples, min(PARTS, 1 + len(samples) // 256))
    level_db = np.array([levels_db(part) for part in parts])
    level_db = level_db[np.isfinite(level_db).any(axis=1)]
    if not len(level_db):
        return np.ones(samples.shape[1])
    typical_db = np.array([np.median(row[np.isfinite(row)]) for row in level_db])
    return (level_db < typical_db[:, None] - DEAD_DB).mean(axis=0)


def clipped_share(channel: Samples) -> float:
    """The share of one channel's samples that sit on a rail, or 0 if that is too few to matter.

    A recording may have been turned down since it clipped, so its own extremes are rails too if
    samples pile up there. A tone that repeats exactly, or a faint signal, piles up at every value.
    """
    values = np.r_[channel.real, channel.imag] if np.iscomplexobj(channel) else channel
    _, counts = np.unique(values, return_counts=True)
    if len(counts) < 64:
        return 0.0
    piles = [end for end, inner in ((counts[0], counts[1:9]), (counts[-1], counts[-9:-1]))
             if end > 8 * inner.max()]  # fmt: skip
    share = sum(piles) / len(values)
    return float(share) if share >= CLIPPED_SHARE else 0.0


def duplicates(cells: Cells) -> list[list[int]]:
    """Groups of channels that carry one signal: not even their noise differs."""
    incoherence = np.median(1 - np.abs(cells.coherency()) ** 2, axis=0)
    typical = np.median(incoherence[np.triu_indices(len(incoherence), 1)])
    # Where all channels are alike, as with a loud source in the open, only an exact copy counts.
    limit = typical / 300 if typical > 0.03 else 1e-9
    is_same = (incoherence < limit) | np.eye(len(incoherence), dtype=bool)
    groups = {tuple(np.flatnonzero(row).tolist()) for row in is_same if row.sum() > 1}
    return [list(group) for group in sorted(groups)]


def shared(cells: Cells) -> Reals:
    """Each channel's best coherence with another, beyond what chance gives, shape (bins, M)."""
    coherence = np.abs(cells.coherency()) ** 2
    chance = (np.log(coherence.size) + 5) / cells.values.shape[1]
    return np.maximum(coherence.max(axis=2) - chance, 0)


def shared_fraction(shared: Reals) -> Reals:
    """How much of what the array hears each channel shares, from 0 to 1, shape (M,)."""
    best = shared.max(axis=1)
    return best @ shared / (best @ best + 1e-30)


def is_diffuse(cells: Cells, positions_m: Reals, speed_m_s: float) -> bool:
    """Whether the coherency is that of sound from all round: real, and no more than sinc(kd)."""
    pairs = np.triu_indices(len(positions_m), 1)
    apart_m = np.linalg.norm(positions_m[:, None] - positions_m, axis=2)[pairs]
    expected = (np.sinc(2 * np.outer(cells.frequency_hz, apart_m) / speed_m_s) ** 2).mean(axis=1)
    coherency = cells.coherency()[:, *pairs]
    excess = np.maximum((coherency.real**2).mean(axis=1) - expected, 0)
    directed = np.convolve(excess + 3 * (coherency.imag**2).mean(axis=1), np.ones(8) / 8)
    # On a tiny array, or one described as such, diffuse sound is as coherent as a source.
    return bool(expected.min() < 0.1 and directed.max() < 0.08)
