"""The peaks of the last few seconds at each place, and the features that they give."""

from typing import NamedTuple

import numpy as np

from rtloc.jit import Reals, kernel
from rtloc.wideband.features import ONSET, STEADY, TRANSIENT
from rtloc.wideband.grid import Grid


class History(NamedTuple):
    """Fading sums of the peaks that were near each place of the grid."""

    strengths: Reals  # (3, P) for each detector
    beside: Reals  # (P,) the onsets' strength × their feature `beside`
    led: Reals  # (P,) their strength while they were the strongest


@kernel
def of_history(
    features: np.ndarray,
    grid: Grid,
    history: History,
    detector: int,
    peaks: np.ndarray,
    candidates: np.ndarray,
    worth: float,
) -> None:
    """Add what is new in each peak to the history, and read it at the peak's place."""
    reach = np.float32(max(0.12, 2 * grid.step_m / grid.radius_m))  # in cosines
    strengths, (xs, ys, zs) = history.strengths[detector], grid.cosines
    for k in range(len(peaks)):
        x, y, z = xs[peaks[k].place], ys[peaks[k].place], zs[peaks[k].place]
        new = np.float32(worth * peaks[k].strength * candidates[k].fresh)
        beside = np.float32(features[k].beside * (detector == ONSET))
        led = np.float32((k == 0) & (detector == ONSET))
        for p in range(len(strengths)):
            square = (
                (xs[p] - x) * (xs[p] - x) + (ys[p] - y) * (ys[p] - y) + (zs[p] - z) * (zs[p] - z)
            )
            added = new * max(np.float32(1) - square / (reach * reach), np.float32(0))
            strengths[p] += added
            history.beside[p] += added * beside
            history.led[p] += added * led
    top = 0
    for p in range(len(strengths)):
        top = p if history.strengths[ONSET, p] > history.strengths[ONSET, top] else top
    greatest = history.strengths[ONSET, top]
    for k in range(len(peaks)):
        f, p = features[k], peaks[k].place
        onsets = history.strengths[ONSET, p] + 0.3
        f.log_onsets, f.log_onset_share = np.log(onsets), np.log(onsets / (greatest + 0.3))
        f.onsets_beside, f.onsets_led = history.beside[p] / onsets, history.led[p] / onsets
        f.log_transients = np.log(history.strengths[TRANSIENT, p] + 0.3)
        f.log_persistence = np.log((strengths[p] + 0.3) / peaks[k].strength)
        square = (xs[p] - xs[top]) ** 2 + (ys[p] - ys[top]) ** 2 + (zs[p] - zs[top]) ** 2
        f.log_from_greatest = np.log(np.sqrt(square) + 0.05) * (greatest > 0)
        f.log_steady = np.log(history.strengths[STEADY, p] + 0.3)
