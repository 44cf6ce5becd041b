"""What a chain hands to the tracker."""

import math
from typing import Literal, NamedTuple

from rtloc.jit import Reals

LIKELY = 0.5


class Fix(NamedTuple):
    """One source, as one window shows it. Vectors have a place's shape, (D + 1,).

    `std` is the random error, which averages away over windows; `bias` is the standard deviation
    of the error that does not, from echoes and from an array that is not quite as described.
    Consecutive windows overlap, so a fix also says how long ago its evidence arrived on average
    (`age_s`), what share of that evidence came since the last update (`fresh`, 0 to 1), and how
    long ago it began and ended (`onset_age_s` and `last_age_s`, if they are known).
    """

    place: Reals
    std: Reals
    bias: Reals
    level_db: float
    age_s: float = 0.0
    fresh: float = 1.0
    next_s: float = 0.0  # its detector may be silent for this long, with the source still there
    probability: float = 1.0  # that there is a source at this place
    margin: float = 20.0  # in log odds, by how much that exceeds what proves a new source
    suspicion: float = 0.0  # the log odds that it might have at every look, and yet be an echo
    scale_bias: float = 0.0  # of the cosines' common scale, which on a flat array is elevation
    detector: int = 0  # fixes from different detectors may be of the same source
    is_late: bool = False  # and so may one that was found after the last update, and one since
    maskable: bool = False  # whether it is of the background, which louder sounds may hide
    kind: Literal["impulse", "varying", "steady"] | None = None
    onset_age_s: float | None = None
    last_age_s: float | None = None
    centre_hz: float | None = None
    bandwidth_hz: float | None = None

    @property
    def is_likely(self) -> bool:
        """A tone in a room is proven by less than an even chance."""
        return self.margin >= 0 or self.probability > LIKELY

    @property
    def silent_s(self) -> float:
        """How long ago the bulk of its evidence ended, whatever few votes came after that.

        The bulk ends as long after its mean as it began before. The background has no end.
        """
        if self.maskable or self.onset_age_s is None:
            return self.last_age_s or 0.0
        return max(2 * self.age_s - self.onset_age_s, self.last_age_s or 0.0)

    def bears_out(self, other: "Fix") -> bool:
        """Whether this is likely, and its direction within two deviations of `other`'s."""
        apart = math.dist(self.place[:-1], other.place[:-1])
        return self.is_likely and apart < 2 * math.hypot(*self.std[:-1], *other.std[:-1])

    def beside_a_machine(self) -> "Fix":
        """A steady sound's onsets may then be swells of its echoes, and need twice the proof."""
        if self.kind != "steady" or self.maskable:
            return self
        proof = log_odds(self.probability) - self.margin
        return self._replace(margin=self.margin - proof)

    def after(self, late_s: float) -> "Fix":
        """The same fix, handed over so much later."""
        onset_age_s, last_age_s = (
            None if age_s is None else age_s + late_s
            for age_s in (self.onset_age_s, self.last_age_s)
        )
        return self._replace(
            age_s=self.age_s + late_s, onset_age_s=onset_age_s, last_age_s=last_age_s, is_late=True
        )


def log_odds(probability: float) -> float:
    return math.log((probability + 1e-6) / (1 - probability + 1e-6))
