"""Seeing what is being compiled."""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from numba.core import event

from rtloc.jit.dispatch import Kernel


def watching(tell: Callable[[str], None]) -> AbstractContextManager[Any]:
    """Meanwhile, `tell` gets the name of each function that any thread begins to compile."""
    return event.install_listener("numba:compile", _Listener(tell))


def imported_kernels() -> dict[str, Kernel]:
    modules = [module for name, module in sys.modules.copy().items() if name.startswith("rtloc.")]
    found = (value for module in modules for value in vars(module).copy().values())
    return {_name(each): each for each in found if isinstance(each, Kernel)}


class _Listener(event.Listener):
    def __init__(self, tell: Callable[[str], None]) -> None:
        self._tell = tell

    def on_start(self, compiling: event.Event) -> None:
        self._tell(_name(compiling.data["dispatcher"]))

    def on_end(self, compiling: event.Event) -> None:
        pass


def _name(dispatcher: Any) -> str:
    return f"{dispatcher.py_func.__module__}.{dispatcher.py_func.__qualname__}"
