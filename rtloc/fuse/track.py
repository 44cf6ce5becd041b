"""A candidate source, as it is carried from one update to the next."""

import math
from dataclasses import dataclass, field
from statistics import median_low

import numpy as np

from rtloc.fuse.onsets import SLOTS
from rtloc.fuse.sightings import Sighting
from rtloc.jit import Reals

STRIDE_M = 0.7  # how far a source that was lost may have gone, and still be the same one
WALK_M_S = 0.4  # between a walk and what jitter gives a source that is still
WAKE_S = 3.0  # in which the slowest walk, 0.2 m/s, covers three times a typical error


@dataclass(eq=False)
class Track:
    """It has an id once it is proven. `shared` members suit another source too.

    `point_m` is the peak of its posterior, where the next fit starts, and `mean_m` is reported.
    """

    point_m: Reals
    members: list[Sighting]
    shared: set[Sighting] = field(default_factory=set)
    mean_m: Reals = field(default_factory=lambda: np.zeros(3))
    covariance: Reals = field(default_factory=lambda: np.eye(3))
    placed: bool = False
    odds: Reals = field(default_factory=lambda: np.zeros(SLOTS))  # of each slot; 0 unless chosen
    owned: Reals = field(default_factory=lambda: np.zeros(SLOTS))  # its best claim to each so far
    quiet_s: float = math.inf  # since the latest slot that is its own
    caught: list[str] = field(default_factory=list)  # the arrays that catch its onsets
    proof_s: float = 0.0
    chosen_s: float = -math.inf
    alone_s: float = -math.inf  # when it last had a bearing that no other source has
    walked_s: float = -math.inf
    wake_m: Reals | None = None  # its mean place over the last `WAKE_S`
    id: int | None = None

    @property
    def std_m(self) -> float:
        return math.sqrt(self.covariance[0, 0] + self.covariance[1, 1])

    def note_motion(self, time_s: float, step_s: float) -> None:
        """A brisk walk shows at once in its bearings, and a slow one in how far it has come."""
        wake_m = self.mean_m if self.wake_m is None else self.wake_m
        self.wake_m = wake_m + (self.mean_m - wake_m) * step_s / WAKE_S
        come_m = math.dist(self.mean_m[:2], self.wake_m[:2])
        if self._speed_m_s(time_s) > WALK_M_S or come_m > 3 * self.std_m:
            self.walked_s = time_s

    def _speed_m_s(self, time_s: float) -> float:
        """Across its own bearings: their median, since an echo can turn one of them alone."""
        speeds = [
            abs(math.radians(each.turning_deg_s)) * math.dist(each.station.centre_m, self.point_m)
            for each in self.members
            if each.seen_s == time_s and each not in self.shared
        ]
        return median_low(speeds) if len(speeds) > 1 else 0.0

    def continues(self, old: "Track") -> bool:
        """Whether it is near a track that was lost, and has a bearing or most onsets of that."""
        reach_m = 2 * min(self.std_m, old.std_m) + STRIDE_M
        if math.dist(self.point_m[:2], old.point_m[:2]) > reach_m:
            return False
        slots = old.odds > 1
        same_onsets = bool(2 * np.sum(self.odds[slots] > 1) > slots.sum())
        return same_onsets or not set(self.members).isdisjoint(old.members)
