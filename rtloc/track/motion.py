"""Following one source: an interacting pair of Kalman filters on each coordinate of its place.

One filter holds that the source is still, and so averages; the other that it moves steadily, and
so does not lag. Their answers are blended by how well each has been predicting (Blom and
Bar-Shalom's interacting multiple model).

A state has shape (D + 1, 2, 6): coordinate; STILL or MOVING; and the fields below.
"""

import numpy as np

from rtloc.jit import Reals, kernel

STILL, MOVING = 0, 1
X, V, XX, XV, VV, SHARE = range(6)  # position, velocity, their covariance, the model's probability

SWITCHES_PER_S = 0.1  # how often a source starts or stops moving
PACE = 0.35  # a typical rate of turn, in cosines a second (20°/s)
WALK_M_S = 0.5  # a typical speed of approach
SWERVE_S = 1.0  # how long a moving source takes to change its pace by that much
TAILS = 4.0  # Student's degrees of freedom for a fix's error: a wild one must not steer a track
PERSUASION = 8.0  # the most log-odds that one whole window can give either model
SWAY = 0.01  # how much of that pace a still source drifts by


@kernel
def _pace(state: Reals, d: int) -> float:
    """A typical speed along coordinate d. For ρ = 1/r that is ρ² dr/dt."""
    if d < len(state) - 1:
        return PACE
    rho = abs(state[d, STILL, X])
    return max(min(rho * rho * WALK_M_S, rho), 0.1 * rho)


@kernel
def start(place: Reals, std: Reals) -> Reals:
    state = np.zeros((len(place), 2, 6))
    for d in range(len(place)):
        for model in (STILL, MOVING):
            state[d, model, X], state[d, model, XX] = place[d], std[d] ** 2
        state[d, MOVING, VV] = _pace(state, d) ** 2
        state[d, STILL, SHARE], state[d, MOVING, SHARE] = 0.9, 0.1
    return state


@kernel
def predict(state: Reals, step_s: float) -> None:
    """Let each model take over a little of the other, then move both on by `step_s`."""
    switch = min(SWITCHES_PER_S * step_s, 0.5)
    for d in range(len(state)):
        still, moving, pace = state[d, STILL], state[d, MOVING], _pace(state, d)
        share = (1 - switch) * still[SHARE] + switch * moving[SHARE]
        stopped, started = switch * moving[SHARE] / share, switch * still[SHARE] / (1 - share)
        apart, v, still_xx = moving[X] - still[X], moving[V], still[XX]
        still[SHARE], moving[SHARE] = share, 1 - share

        still[X] += stopped * apart
        still[XX] += stopped * (moving[XX] - still_xx + (1 - stopped) * apart**2)
        still[XX] += (SWAY * pace) ** 2 * step_s

        moving[X] -= started * apart
        moving[V] -= started * v
        moving[XX] += started * (still_xx - moving[XX] + (1 - started) * apart**2)
        moving[XV] += started * (-moving[XV] + (1 - started) * apart * v)
        moving[VV] += started * (pace**2 - moving[VV] + (1 - started) * v**2)

        noise = pace**2 / SWERVE_S * step_s  # white acceleration
        moving[X] += moving[V] * step_s
        moving[XX] += step_s * (2 * moving[XV] + step_s * (moving[VV] + noise / 3))
        moving[XV] += step_s * (moving[VV] + noise / 2)
        moving[VV] += noise


@kernel
def correct(state: Reals, place: Reals, std: Reals, age_s: float, fresh: float) -> None:
    """Take in a measurement of where the source was `age_s` ago: z = x − v age.

    Overlapping windows repeat their evidence, so its variance is divided by the `fresh` share.
    """
    for d in range(len(state)):
        noise, evidence = std[d] ** 2 / fresh, 0.0
        for model in (STILL, MOVING):
            s = state[d, model]
            x_gain, v_gain = s[XX] - age_s * s[XV], s[XV] - age_s * s[VV]
            variance = max(x_gain - age_s * v_gain, 0.0) + noise + 1e-18
            surprise = place[d] - (s[X] - age_s * s[V])
            oddity = surprise**2 / variance / TAILS
            log_likelihood = -0.5 * (np.log(variance) + (TAILS + 1) * np.log(1 + oddity))
            evidence += log_likelihood if model == MOVING else -log_likelihood
            variance *= max(oddity, 1.0)
            s[X] += x_gain * surprise / variance
            s[V] += v_gain * surprise / variance
            s[XX] = max(s[XX] - x_gain * x_gain / variance, 0.0)
            s[XV] -= x_gain * v_gain / variance
            s[VV] = max(s[VV] - v_gain * v_gain / variance, 0.0)
        most = PERSUASION * min(fresh, 0.25)
        odds = state[d, MOVING, SHARE] / state[d, STILL, SHARE]
        odds = min(max(odds * np.exp(min(max(evidence, -most), most)), 1e-5), 1e5)
        state[d, MOVING, SHARE] = odds / (1 + odds)
        state[d, STILL, SHARE] = 1 - state[d, MOVING, SHARE]


@kernel
def blend(state: Reals, bias: Reals, age_s: float) -> tuple[Reals, Reals]:
    """The place as it was `age_s` ago, and its standard deviation with `bias` added."""
    place, std = np.empty(len(state)), np.empty(len(state))
    for d in range(len(state)):
        still, moving = state[d, STILL], state[d, MOVING]
        apart = moving[X] - age_s * moving[V] - still[X]
        place[d] = still[X] + moving[SHARE] * apart
        variance = still[SHARE] * (still[XX] + moving[SHARE] * apart**2)
        std[d] = np.sqrt(variance + moving[SHARE] * moving[XX] + bias[d] ** 2)
    return place, std
