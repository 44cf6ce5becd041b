"""Arrays that vectors read in whole steps. NumPy's own may start half-way through one, which makes
a loop over them a third slower."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

VECTOR_BYTES = 32


def padded_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Zeros whose every row starts a vector. The last axis is lengthened as far as that needs."""
    itemsize = np.dtype(dtype).itemsize
    shape = *shape[:-1], shape[-1] + -shape[-1] % (VECTOR_BYTES // itemsize)
    size = itemsize * int(np.prod(shape))
    room = np.zeros(size + VECTOR_BYTES, np.uint8)
    return room[-room.ctypes.data % VECTOR_BYTES :][:size].view(dtype).reshape(shape)
