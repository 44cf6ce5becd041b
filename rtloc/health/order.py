"""Asking `check` for a second opinion, when the channels seem to be out of order."""

import threading
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rtloc.array.array import Array
from rtloc.health.coherence import Snippets

EXCERPT_S = 2.0
CLEARED_S, ACCUSED_S = 600.0, 10.0  # how long each verdict stands before it may be asked for again


class OrderCheck:
    """`fault` is `check`'s finding, if it too says that the order is wrong.

    A check takes a good part of a second, so a `live` stream does not wait for it.
    """

    def __init__(self, array: Array, sample_rate_hz: float, live: bool) -> None:
        self._array, self._rate_hz, self._live = array, sample_rate_hz, live
        self._excerpts = Snippets(round(EXCERPT_S * sample_rate_hz))
        self._asked = False
        self.fault: str | None = None

    def suspect(self) -> None:
        self._asked = self._asked or self._excerpts.wait_s <= 0

    @property
    def is_listening(self) -> bool:
        """Whether `take` has any use for samples."""
        return bool(self._asked or self.fault or self._excerpts.wait_s > 0)

    def take(self, hop: NDArray[Any], duration_s: float) -> None:
        """`hop` (n, M) has the elements' samples, with any polarity already mended."""
        if (excerpt := self._excerpts.take(hop, duration_s)) is not None:
            self._asked, self._excerpts.wait_s = False, ACCUSED_S
            if self._live:
                threading.Thread(target=self._check, args=(excerpt,), daemon=True).start()
            else:
                self._check(excerpt)

    def _check(self, samples: NDArray[Any]) -> None:
        from rtloc.diagnose.check import check
        from rtloc.diagnose.excerpt import Excerpt

        channels = list(self._array.channels or range(len(self._array)))
        inputs = np.zeros((len(samples), max(channels) + 1), samples.dtype)
        inputs[:, channels] = samples
        report = check(Excerpt(inputs, self._rate_hz), replace(self._array, input_channels=None))
        if report.is_tonal:  # some order fits a tone's echoes by chance, so nothing is certain
            return
        if finding := next((fault for fault in report.faults if fault.kind == "order"), None):
            mend = "; ".join(
                f"put {key} = {value} in the array file" for key, value in finding.mend.items()
            )
            self.fault = f"{finding.text}; {mend or 'run `rtloc check`'}"
        elif report.bearings_deg:  # in silence, the last verdict stands
            self.fault, self._excerpts.wait_s = None, CLEARED_S
