"""How far a pipeline that is being built in another thread has come."""

import sys

from numba.core.dispatcher import Dispatcher

from rtloc.models.progress import ongoing


def startup_progress() -> tuple[str, float | None]:
    """What it is doing, and the share of that which is done, if known.

    Compiling is measured by the share of the imported kernels that are ready. A pipeline needs only
    some of those, so it ends before that reaches 1.
    """
    for title, share in ongoing.copy().items():
        return title[0].lower() + title[1:], share
    kernels = {
        value
        for name, module in list(sys.modules.items())
        if name.startswith("rtloc.")
        for value in list(vars(module).values())
        if isinstance(value, Dispatcher)
    }
    if not any(kernel.stats.cache_misses for kernel in kernels):
        return "loading", None
    ready = sum(bool(kernel.overloads) for kernel in kernels)
    return "compiling for this machine, which only a first start must do", ready / len(kernels)
