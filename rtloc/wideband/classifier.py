"""The trained judge of candidates: whether each is a source, of what kind, and how far out.

Each detector has three small perceptrons on the FEATURES. `rtloc.train.classifier` fits them.
"""

from collections.abc import Mapping
from itertools import chain
from typing import NamedTuple

import numpy as np

from rtloc.jit import Reals, kernel
from rtloc.messages import Kind

# None is noise, an echo or a sidelobe.
CLASSES: tuple[Kind | None, ...] = (None, "impulse", "varying", "steady")

# What the last perceptron gives: logarithms of standard deviations.
ERRORS = np.dtype(
    [
        ("scatter", np.float32),  # the first three are radians of phase at each element: at random,
        ("bearing", np.float32),  # steadily in direction,
        ("range", np.float32),  # and steadily in range
        ("elevation", np.float32),  # steadily, in a flat array's length or a solid's third cosine
    ]
)


class Perceptron(NamedTuple):
    """Two hidden layers of rectifiers. Each matrix is (inputs + 1, outputs), with the bias last."""

    first: Reals
    second: Reals
    third: Reals


class Classifier(NamedTuple):
    """For one detector."""

    classes: Perceptron  # to the logits of CLASSES
    corrections: Perceptron  # to the factors on a candidate's leanings, whose sum moves it
    errors: Perceptron  # to ERRORS, which are what that leaves

    def arrays(self, prefix: str) -> dict[str, Reals]:
        """The layers by name, for the model store."""
        return {f"{prefix}{n}": layer for n, layer in enumerate(chain(*self))}

    @classmethod
    def of(cls, arrays: Mapping[str, Reals], prefix: str) -> "Classifier":
        """The inverse of `arrays`."""
        layers = [arrays[f"{prefix}{n}"] for n in range(9)]
        return cls(*(Perceptron(*layers[n : n + 3]) for n in (0, 3, 6)))


@kernel
def forward(perceptron: Perceptron, inputs: Reals) -> Reals:
    first, second, third = perceptron
    return _layer(third, _layer(second, _layer(first, inputs, 0.0), 0.0), -np.inf)


@kernel
def _layer(weights: Reals, inputs: Reals, least: float) -> Reals:
    outputs = np.empty((len(inputs), weights.shape[1]), np.float32)
    for n in range(len(inputs)):
        row = outputs[n]
        for j in range(len(row)):
            row[j] = weights[-1, j]
        for i in range(inputs.shape[1]):
            for j in range(len(row)):
                row[j] += inputs[n, i] * weights[i, j]
        for j in range(len(row)):
            row[j] = max(row[j], np.float32(least))
    return outputs


@kernel
def softmax(logits: Reals) -> Reals:
    probabilities = np.empty(logits.shape)
    for n in range(len(logits)):
        for i in range(logits.shape[1]):
            odds = 0.0
            for j in range(logits.shape[1]):
                odds += np.exp(min(np.float64(logits[n, j] - logits[n, i]), 50.0))
            probabilities[n, i] = 1 / odds
    return probabilities
