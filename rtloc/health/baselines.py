"""What the tests of the wiring need to know of an array's shape, worked out once."""

from typing import NamedTuple

import numpy as np

from rtloc.jit import Integers, Reals


class Baselines(NamedTuple):
    """The B pairs of M elements, the farthest apart first."""

    first: Integers  # (B,)
    second: Integers  # (B,)
    lengths_m: Reals  # (B,)
    nearest: Integers  # (M,) the last pair that is about as far apart as each is from its neighbour
    roughness: Reals  # (M, M) leaves what no smooth wavefront explains of the elements' paths

    @classmethod
    def of(cls, positions_m: Reals) -> "Baselines":
        apart_m = np.linalg.norm(positions_m[:, None] - positions_m, axis=2)
        first, second = np.triu_indices(len(apart_m), 1)
        order = np.argsort(-apart_m[first, second])
        lengths_m, offsets_m = apart_m[first, second][order], positions_m - positions_m.mean(axis=0)
        nearest = np.searchsorted(-lengths_m, -0.9 * np.sort(apart_m, axis=1)[:, 1]) - 1
        smooth = np.c_[np.ones(len(apart_m)), offsets_m, np.sum(offsets_m**2, axis=1)]
        roughness = np.eye(len(apart_m)) - smooth @ np.linalg.pinv(smooth, 1e-4)
        return cls(first[order], second[order], lengths_m, nearest, roughness)
