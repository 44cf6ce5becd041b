"""How every hot loop is compiled, and the array types that they exchange."""

import hashlib
import inspect
import re
import sys
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import numba
import numpy as np
from numpy.typing import NDArray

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
    # numba would reuse code after a change to a kernel or a constant in another file. It names its
    # cache after the function, so the name is made to stand for all of them.
    function.__qualname__ += f"_{_digest(function.__module__)[:8]}"
    try:
        compiled: Any = numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # neither the install nor the home folder is writable
        compiled = numba.njit(**_OPTIONS)(function)
    return compiled


@cache
def _digest(module: str) -> str:
    """A hash of a module's source, and of the source of every rtloc module that it builds on."""
    source = inspect.getsource(sys.modules[module])
    imported = re.findall(r"^from (rtloc[\w.]*) import", source, re.MULTILINE)
    parts = [source, *(_digest(name) for name in imported if name in sys.modules)]
    return hashlib.sha256("".join(parts).encode()).hexdigest()
