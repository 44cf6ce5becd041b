"""Fitting a perceptron to any loss, by backpropagation."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from rtloc.jit import Integers, Reals
from rtloc.train.adam import Adam, standardised, unstandardised, with_ones
from rtloc.wideband.classifier import Perceptron

BATCH, STEP = 256, 3e-3
EXAMPLES_SEEN, MOST_EPOCHS = 1.5e7, 40
DECAY, JITTER = 0.05, 0.05  # of the weights, and added to the inputs: the best on held-out rooms

Slopes = Callable[[Reals, Integers], Reals]  # of the loss along the outputs, for these examples


def fit_perceptron(
    inputs: Reals,
    sizes: tuple[int, int, int],
    slopes: Slopes,
    start: Perceptron | None = None,
    epochs: int | None = None,
) -> Perceptron:
    """For `inputs` (N, F). `sizes` are those of the two hidden layers and of the output.

    Without one to `start` from, it starts at random.
    """
    rng, mean, std = np.random.default_rng(0), inputs.mean(axis=0), inputs.std(axis=0) + 1e-3
    inputs = (inputs - mean) / std
    layers = [
        rng.standard_normal((before + 1, after), np.float32) * (2 / before) ** 0.5
        for before, after in pairwise((len(mean), *sizes))
    ]
    layers[-1] *= 0
    if start:
        layers = [standardised(start.first, mean, std), start.second.copy(), start.third.copy()]
    steps = round(min(EXAMPLES_SEEN, (epochs or MOST_EPOCHS) * len(inputs)) / BATCH)
    adam = Adam(layers, steps, STEP, DECAY)
    for _ in range(steps):
        batch = rng.integers(len(inputs), size=BATCH)
        jitter = JITTER * rng.standard_normal((BATCH, len(mean)), np.float32)
        units = [with_ones(inputs[batch] + jitter)]
        for layer in layers[:-1]:
            units.append(with_ones(np.maximum(units[-1] @ layer, 0)))
        backwards = [slopes(units[-1] @ layers[-1], batch).astype(np.float32)]
        for layer, unit in zip(layers[:0:-1], units[:0:-1], strict=True):
            backwards.insert(0, backwards[0] @ layer[:-1].T * (unit[:, :-1] > 0))
        adam.descend([unit.T @ slope for unit, slope in zip(units, backwards, strict=True)])
    return Perceptron(unstandardised(layers[0], mean, std), *layers[1:])
