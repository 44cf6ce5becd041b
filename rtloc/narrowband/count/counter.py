"""The counting stage of a running pipeline, which tests for presence whatever its method."""

import math

import numpy as np

from rtloc.jit import Complexes, Reals
from rtloc.methods import counters
from rtloc.methods.eigen import eigenvalues
from rtloc.narrowband.count.auto import areg_counts, equalised
from rtloc.narrowband.count.presence import (
    ONE_IN_A_MILLION,
    exceeds_noise,
    is_present,
    unit_diagonal,
)

QUANTILE = ONE_IN_A_MILLION  # a daemon tests twenty covariances a second, for months


class EigenvalueCounter:
    """`choice` is a method's name, or the number of sources if that is known.

    T-GANE needs a `threshold`, trained for `full_snapshots`. Until it is set, `auto` stands in.
    """

    def __init__(self, choice: str | int, elements: int, full_snapshots: float) -> None:
        self.threshold: float | None = None
        self._known = None if isinstance(choice, str) else int(choice)
        self._wanted = choice if isinstance(choice, str) else "auto"
        self._full_snapshots = full_snapshots
        counters.check_size(self._wanted, elements)
        self._warm_up(elements)

    @property
    def method(self) -> str:
        return "auto" if self._wanted == "tgane" and self.threshold is None else self._wanted

    @property
    def is_open(self) -> bool:
        """Whether the count may be revised by what the locator finds."""
        return self.method == "auto" and not self._known

    def counts(self, covariance: Complexes, spectrum: Reals, snapshots: float) -> list[int]:
        """The count that is sure, then any greater ones that are possible; none for no source.

        `spectrum` holds the covariance's rising eigenvalues.
        """
        coherence = unit_diagonal(covariance)
        if snapshots < len(spectrum) or not is_present(coherence, snapshots, QUANTILE):
            return []
        if self._known:
            return [self._known]
        if self.method == "auto":
            evened = eigenvalues(equalised(coherence, snapshots))
            return areg_counts(evened, snapshots, QUANTILE).tolist()
        # The window may be part full or its noise coloured, and NN gaps go as 1 / √L.
        gap = (self.threshold or 0) * math.sqrt(self._full_snapshots / snapshots)
        count = counters.by_name(self.method, spectrum, snapshots, gap)
        return [count] if count else []

    def _warm_up(self, size: int) -> None:
        """Run every kernel once, so that none is compiled while samples wait."""
        spectrum = np.ones(size)
        self.counts(np.ones((size, size), complex), spectrum, 1e4)
        exceeds_noise(spectrum, 1e4, QUANTILE)
        if self._wanted != "auto":
            counters.by_name(self._wanted, spectrum, 1e4, 0.0)
