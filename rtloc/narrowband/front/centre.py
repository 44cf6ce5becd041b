"""The filter bank's central bin, which holds the receivers' DC offsets and their flicker noise."""

import numpy as np

from rtloc.jit import Complexes
from rtloc.narrowband.front.band import CarrierTest
from rtloc.narrowband.front.colour import frames_per_snapshot
from rtloc.narrowband.front.covariance import Moments, SlidingCovariance, moments_of_few
from rtloc.narrowband.front.history import SPECTRUM_FRAMES, History

HUMP = 1.2  # of its power over its neighbours': less flicker than this costs few snapshots
# The colour gives the coherence's variance. But flicker has most of its power in a few slow terms,
# so it passes a test as often as if it had up to this many times fewer snapshots.
HEAVY_TAIL = 5.0
CARRIER_GAP = 20.0  # between two eigenvalues; offsets that step together, as flicker drifts, gave 8


class CentralBin:
    """Its moments are taken about its mean, and in double precision."""

    def __init__(self, elements: int, slots: int, frames: int) -> None:
        self._window = SlidingCovariance(elements, slots, remove_mean=True)
        self._capacity = min(frames, SPECTRUM_FRAMES)
        self._history = History(self._capacity, elements)

    def reset(self) -> None:
        self._window.reset()
        self._history.reset()

    def push(self, samples: Complexes) -> Moments:
        self._history.push(samples[-self._capacity :])
        self._moments = self._window.add(*moments_of_few(samples))
        return self._moments

    def covariance(self, corrections: Complexes, is_carrier: CarrierTest) -> Complexes:
        """As `Moments.restored`. A mean below the bin's own power may be only slow flicker."""
        window = self._moments
        stands_out = window.offset > window.power
        return window.restored(corrections, is_carrier if stands_out else lambda _: False)

    def colour(self, beside: float) -> float:
        """Its frames to a snapshot, given the total power of the bins `beside` it."""
        if not self._moments.power > HUMP * beside:
            return 1.0
        # Carriers are narrow too, but each has a beam of its own, and so adds no colour.
        values, vectors = np.linalg.eigh(self._moments.covariance)
        has_carrier = (values[1:] > CARRIER_GAP * values[:-1])[len(values) // 2 - 1 :].any()
        beams = vectors.conj().T if has_carrier else np.eye(len(values), dtype=complex)
        colour = max(frames_per_snapshot(self._history.spectra(beams, self._moments.mean)), 1.0)
        return colour * min(colour, HEAVY_TAIL)
