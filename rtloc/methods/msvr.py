"""Prediction by PCA-MSVR: principal components, then a sum of Gaussian kernels.

From "Near-field sound source localization using principal component analysis-multi-output support
vector regression". `rtloc.train.msvr` fits the model.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from rtloc.jit import Reals, kernel


class Regressor(NamedTuple):
    """F features, C components, S support vectors and K outputs; all C-contiguous float32."""

    mean: Reals  # (F,)
    basis: Reals  # (C, F), scaled so that the kernel is exp(−|z − support|²)
    supports: Reals  # (C, S)
    weights: Reals  # (K, S)
    offset: Reals  # (K,)

    def arrays(self, prefix: str = "") -> dict[str, Reals]:
        """The fields by name, for the model store."""
        return {prefix + name: values for name, values in self._asdict().items()}

    @classmethod
    def of(cls, arrays: Mapping[str, Reals], prefix: str = "") -> "Regressor":
        """The inverse of `arrays`."""
        return cls(*(arrays[prefix + name] for name in cls._fields))


@kernel
def _decay(x: float) -> float:
    """exp(−x) for x ≥ 0, to 1e-8. Unlike the library's, a loop over this one vectorises."""
    t = min(x, 64.0) / 32
    y = 1 + t * (1 + t * (1 / 2 + t * (1 / 6 + t * (1 / 24 + t * (1 / 120 + t / 720)))))
    for _ in range(5):
        y *= y
    return 1 / y


@kernel
def predict(regressor: Regressor, features: Reals) -> Reals:
    """The outputs (K,) for float64 `features` (F,):

    z = basis (features − mean),   y = offset + Σₛ weightsₛ exp(−|z − supportₛ|²)
    """
    mean, basis, supports, weights, offset = regressor
    size = supports.shape[1]
    distances = np.zeros(size, np.float32)
    for c in range(len(basis)):
        total = 0.0
        for f in range(len(mean)):
            total += basis[c, f] * (features[f] - mean[f])
        component = np.float32(total)
        for s in range(size):
            apart = component - supports[c, s]
            distances[s] += apart * apart
    likeness = np.empty(size)
    for s in range(size):
        likeness[s] = _decay(np.float64(distances[s]))
    outputs = np.empty(len(offset))
    for k in range(len(offset)):
        total = 0.0
        for s in range(size):
            total += weights[k, s] * likeness[s]
        outputs[k] = offset[k] + total
    return outputs
