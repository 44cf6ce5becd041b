"""When a transient began, to the sample."""

import numpy as np

from rtloc.jit import Reals


def first_arrival(samples: Reals) -> int:
    """The sample of (M, n) at which the power steps up, by Maeda's form of Akaike's criterion.

    It is the k that minimises  k log P(before k) + (n − k) log P(from k on),  up to the peak.
    """
    powers = np.mean(np.square(np.diff(samples), dtype=float), axis=0)  # differences whiten rumble
    size = max(int(powers.argmax()) + 1, 2)
    sums, k = np.cumsum(powers[:size]) + 1e-300, np.arange(1, size)
    before, after = sums[:-1] / k, (sums[-1] - sums[:-1] + 1e-300) / (size - k)
    return int(np.argmin(k * np.log(before) + (size - k) * np.log(after))) + 2
