"""The changes, to the wiring or the geometry, that might explain what was heard."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations, permutations
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from rtloc.array.geometry import Geometry
from rtloc.diagnose.evidence import Evidence, Wirings
from rtloc.jit import Integers, Reals

Kind = Literal["none", "order", "polarity", "lag", "scale"]

# What a hypothesis must gain to be preferred: the more freedom it has, the more it fits by chance.
PENALTY = {"none": 0.0, "polarity": 0.04, "lag": 0.1, "scale": 0.13, "heading": 0.16}
MOVE_PENALTY, MAX_ORDER_PENALTY = 0.025, 0.15
EXHAUSTIVE_UP_TO = 6  # channels, of which every order is tried
MOST_SWAPS = 600
GOOD_COST = 0.3  # an order that fits this well needs no further search


@dataclass(frozen=True)
class Hypothesis:
    """One row of `Wirings`, and how it fares. `misfit` runs from 0, a perfect fit, to 1."""

    kind: Kind
    order: Integers
    lag_m: Reals
    sign: Reals
    scale: float
    geometry: Geometry
    misfit: float
    places: Reals  # of the observations that fit, strongest first

    @property
    def moved(self) -> Integers:
        return np.flatnonzero(self.order != np.arange(len(self.order)))

    @property
    def is_turn(self) -> bool:
        """Whether the order leaves the layout as it was, but for a turn or a mirror."""
        return self.shape() == replace(self, order=np.sort(self.order)).shape()

    def shape(self) -> bytes:
        """How far apart the channels are, coarsely: the same for any turn or mirror image."""
        elements_m = self.geometry.elements_m[np.argsort(self.order)]
        apart_m = np.linalg.norm(elements_m[:, None] - elements_m, axis=2)
        return np.rint(23 * apart_m / apart_m.max()).tobytes()

    @property
    def penalty(self) -> float:
        if self.kind == "order":
            return min(MOVE_PENALTY * len(self.moved), MAX_ORDER_PENALTY) + 1e-4 * len(self.moved)
        more = max(int(np.sum((self.lag_m != 0) | (self.sign < 0))) - 1, 0)
        # Converters are late more often than early, and any array that is large enough fits.
        unlikely = 0.01 * (self.lag_m.sum() < 0) + 0.004 * abs(np.log(self.scale))
        return PENALTY[self.kind] + 0.02 * more**0.5 + unlikely


class Hypotheses:
    """Fits hypotheses to the evidence from elements at `positions_m`, shape (M, 3)."""

    def __init__(self, evidence: Evidence, positions_m: Reals, facing: ArrayLike | None) -> None:
        self.evidence, self._positions_m, self._facing = evidence, positions_m, facing
        self._geometry, self._in_order = (
            Geometry.of(positions_m, facing),
            np.arange(len(positions_m)),
        )
        self._pairs = sorted(combinations(range(len(positions_m)), 2), key=lambda p: p[1] - p[0])
        self.as_wired = self._fitted("none", Wirings.of(self._in_order))[0]

    def swaps(self, hypothesis: Hypothesis) -> list[Hypothesis]:
        """`hypothesis`, and then each single swap."""
        orders = self._swapped(hypothesis.order)
        return self._fitted("order", Wirings.of(orders, hypothesis.lag_m, hypothesis.sign))

    def orders(self) -> list[Hypothesis]:
        """Every single swap, and the best orders of any kind, each also turned and mirrored."""
        found, turns = [self._in_order, self._descend(self._in_order)], self._turns()
        if len(self._in_order) <= EXHAUSTIVE_UP_TO:
            found += map(np.array, permutations(self._in_order))
        elif self._search_cost(Wirings.of(found[1]))[0] > GOOD_COST:
            shifts = [np.roll(self._in_order, shift) for shift in self._in_order]
            starts = np.unique(shifts + self.evidence.starts(self._geometry), axis=0)
            ranked = starts[np.argsort(self._search_cost(Wirings.of(starts)))]
            found += map(self._descend, ranked[: self.evidence.descents])
        turned = [order[turn] for order in found for turn in turns]
        orders = np.unique([*turned, *self._swapped(self._in_order)], axis=0)[1:]
        return self._fitted("order", Wirings.of(orders))

    def polarities(self) -> list[Hypothesis]:
        return self._fitted("polarity", Wirings.of(self._in_order, sign=1 - 2 * self._groups()))

    def lags(self, known_m: Reals) -> list[Hypothesis]:
        """The best lag of each group of channels or, if some are `known_m` roughly, of those."""
        if not known_m.any():
            lag_m = self._best_lags(self._groups(), known_m)
            return self._fitted("lag", Wirings.of(self._in_order, lag_m))
        for channel in np.tile(np.flatnonzero(known_m), 2):
            known_m = self._best_lags(np.eye(len(known_m))[[channel]], known_m)[0]
        return self._fitted("lag", Wirings.of(self._in_order, known_m))

    def scales(self) -> Iterator[Hypothesis]:
        """The array as 1.12 to 1,000 times larger, or smaller, than it is described."""
        for scale in 10 ** (np.outer(np.arange(2, 122), [1, -1]).ravel() / 40):
            if self.evidence.admits(
                geometry := Geometry.of(scale * self._positions_m, self._facing)
            ):
                yield from self._fitted("scale", Wirings.of(self._in_order), geometry, scale)

    def _fitted(
        self, kind: Kind, wirings: Wirings, geometry: Geometry | None = None, scale: float = 1.0
    ) -> list[Hypothesis]:
        geometry, weight = geometry or self._geometry, self.evidence.weight
        ranked, hypotheses = np.argsort(-weight, kind="stable"), []
        fits = self.evidence.fit(geometry, wirings)
        for order, lag_m, sign, errors, places in zip(*wirings, *fits, strict=True):
            # Slight errors count for nothing and gross ones for 1, since some are accidents.
            misfit = errors**2 / (1 + errors**2) @ weight
            fitting = places[ranked[errors[ranked] <= max(1, errors.min())]]
            hypotheses.append(
                Hypothesis(kind, order, lag_m, sign, scale, geometry, misfit, fitting)
            )
        return hypotheses

    def _search_cost(self, wirings: Wirings) -> Reals:
        """A cost that, unlike the misfit, still falls when the truth is far away."""
        return np.log1p(self.evidence.fit(self._geometry, wirings)[0]) @ self.evidence.weight

    def _descend(self, order: Integers) -> Integers:
        """Make the best swap, or reverse the best stretch, until none helps much."""
        for _ in range(min(len(order), 12)):
            stretches = [(m, n + 1) for m, n in self._pairs[:MOST_SWAPS] if n > m + 2]
            backwards = [np.r_[order[:m], order[m:n][::-1], order[n:]] for m, n in stretches]
            orders = np.array([order, *self._swapped(order), *backwards])
            cost = self._search_cost(Wirings.of(orders))
            if cost.min() > cost[0] - 0.02:
                break
            order = orders[cost.argmin()]
        return order

    def _swapped(self, order: Integers) -> Integers:
        """`order` with each pair swapped; on a large array, each pair of neighbours or suspects."""
        chosen = self._pairs[:MOST_SWAPS]
        if len(chosen) < len(self._pairs):
            suspects = sorted(self.evidence.suspects(self._geometry, order))
            chosen = sorted({*chosen, *combinations(suspects, 2)})
        pairs, orders = np.array(chosen), np.tile(order, (len(chosen), 1))
        np.put_along_axis(orders, pairs, order[pairs[:, ::-1]], axis=1)
        return orders

    def _turns(self) -> list[Integers]:
        """The orders that turn the layout about the vertical, or mirror it, onto itself."""
        offsets_m = self._positions_m - self._geometry.centre_m
        flat, rise_m = offsets_m @ [1, 1j, 0], offsets_m[:, 2, None] - offsets_m[:, 2]
        outer, turns = np.abs(flat).argmax(), []
        for image in (flat, flat.conj()):
            for angle in np.angle(flat / image[outer]):
                apart_m = np.hypot(np.abs(image[:, None] * np.exp(1j * angle) - flat), rise_m)
                order = apart_m.argmin(axis=1)
                is_close = apart_m.min(axis=1).max() < 0.02 * self._geometry.aperture_m
                if is_close and len(set(order)) == len(order):
                    turns.append(order)
        return turns

    def _groups(self) -> Reals:
        """Rows that mark channels which could share a fault: one, a stereo pair, odd, or half."""
        channel, count = self._in_order, len(self._in_order)
        groups = [channel == one for one in channel]
        if count >= 6:
            groups += [channel // 2 == pair for pair in range(count // 2)]
            groups += [channel % 2 == 1, channel >= count // 2]
        return np.array(groups, float)

    def _best_lags(self, groups: Reals, start_m: Reals) -> Reals:
        """For each group (G, M), `start_m` plus the lag of that group that fits best."""
        lag_m, steps = start_m + 0 * groups, np.linspace(-1, 1, 13)
        for reach_m in self.evidence.longest_lag_m / 6.0 ** np.arange(5):
            tried_m = lag_m[:, None] + reach_m * steps[:, None] * groups[:, None]
            cost = self._search_cost(Wirings.of(self._in_order, tried_m.reshape(-1, len(start_m))))
            cost = cost.reshape(len(groups), -1) + 1e-6 * np.abs(steps)
            lag_m = tried_m[range(len(groups)), cost.argmin(axis=1)]
        return lag_m
