"""Count sources and give their angle and range, live, from a microphone or radio array."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rtloc.array.array import Array as Array
    from rtloc.errors import InputError as InputError
    from rtloc.messages import Estimate as Estimate
    from rtloc.messages import Source as Source
    from rtloc.pipeline.pipeline import Pipeline as Pipeline
    from rtloc.pipeline.snapshot import count_sources as count_sources
    from rtloc.pipeline.snapshot import locate as locate
    from rtloc.service.stream import stream as stream
    from rtloc.service.subscriber import subscribe as subscribe

# Names load on first use, so that `rtloc --help` and a subscriber never pay for numba.
_HOMES = {
    "Array": "array.array",
    "Estimate": "messages",
    "InputError": "errors",
    "Pipeline": "pipeline.pipeline",
    "Source": "messages",
    "count_sources": "pipeline.snapshot",
    "locate": "pipeline.snapshot",
    "stream": "service.stream",
    "subscribe": "service.subscriber",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rtloc' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"rtloc.{_HOMES[name]}"), name)
    return value
