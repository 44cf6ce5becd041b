"""How every hot loop is compiled, and the array types that they exchange."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba
import numpy as np
from numpy.typing import NDArray

from rtloc.jitcache import keep_on_disk

Reals = NDArray[np.floating[Any]]
Complexes = NDArray[np.complexfloating[Any, Any]]
Integers = NDArray[np.integer[Any]]
Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered so that loops vectorise, but NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "no_cfunc_wrapper": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "arcp", "nsz", "afn"},
}


def kernel(function: Function) -> Function:
    """Compile `function` on first call, and keep the machine code on disk where possible."""
    return _compiled(function, allocates=True)


def lean_kernel(function: Function) -> Function:
    """A kernel that neither makes nor returns an array, and so need not count references."""
    return _compiled(function, allocates=False)


def _compiled(function: Function, allocates: bool) -> Function:
    compiled: Any = numba.njit(**_OPTIONS, _nrt=allocates)(function)
    keep_on_disk(compiled)
    return compiled
