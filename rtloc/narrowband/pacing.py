"""Sparing the work on a band that holds what it held at its last fit.

Windows overlap, so a fit in each new window loses no evidence. Between those, it is enough to see
that each source's beam, and all that the beams leave, still have their power. Once a fit's noise
is under half its steady error, averaging gains little, and it stands until the covariance changes.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rtloc.jit import Complexes, kernel
from rtloc.methods.algebra import inner, invert, orthonormalise
from rtloc.narrowband.estimator import RETRY_S, BandResult
from rtloc.narrowband.front.band import Band

SAME_POWER = 0.1  # in nepers: under half of what a source loses in the update after it stops
LONGEST_S = 1.0  # for which a fit stands, so that a drift too slow to be seen is followed too


class _Fitted(NamedTuple):
    result: BandResult  # with nothing fresh in its band
    made_s: float
    given_s: float  # when it was last given as fresh


class Pacing:
    def __init__(self, estimate: Callable[[Band, float], BandResult | None]) -> None:
        self._estimate = estimate
        self._fitted: list[_Fitted] = []
        self._time_s = 0.0
        identity = np.eye(2, dtype=complex)
        change(identity, identity, identity, 1.0)  # compile now
        divergence(identity, identity)

    def forget(self) -> None:
        self._fitted = []

    def results(self, bands: list[Band], time_s: float, least: float) -> list[BandResult | None]:
        """For each band, a new estimate, or else its last one with a `fresh` of 0.

        A band whose power is no more than `least` gets no new one.
        """
        earlier, self._fitted, results = self._fitted, [], list[BandResult | None]()
        step_s, self._time_s = time_s - self._time_s, time_s
        for band in bands:
            last = next((one for one in earlier if _overlaps(band, one.result.band)), None)
            if last and time_s - last.given_s < RETRY_S and _is_unchanged(band, last.result):
                self._fitted.append(last)
                results.append(last.result)
                continue
            if least >= 0 and band.covariance.trace().real <= least:
                results.append(None)
                continue
            updates = (time_s - last.given_s) / step_s if last else 1.0
            renewed = band._replace(fresh=min(updates * band.fresh, 1.0))
            if last and time_s - last.made_s < LONGEST_S and _still_stands(band, last.result):
                self._fitted.append(last._replace(given_s=time_s))
                results.append(last.result._replace(band=renewed))
                continue
            result = self._estimate(renewed, time_s)
            if result and len(result.located.waves) and band.fresh < 1:
                stale = result._replace(band=band._replace(fresh=0.0))
                self._fitted.append(_Fitted(stale, time_s, time_s))
            results.append(result)
        return results


def _overlaps(first: Band, second: Band) -> bool:
    return abs(first.centre_hz - second.centre_hz) < min(first.width_hz, second.width_hz) / 2


def _is_unchanged(band: Band, result: BandResult) -> bool:
    """To within two deviations of chance, since three quarters of their snapshots are shared."""
    before, limit = result.band, SAME_POWER + math.sqrt(2 / (band.snapshots + 1))
    widening = band.width_hz / before.width_hz
    moved = change(before.covariance, band.covariance, result.located.waves, widening)
    return moved < limit and abs(band.age_s / before.age_s - 1) < SAME_POWER


def _still_stands(band: Band, result: BandResult) -> bool:
    """Whether a new fit would be the same, to within three deviations of chance."""
    before, located, size = result.band, result.located, len(band.covariance)
    is_alike = (band.centre_hz, band.width_hz) == (before.centre_hz, before.width_hz)
    if not (is_alike and (2 * located.std[:, :-1] < located.bias[:, :-1]).all()):
        return False
    chance = (size**2 + 3 * math.sqrt(2) * size) * (1 / band.snapshots + 1 / before.snapshots)
    return divergence(before.covariance, band.covariance) < chance


@kernel
def divergence(before: Complexes, now: Complexes) -> float:
    """tr((before⁻¹ now − I)²), which is Nagao's statistic for the equality of two covariances.

    If they are of N and N' snapshots of the same thing, it is χ²(M²) times 1 / N + 1 / N'.
    """
    inverse, total = before.copy(), 0.0
    invert(inverse)
    ratio = inner(inverse, now)
    for i in range(len(now)):
        for j in range(len(now)):
            total += ((ratio[i, j] - (i == j)) * (ratio[j, i] - (i == j))).real
    return total


@kernel
def change(before: Complexes, now: Complexes, waves: Complexes, widening: float) -> float:
    """The greatest |log| ratio of two covariances' powers, along `waves` (K, M) or in the rest.

    The waves are made orthonormal. The rest is noise, in a band `widening` times as wide.
    """
    basis, greatest, old_rest, new_rest = waves.conj(), 0.0, 0.0, 0.0
    orthonormalise(basis)
    old, new = inner(basis, inner(basis, before)), inner(basis, inner(basis, now))
    for m in range(len(now)):
        old_rest, new_rest = old_rest + before[m, m].real, new_rest + now[m, m].real
    for k in range(len(basis)):
        greatest = max(greatest, abs(np.log(new[k, k].real / old[k, k].real)))
        old_rest, new_rest = old_rest - old[k, k].real, new_rest - new[k, k].real
    return max(greatest, abs(np.log(abs(new_rest / old_rest) / widening)))
