"""A kernel's result, handed to Python without running any Python.

A signal that comes during a kernel is heard in the first Python to run afterwards. numba calls
Python to unpickle the class of each array and named tuple that it returns, and does not expect that
to fail: Ctrl-C then ends in a `SystemError`, or a segmentation fault.

Only a `Held` is made by Python. Return it alone, so that an exception there reaches the caller.
"""

from typing import Any

from numba.core import types
from numba.core.pythonapi import PythonAPI


def for_entry(context: Any) -> Any:
    """The `context` in which to make the wrapper that Python calls."""
    return context.subtarget(get_python_api=lambda builder: _EntryAPI(context, builder))


class _EntryAPI(PythonAPI):
    """Classes wait among the function's constants, and so are unpickled only when it is loaded."""

    def get_env_manager(self, *arguments: Any) -> Any:
        self._constants = super().get_env_manager(*arguments)
        return self._constants

    def serialize_object(self, value: object) -> int:
        return int(self._constants.add_const(value))

    def unserialize(self, stored: Any) -> Any:
        if not isinstance(stored, int):  # an exception, which the body has pickled
            return super().unserialize(stored)
        self.incref(value := self._constants.read_const(stored))
        return value

    def from_native_value(self, kind: Any, value: Any, env_manager: Any = None) -> Any:
        if not isinstance(kind, types.BaseNamedTuple):
            return super().from_native_value(kind, value, env_manager)
        # A named tuple's own `__new__` is written in Python.
        new, named = (
            self._constants.read_const(self._constants.add_const(each))
            for each in (tuple.__new__, kind.instance_class)
        )
        items = super().from_native_value(types.Tuple(kind.types), value, env_manager)
        result = self.call_function_objargs(new, [named, items])
        self.decref(items)
        return result
