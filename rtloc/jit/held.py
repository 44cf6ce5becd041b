"""A tuple of many arrays, unpacked once for all the calls that take it.

At each call from Python, numba works out the type of every array in its arguments and describes it
anew. For the state that every update passes, that is a good part of the update.
"""

from typing import Any, Generic, TypeVar

from numba.core import types
from numba.experimental import structref

Value = TypeVar("Value")


@structref.register
class _HeldType(types.StructRef):
    pass


class Held(structref.StructRefProxy, Generic[Value]):
    """Made by `rtloc.jit.hold`. Only kernels read its `value`, which shares the tuple's arrays."""

    value: Value
    _numba_type_ = structref.StructRefProxy._type  # read at every call, and else through Python

    def __new__(cls, value: Value) -> Any:
        """For when kernels run as plain Python."""
        held = object.__new__(cls)
        held.value = value
        return held


structref.define_proxy(Held, _HeldType, ["value"])
