"""How every hot loop is compiled, and the array types that they exchange.

numba does the compiling. The files here have it do less, since a first start waits for it:

dispatch    a kernel is translated once, and gets machine code only if Python calls it
arithmetic  an operator on numbers is looked up once
registers   variables need no stack slot, and what belongs to the caller is not reference-counted
loops       a range is a plain counter
lowering    indexing is brief, and needless passes are left out
linking     a kernel and all that it calls are optimised together, once
cache       the machine code is kept on disk
results     what a kernel returns reaches Python without running any
held        state that every update passes is unpacked once
memory      rows that vectors read in whole steps
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

from rtloc.jit.dispatch import Kernel
from rtloc.jit.held import Held, Value

Reals = NDArray[np.floating[Any]]
Complexes = NDArray[np.complexfloating[Any, Any]]
Integers = NDArray[np.integer[Any]]
Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered so that loops vectorise, but NaN and infinity keep their meaning.
_OPTIONS = {"error_model": "numpy", "fastmath": {"reassoc", "contract", "arcp", "nsz", "afn"}}


def kernel(function: Function) -> Function:
    """Compile `function` on first call, and keep the machine code on disk where possible."""
    return function if numba.config.DISABLE_JIT else cast(Function, Kernel(function, _OPTIONS))


def disjoint(function: Function) -> Function:
    """Promise that what a kernel writes through one argument, it reaches through no other.

    Else each call first tests them for overlap, which for a short loop takes as long as the loop.
    """
    vars(function)["is_disjoint"] = True
    return function


@kernel
def hold(value: Value) -> Held[Value]:
    return Held(value)
