"""Places around an array that the user has named, or wants ignored."""

import math
import unicodedata

import msgspec

from rtloc.array.limits import Span, beyond_deg, check_limits
from rtloc.errors import InputError

MAX_NAME_CHARACTERS = 100


class Zone(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """One `[[zones]]` table, in the coordinates that are reported. Its ends belong to it.

    `name` is the user's own text: one line, which may hold spaces, slashes, quotes or markup.
    Zones that share a name are parts of one place.
    """

    name: str
    theta_deg: Span | None = None
    range_m: Span | None = None
    elevation_deg: Span | None = None
    ignore: bool = False

    def __post_init__(self) -> None:
        is_one_line = all(unicodedata.category(c) not in ("Cc", "Zl", "Zp") for c in self.name)
        if not (self.name.strip() and len(self.name) <= MAX_NAME_CHARACTERS and is_one_line):
            raise InputError(
                f"a zone's `name` must be one line of 1 to {MAX_NAME_CHARACTERS} characters"
            )
        if not (self.theta_deg or self.range_m or self.elevation_deg):
            raise InputError(
                f"zone {self.name!r} would hold every source; give it `theta_deg`, `range_m` or "
                "`elevation_deg`"
            )
        try:
            check_limits(self.theta_deg, self.range_m, self.elevation_deg)
        except InputError as error:
            raise InputError(f"zone {self.name!r}: {error}") from None

    def holds(
        self, theta_deg: float, range_m: float | None = None, elevation_deg: float | None = None
    ) -> bool:
        """A source with no range counts as infinitely far, and one with no elevation as level."""
        return (
            beyond_deg(theta_deg, self.theta_deg) <= 1e-9
            and _within(math.inf if range_m is None else range_m, self.range_m)
            and _within(elevation_deg or 0.0, self.elevation_deg)
        )


def _within(value: float, span: Span | None) -> bool:
    return span is None or span[0] <= value <= span[1]
