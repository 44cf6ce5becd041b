"""Following one source: an interacting pair of Kalman filters on each coordinate of its place.

One filter holds that the source is still, and so averages; the other that it moves steadily, and
so does not lag. Their answers are blended by how well each has been predicting (Blom and
Bar-Shalom's interacting multiple model, 1988).

A state is an array (D + 1, 2) of FILTER: for each coordinate, the STILL and the MOVING one. It is
for the time when its latest evidence arrived, and `after_s` is always counted from then.
"""

from typing import Any

import numpy as np

from rtloc.jit import Reals, kernel
from rtloc.track.tuning import ACTIVE_S, LEEWAY, PACE, SWAY, SWITCHES_PER_S, WIDEST_GATE
from rtloc.wideband.tuning import MEMORY_S

STILL, MOVING = 0, 1
# Position, velocity, their covariance, the position's `bias` as in a `Fix`, and the model's chance:
# now, and `lately`, which is its mean over the last MEMORY_S.
_NAMES = "x", "v", "xx", "xv", "vv", "bias", "probability", "lately"
FILTER = np.dtype([(name, np.float64) for name in _NAMES])

JUST_SET_OFF = SWITCHES_PER_S * ACTIVE_S  # the chance, since a still source's last syllable
TAILS = 4.0  # Student's degrees of freedom for an innovation, as Lange, Little and Taylor advise


@kernel
def _pace(state: np.ndarray, d: int) -> float:
    """A typical speed along coordinate d. A speed v turns by v / r, or changes ρ by ρ v / r."""
    return PACE if d < len(state) - 1 else PACE * abs(state[d, STILL].x)


@kernel
def start(place: Reals, std: Reals, bias: Reals) -> np.ndarray:
    state = np.zeros((len(place), 2), FILTER)
    for d in range(len(place)):
        still, moving = state[d, STILL], state[d, MOVING]
        still.x = moving.x = place[d]
        still.xx = moving.xx = std[d] ** 2
        still.bias = moving.bias = bias[d]
        moving.vv = _pace(state, d) ** 2
        still.probability, moving.probability = 1 - SWITCHES_PER_S, SWITCHES_PER_S
    return state


@kernel
def _predicted(before: np.ndarray, after_s: float) -> np.ndarray:
    """Mix the models, so that each takes over a little of the other, then move both on.

    A walker's bearing stalls at each turn, and whenever they come straight on. So one that has
    surely been moving sets off again within a syllable, and a moment's doubt hardly counts.
    """
    state, step_s = before.copy(), max(after_s, 0.0)
    stops = min(SWITCHES_PER_S * step_s, 0.5)
    for d in range(len(state)):
        still, moving, pace = state[d, STILL], state[d, MOVING], _pace(state, d)
        starts = min(stops + moving.lately**2 * step_s / ACTIVE_S, 0.5)
        moving.lately += (moving.probability - moving.lately) * min(step_s / MEMORY_S, 1.0)
        share = (1 - starts) * still.probability + stops * moving.probability
        stopped = stops * moving.probability / share
        started = starts * still.probability / (1 - share)
        apart, v, still_xx = moving.x - still.x, moving.v, still.xx
        still.probability, moving.probability = share, 1 - share
        excess = moving.bias - still.bias
        still.bias, moving.bias = still.bias + stopped * excess, moving.bias - started * excess

        still.x += stopped * apart
        still.xx += stopped * (moving.xx - still_xx + (1 - stopped) * apart**2)
        still.xx += (SWAY * pace) ** 2 * step_s

        moving.x -= started * apart
        moving.v -= started * v
        moving.xx += started * (still_xx - moving.xx + (1 - started) * apart**2)
        moving.xv += started * (-moving.xv + (1 - started) * apart * v)
        moving.vv += started * (pace**2 - moving.vv + (1 - started) * v**2)

        noise = pace**2 * step_s  # white acceleration
        moving.x += moving.v * step_s
        moving.xx += step_s * (2 * moving.xv + step_s * (moving.vv + noise / 3))
        moving.xv += step_s * (moving.vv + noise / 2)
        moving.vv += noise
    return state


@kernel
def _innovation(model: Any, measured: float, after_s: float) -> tuple[float, float, float]:
    """The innovation, its variance from the state, and its covariance with the position.

    A fix that is older than the state is compared with where the source then was.
    """
    back_s = min(after_s, 0.0)
    covariance = model.xx + back_s * model.xv
    variance = covariance + back_s * (model.xv + back_s * model.vv)
    return measured - model.x - back_s * model.v, variance + 1e-18, covariance


@kernel
def corrected(
    before: np.ndarray, after_s: float, place: Reals, std: Reals, bias: Reals, fresh: float
) -> np.ndarray:
    """The state once a fix is taken in.

    Overlapping windows repeat their evidence, so its variance is divided by the `fresh` share.
    Fixes share their steady errors, so the state takes on a fix's `bias` as far as its place.
    """
    state, dims = _predicted(before, after_s), len(place) - 1
    log_odds = np.zeros(2)  # that its direction is changing, and that its range is
    for d in range(dims + 1):
        for model in range(2):
            s = state[d, model]
            innovation, variance, with_x = _innovation(s, place[d], after_s)
            with_v = s.xv + min(after_s, 0.0) * s.vv
            variance += std[d] ** 2 / fresh
            normalised = innovation**2 / variance / TAILS
            log_likelihood = -0.5 * (np.log(variance) + (TAILS + 1) * np.log(1 + normalised))
            log_odds[d // dims] += log_likelihood if model == MOVING else -log_likelihood
            variance *= max(normalised, 1.0) ** (1.0 if model == STILL else 0.5)
            s.x += with_x / variance * innovation
            s.bias += with_x / variance * (bias[d] - s.bias)
            s.v += with_v / variance * innovation
            s.xx -= with_x * with_x / variance
            s.xv -= with_x * with_v / variance
            s.vv -= with_v * with_v / variance
    for d in range(dims + 1):
        still, moving = state[d, STILL], state[d, MOVING]
        odds = moving.probability / still.probability
        odds = min(max(odds * np.exp(log_odds[d // dims]), 1e-5), 1e5)
        still.probability, moving.probability = 1 / (1 + odds), odds / (1 + odds)
    return state


@kernel
def blend(before: np.ndarray, after_s: float) -> tuple[Reals, Reals]:
    """The place, and its standard deviation with its bias added.

    The models keep the probabilities that the evidence left them: silence is no sign of motion.
    """
    state = _predicted(before, after_s)
    place, std = np.empty(len(state)), np.empty(len(state))
    for d in range(len(state)):
        still, moving, share = state[d, STILL], state[d, MOVING], before[d, MOVING].probability
        apart = moving.x - still.x
        place[d] = still.x + share * apart
        # The mixture's own variance would be ruled by whichever model is the less likely.
        variance = (still.xx + 1e-18) ** (1 - share) * (moving.xx + 1e-18) ** share
        bias = still.bias + share * (moving.bias - still.bias)
        std[d] = np.sqrt(variance + (share * (1 - share) * apart) ** 2 + bias**2)
    return place, std


def is_moving(state: np.ndarray) -> bool:
    """Whether its direction is likelier to be changing than not."""
    return bool(state[0, MOVING]["probability"] > state[0, STILL]["probability"])


@kernel
def speed(state: np.ndarray) -> float:
    """How fast its direction is expected to change, in cosines a second."""
    square = 0.0
    for d in range(len(state) - 1):
        square += (state[d, MOVING].probability * state[d, MOVING].v) ** 2
    return np.sqrt(square)


@kernel
def mismatch(
    before: np.ndarray, after_s: float, place: Reals, std: Reals, bias: Reals, scale: float
) -> float:
    """−2 log of how likely a fix is to be this source's, under the model that suits it better.

    `scale` is the error of its cosines' common scale. The result is 0 for a perfect fix of a source
    that is surely still and exactly known.
    """
    state, dims, least = _predicted(before, after_s), len(place) - 1, np.inf
    for model in range(2):
        total = -2 * np.log(max(before[0, model].probability, JUST_SET_OFF))
        pull = precision = 0.0
        for d in range(dims):
            innovation, variance, _ = _innovation(state[d, model], place[d], after_s)
            variance += std[d] ** 2 + bias[d] ** 2
            variance = min(variance, ((1 + model) * WIDEST_GATE) ** 2) + LEEWAY**2
            total += innovation**2 / variance + np.log(variance / LEEWAY**2) / dims
            pull += innovation * place[d] / variance
            precision += place[d] ** 2 / variance
        # What a change of scale explains, by the Sherman-Morrison formula.
        least = min(least, total - (pull * scale) ** 2 / (1 + precision * scale**2))
    expected, spread = blend(before, after_s)
    variance = max(spread[dims], bias[dims]) ** 2 + std[dims] ** 2 + (LEEWAY * expected[dims]) ** 2
    return least + (TAILS + 1) * np.log1p((place[dims] - expected[dims]) ** 2 / variance / TAILS)


@kernel
def coincide(first: np.ndarray, second: np.ndarray, after_s: float) -> bool:
    """Whether two states, the second `after_s` later, are at one place and going the same way."""
    earlier, later = (first, second) if after_s > 0 else (second, first)
    place, std = blend(earlier, abs(after_s))
    other, other_std = blend(later, 0.0)
    dims = len(place) - 1
    for d in range(dims):
        a, b = first[d, MOVING], second[d, MOVING]
        speed = a.probability * a.v - b.probability * b.v
        if abs(place[d] - other[d]) > LEEWAY or abs(speed) > PACE / 4:
            return False
    return abs(place[dims] - other[dims]) < 2 * (std[dims] + other_std[dims])
