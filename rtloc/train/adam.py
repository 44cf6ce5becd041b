"""Adam with decoupled weight decay (Loshchilov and Hutter), and a step that falls to nothing."""

import numpy as np

from rtloc.jit import Reals


class Adam:
    """Moves `layers` in place, `steps` times."""

    def __init__(self, layers: list[Reals], steps: int, first_step: float, decay: float) -> None:
        self._layers, self._steps, self._first_step, self._decay = layers, steps, first_step, decay
        self._moments = [np.zeros((2, *layer.shape), np.float32) for layer in layers]
        self._taken = 0

    def descend(self, gradients: list[Reals]) -> None:
        step = self._first_step * (1 - self._taken / self._steps)
        self._taken += 1
        for layer, gradient, (first, second) in zip(
            self._layers, gradients, self._moments, strict=True
        ):
            first += 0.1 * (gradient - first)
            second += 0.01 * (gradient**2 - second)
            scale = np.sqrt(second / (1 - 0.99**self._taken)) + 1e-8
            layer -= step * (first / scale + self._decay * layer)


def with_ones(rows: Reals) -> Reals:
    """A last column for a layer's bias."""
    return np.concatenate([rows, np.ones((len(rows), 1), rows.dtype)], axis=1)


def unstandardised(layer: Reals, mean: Reals, std: Reals) -> Reals:
    """A first `layer` for (x − mean) / std, as one for x."""
    return np.vstack([layer[:-1] / std[:, None], layer[-1] - mean / std @ layer[:-1]])


def standardised(layer: Reals, mean: Reals, std: Reals) -> Reals:
    """The inverse of `unstandardised`."""
    *weights, bias = layer
    return np.vstack([weights * std[:, None], bias + mean @ weights])
