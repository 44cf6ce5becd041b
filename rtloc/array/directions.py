"""Every direction that an array can tell, in even steps."""

import numpy as np

from rtloc.jit import Reals


def cover(dims: int, steps: Reals) -> Reals:
    """Cosines, shape (G, dims), that cover a line, a disc or, by a Fibonacci spiral, a sphere."""
    if dims == 3:
        index = np.arange(round(4 * np.pi / steps[0] ** 2))
        height, turn = 1 - (2 * index + 1) / len(index), np.pi * (3 - np.sqrt(5)) * index
        level = np.sqrt(1 - height**2)
        return np.c_[level * np.cos(turn), level * np.sin(turn), height]
    # Cells' centres, since at half a wavelength's spacing −1 and 1 are the same wave.
    ticks = [np.linspace(-1, 1, 2 * int(2 / step) + 3)[1::2] for step in steps[:dims]]
    cosines = np.stack(np.meshgrid(*ticks), axis=-1).reshape(-1, dims)
    lengths = np.linalg.norm(cosines, axis=1, keepdims=True)
    return (cosines / np.maximum(lengths, 1))[lengths[:, 0] <= 1 + steps[:dims].max() / 2]
