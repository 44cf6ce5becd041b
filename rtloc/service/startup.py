"""A start that has to compile: how far it has come, and a second process that shares the work.

numba compiles on one core, and learns a kernel's types only when it is called. So the second
process rehearses the stages that come last, and the two meet in the kernels' cache. The machine
code is the same whichever makes it, and nothing is lost if the second fails.
"""

import os
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from typing import Generic, TypeVar

from rtloc.jit.watch import imported_kernels, watching
from rtloc.models.progress import ongoing

COMPILING = "compiling for this machine, which only a first start must do"

Made = TypeVar("Made")


class Startup(Generic[Made]):
    """Runs `make` in a thread, with its result in `job`. `parts` are `rehearsal.LATE_PARTS`.

    An executor would do, but its threads keep the process alive until they finish.
    """

    def __init__(self, make: Callable[[], Made], parts: Sequence[str]) -> None:
        self.job: Future[Made] = Future()
        self._parts, self._begun, self._share = parts, set[str](), 0.0
        self._held = ExitStack()
        threading.Thread(target=self._work, args=[make], daemon=True).start()

    def progress(self) -> tuple[str, float | None]:
        """What is being done, and the share of that which is done, if known."""
        for title, share in ongoing.copy().items():
            return title[0].lower() + title[1:], share
        return (COMPILING, self.compiled_share()) if self._begun else ("loading", None)

    def compiled_share(self) -> float:
        """Of the kernels that are imported. Some are never needed, so it ends below 1."""
        kernels = imported_kernels()
        ready = sum(name in self._begun or bool(each.overloads) for name, each in kernels.items())
        self._share = max(self._share, ready / max(len(kernels), 1))
        return self._share

    def _work(self, make: Callable[[], Made]) -> None:
        try:
            with self._held, watching(self._note):
                made = make()
        except BaseException as error:
            self.job.set_exception(error)
        else:
            self.job.set_result(made)

    def _note(self, kernel: str) -> None:
        if not self._begun and (os.cpu_count() or 1) > 1:
            with suppress(OSError):
                self._share_the_work()
        self._begun.add(kernel)

    def _share_the_work(self) -> None:
        second = subprocess.Popen(
            [sys.executable, "-Pm", "rtloc.service.rehearsal", *self._parts],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OMP_NUM_THREADS": "1"},
            text=True,
        )
        self._held.callback(second.wait)
        self._held.callback(second.kill)

        def follow() -> None:
            assert second.stdout
            with second.stdout:
                for line in second.stdout:
                    self._begun.add(line.strip())

        threading.Thread(target=follow, daemon=True).start()
