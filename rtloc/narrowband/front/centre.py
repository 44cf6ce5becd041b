"""The filter bank's central bin, which holds the receivers' DC offsets and their flicker noise."""

import numpy as np

from rtloc.jit import Complexes
from rtloc.narrowband.front.band import CarrierTest
from rtloc.narrowband.front.colour import frames_per_snapshot
from rtloc.narrowband.front.covariance import Moments
from rtloc.narrowband.front.history import SPECTRUM_FRAMES, History

HUMP = 1.2  # of its power over its neighbours': less flicker than this costs few snapshots
# The colour gives the coherence's variance. But flicker has most of its power in a few slow terms,
# so it passes a test as often as if it had up to this many times fewer snapshots.
HEAVY_TAIL = 5.0
CARRIER_GAP = 20.0  # between two eigenvalues; offsets that step together, as flicker drifts, gave 8


class CentralBin:
    """Its moments are taken about its mean. It keeps up to so many `frames`."""

    def __init__(self, elements: int, frames: int) -> None:
        self._capacity = min(frames, SPECTRUM_FRAMES)
        self._history = History(self._capacity, elements)

    def reset(self) -> None:
        self._history.reset()

    def push(self, samples: Complexes, window: Moments) -> None:
        self._history.push(samples[-self._capacity :])
        self._moments = window

    def carrier(self, corrections: Complexes, is_carrier: CarrierTest) -> Complexes | None:
        """As `Moments.carrier`. A mean below the bin's own power may be only slow flicker."""
        window = self._moments
        return window.carrier(corrections, is_carrier) if window.offset > window.power else None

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
