"""Training the appraiser of cells, by what their votes achieve together.

In each round of explaining away, the places' votes are logits, and so is a constant for "nothing
more". With p the softmax's share for the right answer, the loss is 1 − p^q: generalised cross
entropy (Zhang and Sabuncu, 2018), which gives up on a hopeless window. To that is added a price
for every cell, since casting its votes takes time.
"""

import numpy as np
from scipy.special import expit, softmax

from rtloc.jit import Reals
from rtloc.train.adam import Adam, unstandardised, with_ones
from rtloc.train.ballots import NEAR, RANDOM, Ballot
from rtloc.wideband.appraisal import Appraiser
from rtloc.wideband.tuning import LEAST_WEIGHT, MOST_FLOOR, MOST_WEIGHT
from rtloc.wideband.votes import FULL_VOTE

HIDDEN, EPOCHS, BATCH, STEP = 40, 3, 16, 0.02
Q = 0.2
NOTHING = 3.0  # the logit of "nothing more", above chance
EDGE = 0.03  # a cell's ownership fades over this much of its match, so that it has a gradient
CELL_PRICE = 4e-5  # which keeps about one rising cell in six
# The logit of one full vote of weight 1, which puts weights on the other detectors' scale.
CELL = 0.45


def fit_appraiser(ballots: list[Ballot]) -> Appraiser:
    rng, sample = np.random.default_rng(0), np.concatenate([b.traits[::16] for b in ballots])
    limits = np.quantile(sample, [0.001, 0.999], axis=0).astype(np.float32)
    mean, std = sample.mean(axis=0), sample.std(axis=0)
    hidden = rng.standard_normal((len(mean) + 1, HIDDEN), np.float32) / np.float32(len(mean) ** 0.5)
    output = np.c_[rng.normal(0, 0.02, (2, HIDDEN)), [-3, 0]].astype(np.float32)
    layers, steps = [hidden, output], EPOCHS * (len(ballots) // BATCH)
    adam = Adam(layers, steps, STEP, decay=0.01)
    order = np.concatenate([rng.permutation(len(ballots)) for _ in range(EPOCHS)])
    for batch in np.array_split(order, steps):
        gradients = [np.zeros_like(layer) for layer in layers]
        for ballot in (ballots[n] for n in batch):
            inputs = with_ones((ballot.traits.clip(*limits) - mean) / std)
            units = with_ones(np.maximum(inputs @ hidden, 0))
            slopes = loss(output @ units.T, ballot)[1]
            gradients[0] += inputs.T @ (slopes.T @ output * (units > 0))[:, :-1]
            gradients[1] += slopes @ units
        adam.descend(gradients)
    return Appraiser(np.exp(limits), unstandardised(hidden, mean, std), output)


def loss(outputs: Reals, ballot: Ballot) -> tuple[float, Reals]:
    """For the network's `outputs` (2, N): the loss, and its slope along each."""
    shares = expit(outputs)
    weight, floor, sources = MOST_WEIGHT * shares[0], MOST_FLOOR * shares[1], ballot.sources
    matches = ballot.matches * np.float32(1 / FULL_VOTE)
    votes = np.maximum(matches - floor[:, None], 0) / (1 - floor[:, None])
    by_floor = np.where(votes > 0, votes - 1, 0) / (1 - floor[:, None])
    cast = weight / (weight + LEAST_WEIGHT)
    total, slopes = CELL_PRICE * cast.sum(), np.zeros_like(outputs)  # along log weight, and floor
    slopes[0] = CELL_PRICE * cast * (1 - cast)
    left, left_by_floor = CELL * weight, np.zeros_like(weight)  # the second is of its logarithm
    for s in range(sources + 1):
        heights = left @ votes
        logits = np.append(heights[:-RANDOM] - heights[-RANDOM:].mean(), NOTHING).astype(float)
        logits[: NEAR * s] = logits[NEAR * (s + 1) : NEAR * sources] = -np.inf
        right = slice(NEAR * s, NEAR * (s + 1)) if s < sources else slice(-1, None)
        chances = softmax(logits)
        p = chances[right].sum() + 1e-30
        chances[right] *= 1 - 1 / p
        by_height = np.float32(Q * p**Q * np.r_[chances[:-1], [chances[-1] / RANDOM] * RANDOM])
        by_weight = votes @ by_height * left
        total += 1 - p**Q
        slopes[0] += by_weight
        slopes[1] += by_floor @ by_height * left + by_weight * left_by_floor
        if s < sources:
            owned = expit((matches[:, NEAR * s + heights[right].argmax()] - floor) / EDGE)
            left, left_by_floor = left * (1 - owned), left_by_floor + owned / EDGE
    slopes[1] *= floor
    return total, slopes * (1 - shares)
