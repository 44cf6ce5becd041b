"""Every bearing of one instant, and what each says for a source at a given point."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rtloc.fuse.bearings import Bearings, measure
from rtloc.fuse.likelihood import log_ratios
from rtloc.fuse.likeness import UNLIKE, likeness
from rtloc.fuse.onsets import Onsets
from rtloc.fuse.sightings import Sighting
from rtloc.fuse.site import Site
from rtloc.fuse.station import Station
from rtloc.fuse.triangulate import Prior
from rtloc.jit import Integers, Reals

Mask = NDArray[np.bool_]

STRAYS = 0.25  # how many of an array's sources, at one time, no other array hears: echoes
MEMORY_S = 4.0  # in which a bearing that its array has lost is believed e times less: a turn
DRIFT_M_S = 0.05  # of a source that seems to be still, as a seated talker sways
LAG_DEG = 3.5  # an array takes a walker whose bearing changes slowly for still, and trails so far


@dataclass(frozen=True)
class Evidence:
    """B bearings from V vantage points. A source has at most one bearing from each."""

    sightings: list[Sighting]
    bearings: Bearings
    vantage: Integers  # (B,), rising: each one's row of `vantages_m`
    vantages_m: Reals  # (V, 3)
    listening: Mask  # (V,): an array that is running, so that its silence means something
    heard: Mask  # (B,): false for one that its array has lost
    earlier: Mask  # (B,): taken by a moving station on its way
    credit: Reals  # (B,): added to its gain
    likeness: Reals  # (B, B)
    prior: Prior
    onsets: Onsets
    origin: Mask  # (B, A): which of the arrays of `onsets` each is from
    rows: Mask  # (A, V): and which vantage each of those is

    @classmethod
    def of(
        cls,
        site: Site,
        time_s: float,
        running: Sequence[Station],
        current: list[Sighting],
        lost: list[Sighting],
        earlier: list[Sighting],
        onsets: Onsets,
    ) -> "Evidence":
        stations = {station.name: station for station in (*(s.station for s in lost), *running)}
        rows = {name: row for row, name in enumerate(stations)}
        latest = sorted(dict.fromkeys(current + lost), key=lambda each: rows[each.station.name])
        sightings, vantages = latest + earlier, [*stations.values(), *(s.station for s in earlier)]
        vantage = np.array(
            [*(rows[s.station.name] for s in latest), *range(len(rows), len(vantages))]
        )

        gone = set(lost)
        heard = np.array([each not in gone for each in sightings])
        age_s = ~heard * (time_s - np.array([each.seen_s for each in sightings]))
        bearings = measure([s.station for s in sightings], [s.source for s in sightings], site.flat)
        drift_m = ~heard * np.array([each.drift_m for each in sightings]) + DRIFT_M_S * age_s
        bearings["blur_m"] = np.hypot(bearings["blur_m"], drift_m)
        least = math.radians(LAG_DEG) ** 2 * np.array([each.walks for each in sightings])
        bearings["variance"][:, 0] = np.maximum(bearings["variance"][:, 0], least)
        credit = np.array([each.credit or 0.0 for each in sightings])
        own = [rows.get(station.name, -1) for station in onsets.stations]
        return cls(
            sightings,
            bearings,
            vantage,
            np.array([station.centre_m for station in vantages]),
            np.array([each in running for each in stations.values()] + [False] * len(earlier)),
            heard,
            vantage >= len(rows),
            credit - age_s / MEMORY_S,
            likeness(sightings, vantage),
            Prior.about(vantages, site),
            onsets,
            np.equal.outer(vantage, own),
            np.equal.outer(own, range(len(vantages))),
        )

    def mask(self, groups: Sequence[Collection[Sighting]]) -> Mask:
        """Shape (N, B): which bearings are in each of N groups."""
        columns = {each: b for b, each in enumerate(self.sightings)}
        mask = np.zeros((len(groups), len(columns)), bool)
        for row, group in zip(mask, groups, strict=True):
            row[[columns[each] for each in group if each in columns]] = True
        return mask

    def gains(self, points_m: Reals, known: Mask, blur_m: Reals | None = None) -> Reals:
        """Shape (N, B): log p(bearing | a source at the point) / p(bearing | a stray).

        `known` (N, B) are the bearings that each point has already, which a new one should be like.
        """
        others = known @ (self.vantage != self.vantage[:, None]).astype(float)
        alike = known @ self.likeness / (others + 1)
        return log_ratios(self.bearings, points_m, blur_m) - math.log(STRAYS) + alike + self.credit

    def members(self, gains: Reals) -> Mask:
        """Shape (N, B): for each point, the best bearing from each vantage, if it is any good."""
        gains = gains - 1e-9 * np.arange(gains.shape[1])  # no ties
        first = np.diff(self.vantage, prepend=-1) > 0
        best = np.maximum.reduceat(gains, np.flatnonzero(first), axis=1)
        return (gains > 0) & (gains == best[:, np.cumsum(first) - 1])

    def log_hearing(self, points_m: Reals, members: Mask, caught: Mask) -> Reals:
        """log P that just these k vantages hear it and m do not: log 2 B(k + 2, m + 1).

        That is the mean over a chance of being heard whose density rises from 0 to 1. Silence
        counts for less from an array that is much farther away than those that hear.
        """
        distance_m = np.linalg.norm(points_m[:, None] - self.vantages_m, axis=2)
        own = (self.vantage[:, None] == np.arange(len(self.vantages_m))).astype(float)
        hears = ((members & self.heard) @ own > 0) | caught @ self.rows
        on_its_channel = self.earlier & (members @ self.likeness > UNLIKE / 2)
        silent = (self.listening | (on_its_channel @ own > 0)) & ~hears
        second_m = np.sort(distance_m, axis=1)[:, :2].max(axis=1)
        earshot_m = 2 * np.maximum((distance_m * hears).max(axis=1), second_m) + 1e-9
        misses = np.sum(silent / (1 + (distance_m / earshot_m[:, None]) ** 4), axis=1)
        return np.array(
            [
                math.log(2) + math.lgamma(k + 2) + math.lgamma(m + 1) - math.lgamma(k + m + 3)
                for k, m in zip(hears.sum(axis=1).tolist(), misses.tolist(), strict=True)
            ]
        )
