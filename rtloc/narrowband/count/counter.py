"""The counting stage of a running pipeline, which tests for presence whatever its method."""

import math

import numpy as np

from rtloc.jit import Complexes, Reals
from rtloc.methods import counters
from rtloc.narrowband.count.auto import above_even_noise, areg_counts
from rtloc.narrowband.count.presence import ONE_IN_A_MILLION, is_present, stands_out, unit_diagonal
from rtloc.narrowband.count.threshold import threshold

QUANTILE = ONE_IN_A_MILLION  # a daemon tests twenty covariances a second, for months


class EigenvalueCounter:
    """`choice` is a method's name, or the number of sources if that is known.

    T-GANE's threshold is for `elements` (M, 2), in wavelengths, and a window of `full_snapshots`.
    While it trains in the `background`, `auto` stands in.
    """

    def __init__(
        self, choice: str | int, elements: Reals, full_snapshots: float, background: bool
    ) -> None:
        self._known = None if isinstance(choice, str) else int(choice)
        self._wanted = choice if isinstance(choice, str) else "auto"
        counters.check_size(self._wanted, len(elements))
        self._elements, self._full_snapshots = elements, full_snapshots
        self._threshold = 0.0
        self._ask_for_threshold(background)
        self._rehearse(len(elements))

    @property
    def method(self) -> str:
        return "auto" if self._wanted == "tgane" and not self._threshold else self._wanted

    def counts(self, covariance: Complexes, spectrum: Reals, snapshots: float) -> list[int]:
        """The count that is sure, then any greater ones that are possible; none for no source.

        `spectrum` holds the covariance's rising eigenvalues.
        """
        self._ask_for_threshold(background=True)
        coherence = unit_diagonal(covariance)
        if snapshots < len(spectrum) or not is_present(coherence, snapshots, QUANTILE):
            return []
        if self._known:
            return [self._known]
        if self.method == "auto":
            counts = areg_counts(coherence, snapshots, QUANTILE).tolist()
            return counts + above_even_noise(spectrum, counts[-1], snapshots, QUANTILE)
        # The window may be part full or its noise coloured, and NN gaps go as 1 / √L.
        gap = self._threshold * math.sqrt(self._full_snapshots / snapshots)
        count = counters.by_name(self.method, spectrum, snapshots, gap)
        return [count] if count else []

    def _ask_for_threshold(self, background: bool) -> None:
        if self.method != self._wanted:
            learnt = threshold(self._elements, self._full_snapshots, background=background)
            self._threshold = learnt.gap if learnt else 0.0

    def _rehearse(self, size: int) -> None:
        """Run every kernel once, so that none is compiled while samples wait."""
        spectrum = np.ones(size)
        self.counts(np.ones((size, size), complex), spectrum, 1e4)
        stands_out(spectrum, 1e4, QUANTILE)
        if self._wanted != "auto":
            counters.by_name(self._wanted, spectrum, 1e4, 0.0)
