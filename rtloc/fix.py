"""What a locator hands to the tracker."""

from typing import NamedTuple

from rtloc.jit import Reals


class Fix(NamedTuple):
    """One source, as one window shows it. Vectors have a place's shape, (D + 1,).

    `std` is the random error, which averages away over windows; `bias` is the standard deviation
    of the error that does not, from echoes and from an array that is not quite as described.
    Consecutive windows overlap, so a fix also says how long ago its evidence arrived on average
    (`age_s`) and what share of that evidence came since the last update (`fresh`, 0 to 1).
    `certainty` is how far it goes towards proving a new source: a track is reported once the
    certainties of its fixes add up to 1.
    """

    place: Reals
    std: Reals
    bias: Reals
    level_db: float
    age_s: float = 0.0
    fresh: float = 1.0
    certainty: float = 1.0
