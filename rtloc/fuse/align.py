"""Putting recordings on one clock, by what they heard."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from rtloc.fuse.onsets import SLOT_S
from rtloc.jit import Reals
from rtloc.messages import Estimate

FARTHEST_S = 30.0
COMPARED_S = 600.0
CERTAIN = 5.5  # deviations by which the best lag must stand out; chance reaches 3.3 in 1,200 lags
LEAST_S = 1.5 * SLOT_S  # a shift of one slot may be rounding, and is left alone


def activity(timed: Iterable[tuple[float, Estimate]], start_s: float) -> Reals:
    """How sharply the sound grows in each `SLOT_S` from `start_s`, with no mean and unit power."""
    cues = np.zeros((2, round(COMPARED_S / SLOT_S)))
    used, before_db = [], None
    for time_s, estimate in timed:
        slot = round((time_s - start_s) / SLOT_S)
        if slot >= cues.shape[1]:
            break
        heard = [s.level_db for s in estimate.sources if s.active and s.level_db is not None]
        level_db = max(heard, default=-200.0)
        if slot >= 0 and before_db is not None:
            used.append(slot)
            cues[0, slot] = sum(math.log1p(max(o.weight, 0)) for o in estimate.onsets)
            cues[1, slot] = min(max(level_db - before_db, -3.0), 3.0)
        before_db = level_db
    if not used:
        return cues[0]
    known = cues[:, used] - cues[:, used].mean(axis=1, keepdims=True)
    cues[:, used] = known / (known.std(axis=1, keepdims=True) + 1e-9)
    return cues.sum(axis=0)


def lags_s(activities: Sequence[Reals]) -> list[float]:
    """How much later each has the same sounds than most of the others; 0 where that is unclear."""
    lags: list[float | None] = [0.0]
    reference = activities[0]
    for own in activities[1:]:
        lags.append(lag_s := _lag_s(reference, own))
        if lag_s is not None:  # the more arrays it has, the more of the site the reference hears
            reference = reference + np.roll(own, -round(lag_s / SLOT_S))
    known = [lag_s for lag_s in lags if lag_s is not None]
    usual_s = max(known, key=lambda one: sum(abs(one - other) <= LEAST_S for other in known))
    return [0.0 if s is None or abs(s - usual_s) <= LEAST_S else s - usual_s for s in lags]


def _lag_s(reference: Reals, own: Reals) -> float | None:
    """The peak of their cross-correlation, if it stands out from what chance would give there."""
    most, size = round(FARTHEST_S / SLOT_S), 2 * len(own)
    lags = np.arange(-most, most + 1)

    def correlate(first: Reals, second: Reals) -> Reals:
        return np.fft.irfft(np.fft.rfft(first, size).conj() * np.fft.rfft(second, size))[lags]

    def shape(series: Reals) -> Reals:
        return np.fft.irfft(np.abs(np.fft.rfft(series, size)) ** 2) / (series @ series + 1e-9)

    # Bartlett's formula: neighbouring slots are alike, so there are fewer independent ones.
    near = np.arange(-10, 11)
    inflation = max(float(shape(reference)[near] @ shape(own)[near]), 1.0)
    overlap = np.maximum(correlate(1.0 * (reference != 0), 1.0 * (own != 0)), 0) + 1 / SLOT_S
    power = math.prod(float(x @ x) / max(int(np.count_nonzero(x)), 1) for x in (reference, own))
    scores = correlate(reference, own) / np.sqrt(inflation * overlap * power + 1e-9)
    best = int(scores.argmax())
    rivals = scores[np.abs(lags - lags[best]) > len(near) // 2]  # a sound may repeat itself
    clear = scores[best] > CERTAIN and scores[best] > rivals.max() + 1
    return float(lags[best] * SLOT_S) if clear else None
