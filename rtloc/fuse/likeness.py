"""Whether two arrays hear the same source, by everything but its direction.

Each cue is a log likelihood ratio of "one source" against "two". No cue uses a delay between
arrays or compares their gains, since neither their clocks nor their microphones match.
"""

from collections.abc import Sequence

import numpy as np

from rtloc.fuse.sightings import Sighting
from rtloc.jit import Integers, Reals

UNLIKE = -1e4  # for two that cannot be one
SAME_CHANNEL = 1.5
TUNING_ERROR = 3e-6  # between two receivers' oscillators
OTHER_KIND = -1.5
TOGETHER = 0.8  # the chance q that a second array catches an onset, if it hears that source better
SPILL = 0.4
IN_STEP = 3.0
MOST_BY_PULSES = 6.0
ONSET_S, ONSET_GAP_S = 0.15, 3.0  # how well onsets agree, and how often unrelated sounds begin


def likeness(sightings: Sequence[Sighting], vantage: Integers, time_s: float) -> Reals:
    """Shape (B, B). Two from one `vantage` have 0, unless they cannot be one."""
    kinds = np.array([each.source.kind or "" for each in sightings])
    known = kinds != ""
    total = OTHER_KIND * ((kinds[:, None] != kinds) & known[:, None] & known)
    total += _by_pulses(np.array([each.pulses_at(time_s) for each in sightings]), vantage)
    total += _by_onset(np.array([each.onset_s for each in sightings]), kinds == "impulse")
    channel = _by_frequency(sightings)
    return np.where(channel > UNLIKE, (total + channel) * (vantage[:, None] != vantage), UNLIKE)


def _by_pulses(pulses: Reals, vantage: Integers) -> Reals:
    """A syllable begins at every array together, so a pulse of one sighting foretells the other's.

    Two arrays whose pulses have nothing in common may be out of step, and then tell nothing.
    """
    starts = np.flatnonzero(np.diff(vantage, prepend=-1))
    rows = np.searchsorted(vantage[starts], vantage)
    in_step = np.clip(_foretold(np.maximum.reduceat(pulses, starts)) / IN_STEP, 0, 1)
    own = np.clip(_foretold(pulses), -MOST_BY_PULSES, MOST_BY_PULSES)
    return np.where(own > 0, own, own * in_step[rows][:, rows])


def _foretold(pulses: Reals) -> Reals:
    """Σ_t a_t log(1 − q + q b_t / mean b) for each two rows, of which a has fewer pulses."""
    wide = np.pad(pulses, ((0, 0), (1, 1)))  # an onset may fall in the next slot at another array
    wide = np.maximum(pulses, SPILL * np.maximum(wide[:, 2:], wide[:, :-2]))
    first = np.argmax(pulses.any(axis=0))
    usual = (wide.sum(axis=1, keepdims=True) + 1) / (pulses.shape[1] - first + 10)
    told = pulses @ np.log(1 - TOGETHER + TOGETHER * wide / usual).T
    total = pulses.sum(axis=1)
    return np.where(total[:, None] <= total, told, told.T)


def _by_onset(onsets_s: Reals, impulse: np.ndarray) -> Reals:
    """Every array hears an impulse begin. A faint talker may be noticed at any later time."""
    together = np.exp(-(((onsets_s[:, None] - onsets_s) / ONSET_S) ** 2) / 2)
    share = np.where(impulse[:, None] & impulse, 0.95, 0.3)
    return np.nan_to_num(np.log(1 - share + share * together * ONSET_GAP_S / (2.5066 * ONSET_S)))


def _by_frequency(sightings: Sequence[Sighting]) -> Reals:
    """Radio emitters match by `centre_hz`, or by their receivers' tuning where one has none."""
    tuned = np.array([each.frequency_hz or 0.0 for each in sightings])
    centre = np.array([each.source.centre_hz or 0.0 for each in sightings]) * (tuned > 0)
    width = np.array([each.source.bandwidth_hz or 0.0 for each in sightings]) * (tuned > 0)
    best = np.where(centre > 0, centre, tuned)
    leeway = np.maximum(width[:, None], width) / 2 + TUNING_ERROR * best
    both = (centre > 0)[:, None] & (centre > 0)
    match = np.abs(best[:, None] - best) <= leeway
    match |= ~both & (np.abs(tuned[:, None] - tuned) <= TUNING_ERROR * tuned)
    return np.where(match, SAME_CHANNEL * both, UNLIKE)


def radio_hz(sighting: Sighting) -> float:
    """The emitter's frequency, else the one that its receiver is tuned to; 0 for sound."""
    return (sighting.source.centre_hz or sighting.frequency_hz) if sighting.frequency_hz else 0.0
