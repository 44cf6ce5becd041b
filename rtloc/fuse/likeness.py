"""Whether two arrays hear the same source, by everything but its direction.

Each cue is a log likelihood ratio of "one source" against "two". No cue uses a delay between
arrays or compares their gains, since neither their clocks nor their microphones match.
"""

import math
from collections.abc import Sequence

import numpy as np

from rtloc.fuse.sightings import Sighting
from rtloc.jit import Integers, Reals

UNLIKE = -1e4  # for two that cannot be one
SAME_CHANNEL = 1.5  # unrelated emitters share a channel about one time in four or five
TUNING_ERROR = 3e-6  # between two receivers' oscillators
OTHER_KIND = -1.5  # two arrays give one source different kinds about as often
ONSET_S, ONSET_GAP_S = 0.15, 3.0  # how well onsets agree, and how often unrelated sounds begin


def likeness(sightings: Sequence[Sighting], vantage: Integers) -> Reals:
    """Shape (B, B). Two from one `vantage` have 0, unless they cannot be one."""
    kinds = np.array([each.source.kind or "" for each in sightings])
    known = kinds != ""
    total = OTHER_KIND * ((kinds[:, None] != kinds) & known[:, None] & known)
    total += _by_onset(np.array([each.onset_s for each in sightings]), kinds == "impulse")
    channel = _by_frequency(sightings)
    return np.where(channel > UNLIKE, (total + channel) * (vantage[:, None] != vantage), UNLIKE)


def _by_onset(onsets_s: Reals, impulse: np.ndarray) -> Reals:
    """Every array hears an impulse begin. A faint talker may be noticed at any later time."""
    together = np.exp(-(((onsets_s[:, None] - onsets_s) / ONSET_S) ** 2) / 2)
    share = np.where(impulse[:, None] & impulse, 0.95, 0.3)
    return np.nan_to_num(
        np.log(1 - share + share * together * ONSET_GAP_S / (math.sqrt(math.tau) * ONSET_S))
    )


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
