"""Following one source: an interacting pair of Kalman filters on each coordinate of its place.

One filter holds that the source is still, and so averages; the other that it moves steadily, and
so does not lag. Their answers are blended by how well each has been predicting (Blom and
Bar-Shalom's interacting multiple model).

A state has shape (D + 1, 2, 7): coordinate; STILL or MOVING; and the fields below. It is for the
time when its latest evidence arrived, and `after_s` is always counted from then.
"""

import numpy as np

from rtloc.jit import Reals, kernel

STILL, MOVING = 0, 1
# Position, velocity, their covariance, and the model's probability. The filters are told to expect
# the worst, so SCALE keeps how their surprises have really compared with the variances expected.
X, V, XX, XV, VV, SHARE, SCALE = range(7)

SWITCHES_PER_S = 0.1  # how often a source starts or stops moving
BORN_MOVING = 0.2  # the probability that a new source moves
PACE = 0.6  # a typical rate of turn, in cosines a second (35°/s)
WALK_M_S = 0.5  # a typical speed of approach
SWERVE_S = 1.0  # how long a moving source takes to change its pace by that much
SWAY = (0.006, 0.03)  # how much of that pace a still source drifts by: direction, range
TAILS = 4.0  # Student's degrees of freedom for a fix's error: a wild one must not steer a track
TIMING_S = 0.015  # how well the time of a fix's evidence is known
LEAST_SCALE = 0.05
PERSUASION = (3.0, 1.0)  # the most log-odds that one fix can give either model: direction, range

LEAST_SHARE = 0.03  # in matching: a source that has been still may have set off
LEEWAY = 0.04  # in cosines (2.3°): how far a source may be from its track beyond the known errors
RANGE_LEEWAY = 0.06  # likewise, as a share of ρ
VAGUEST = (0.08, 0.15)  # in cosines, by model: no track may reach out for another's source


@kernel
def _pace(state: Reals, d: int) -> float:
    """A typical speed along coordinate d. For ρ = 1/r that is ρ² dr/dt."""
    if d < len(state) - 1:
        return PACE
    rho = abs(state[d, STILL, X])
    return rho * min(max(rho * WALK_M_S, 0.1), 1.0)


@kernel
def start(place: Reals, std: Reals) -> Reals:
    state = np.zeros((len(place), 2, 7))
    for d in range(len(place)):
        for model in range(2):
            state[d, model, X], state[d, model, XX] = place[d], std[d] ** 2
            state[d, model, SCALE] = 1.0
        state[d, MOVING, VV] = _pace(state, d) ** 2
        state[d, STILL, SHARE], state[d, MOVING, SHARE] = 1 - BORN_MOVING, BORN_MOVING
    return state


@kernel
def _predicted(before: Reals, after_s: float) -> Reals:
    """Let each model take over a little of the other, then move both on."""
    state, step_s = before.copy(), max(after_s, 0.0)
    switch = min(SWITCHES_PER_S * step_s, 0.5)
    for d in range(len(state)):
        still, moving, pace = state[d, STILL], state[d, MOVING], _pace(state, d)
        share = (1 - switch) * still[SHARE] + switch * moving[SHARE]
        stopped, started = switch * moving[SHARE] / share, switch * still[SHARE] / (1 - share)
        apart, v, still_xx = moving[X] - still[X], moving[V], still[XX]
        still[SHARE], moving[SHARE] = share, 1 - share

        still[X] += stopped * apart
        still[XX] += stopped * (moving[XX] - still_xx + (1 - stopped) * apart**2)
        still[XX] += (SWAY[d // (len(state) - 1)] * pace) ** 2 * step_s

        moving[X] -= started * apart
        moving[V] -= started * v
        moving[XX] += started * (still_xx - moving[XX] + (1 - started) * apart**2)
        moving[XV] += started * (-moving[XV] + (1 - started) * apart * v)
        moving[VV] += started * (pace**2 - moving[VV] + (1 - started) * v**2)

        noise = pace**2 / SWERVE_S * step_s  # white acceleration
        moving[X] += moving[V] * after_s
        moving[XX] += step_s * (2 * moving[XV] + step_s * (moving[VV] + noise / 3))
        moving[XV] += step_s * (moving[VV] + noise / 2)
        moving[VV] += noise
    return state


@kernel
def corrected(
    before: Reals, after_s: float, place: Reals, std: Reals, fresh: float, say: float
) -> Reals:
    """The state once a fix is taken in.

    Overlapping windows repeat their evidence, so its variance is divided by the `fresh` share.
    `say`, from 0 to 1, is how far it may argue that the source has started or stopped.
    """
    state, dims = _predicted(before, after_s), len(place) - 1
    evidence = np.zeros(2)  # the log-odds that its direction is changing, and that its range is
    for d in range(dims + 1):
        for model in range(2):
            s = state[d, model]
            surprise, variance = place[d] - s[X], s[XX] + 1e-18
            variance += (std[d] ** 2 + (TIMING_S * s[V]) ** 2) / fresh
            oddity = surprise**2 / variance / TAILS
            log_likelihood = -0.5 * (np.log(variance) + (TAILS + 1) * np.log(1 + oddity))
            evidence[d // dims] += log_likelihood if model == MOVING else -log_likelihood
            s[SCALE] += min(fresh, 0.5) * (min(TAILS * oddity, 4.0) + LEAST_SCALE - s[SCALE])
            variance *= max(oddity, 1.0) ** (1.0 if model == STILL else 0.5)
            x_gain, v_gain = s[XX] / variance, s[XV] / variance
            s[X] += x_gain * surprise
            s[V] += v_gain * surprise
            s[VV] -= v_gain * s[XV]
            s[XV] -= x_gain * s[XV]
            s[XX] -= x_gain * s[XX]
    for d in range(dims + 1):
        most = PERSUASION[d // dims] * say * min(2.5 * fresh, 1.0)
        odds = state[d, MOVING, SHARE] / state[d, STILL, SHARE]
        odds = min(max(odds * np.exp(min(max(evidence[d // dims], -most), most)), 1e-5), 1e5)
        state[d, STILL, SHARE], state[d, MOVING, SHARE] = 1 / (1 + odds), odds / (1 + odds)
    return state


@kernel
def blend(before: Reals, after_s: float, bias: Reals) -> tuple[Reals, Reals]:
    """The place, and its standard deviation with `bias` added.

    The models keep the shares that the evidence left them: silence is no sign of motion.
    """
    state = _predicted(before, after_s)
    place, std = np.empty(len(state)), np.empty(len(state))
    for d in range(len(state)):
        still, moving, share = state[d, STILL], state[d, MOVING], before[d, MOVING, SHARE]
        apart = moving[X] - still[X]
        place[d] = still[X] + share * apart
        # The mixture's own variance would be ruled by whichever model is the less likely.
        still_xx, moving_xx = still[XX] + 1e-18, moving[XX] + 1e-18
        if d < len(state) - 1:  # range keeps its caution
            still_xx, moving_xx = still_xx * still[SCALE], moving_xx * moving[SCALE]
        variance = still_xx ** (1 - share) * moving_xx**share
        std[d] = np.sqrt(variance + (share * (1 - share) * apart) ** 2 + bias[d] ** 2)
    return place, std


@kernel
def mismatch(before: Reals, after_s: float, place: Reals, std: Reals, bias: Reals) -> float:
    """−2 log of how likely a fix is to be this source's, under the model that suits it better.

    It is 0 for a perfect fix of a source that is surely still and exactly known.
    """
    state, dims, least = _predicted(before, after_s), len(place) - 1, np.inf
    for model in range(2):
        total = -2 * np.log(max(before[0, model, SHARE], LEAST_SHARE))
        for d in range(dims):
            s = state[d, model]
            variance = min(s[XX] + std[d] ** 2 + bias[d] ** 2, VAGUEST[model] ** 2) + LEEWAY**2
            total += (place[d] - s[X]) ** 2 / variance + np.log(variance / LEEWAY**2) / dims
        least = min(least, total)
    expected, spread = blend(before, after_s, bias)
    variance = spread[dims] ** 2 + std[dims] ** 2 + (RANGE_LEEWAY * expected[dims]) ** 2
    return least + (place[dims] - expected[dims]) ** 2 / variance


@kernel
def coincide(first: Reals, second: Reals, after_s: float, bias: Reals) -> bool:
    """Whether two states, the second `after_s` later, are at one place and going the same way."""
    earlier, later = (first, second) if after_s > 0 else (second, first)
    place, std = blend(earlier, abs(after_s), bias)
    other, other_std = blend(later, 0.0, bias)
    dims = len(place) - 1
    for d in range(dims):
        a, b = first[d, MOVING], second[d, MOVING]
        if abs(place[d] - other[d]) > LEEWAY or abs(a[SHARE] * a[V] - b[SHARE] * b[V]) > PACE / 4:
            return False
    return abs(place[dims] - other[dims]) < 2 * (std[dims] + other_std[dims])


@kernel
def lower_mean(old: Reals, new: Reals, gain: float) -> Reals:
    """A running mean that leans to small errors, as the place leans to the fixes that have them."""
    mean = np.empty(len(old))
    for d in range(len(old)):
        mean[d] = old[d] + gain * min(old[d] / (new[d] + 1e-30), 1.0) * (new[d] - old[d])
    return mean
