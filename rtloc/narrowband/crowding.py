"""Noticing a band that holds more emitters than M elements can separate, which is M − 1.

No eigenvalue is then left for the noise, so any count is too low and any bearings are wrong.
"""

from typing import Literal

import numpy as np

from rtloc.jit import Complexes, Reals
from rtloc.narrowband.count.auto import ECHO_RATIO
from rtloc.narrowband.front.band import Band
from rtloc.narrowband.locate.selection import ARRAY_MISFIT

Crowding = Literal["overfull", "doubtful"] | None


def crowding(
    band: Band, eigen: tuple[Reals, Complexes], counts: list[int], waves: Complexes
) -> Crowding:
    """For a band with these `counts`, in which sources with these `waves` (K, M) were located.

    It is overfull if even its least eigenvalue is more signal than noise. Where the noise is not
    known, it is doubtful if the waves leave more unexplained than a rough array would.
    """
    values, vectors = eigen
    half = max((len(values) + 1) // 2, 2)
    if counts[-1] < half or values[-half] < ECHO_RATIO * values[-1]:
        return None
    if np.isfinite(band.noise):
        return "overfull" if values[0] > 2 * band.noise else None
    basis = np.linalg.qr(waves.T).Q
    explained = np.sum(np.abs(basis.conj().T @ vectors[:, -max(len(waves), half) :]) ** 2, axis=0)
    return "doubtful" if 1 - explained.min() > 2 * ARRAY_MISFIT else None
