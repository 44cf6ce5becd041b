"""The processing options, checked once."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, get_args

from rtloc.errors import InputError
from rtloc.messages import Counter, Locator

MAX_WINDOW_S = 60.0
MAX_HOLD_S = 3600.0
MAX_UPDATES_PER_S = 200.0
MAX_SOURCES = 16
MAX_BANDS = 32
NARROW = 0.25  # a band no wider than this share of its centre has one steering vector

Pair = tuple[float, float]


@dataclass(frozen=True)
class Settings:
    """None leaves the choice to the front end.

    `band_hz` may be given as one (low, high) pair or as several. `bands_hz` then lists them,
    rising, and `band_hz` is the pair that spans them all.
    """

    band_hz: Any = None
    window_s: float | None = None
    updates_per_s: float = 20.0
    hold_s: float | None = None
    sources: int | None = None
    counter: Counter = "auto"
    locator: Locator = "auto"
    bands_hz: tuple[Pair, ...] = field(init=False)

    def __post_init__(self) -> None:
        bands_hz = _bands(() if self.band_hz is None else self.band_hz)
        object.__setattr__(self, "bands_hz", bands_hz)
        object.__setattr__(self, "band_hz", (bands_hz[0][0], bands_hz[-1][1]) if bands_hz else None)
        if self.sources and len(bands_hz) > 1:
            raise InputError("`sources` cannot say how many are in each of several bands; omit it")
        for name, value, least, most in (
            ("window", self.window_s, 0.001, MAX_WINDOW_S),
            ("updates", self.updates_per_s, 0.1, MAX_UPDATES_PER_S),
            ("hold", self.hold_s, 0, MAX_HOLD_S),
            ("sources", self.sources, 1, MAX_SOURCES),
        ):
            if value is not None and not least <= value <= most:
                raise InputError(f"{name} is {value:g}; give a value from {least:g} to {most:g}")
        for name, method, known in (
            ("counter", self.counter, get_args(Counter)),
            ("locator", self.locator, get_args(Locator)),
        ):
            if method not in known:
                raise InputError(f"there is no {name} {method!r}; choose from {', '.join(known)}")

    def is_narrowband(self, carrier_hz: float | None) -> bool:
        """Whether the narrowband chain is the one for the input: IQ, or sound in narrow bands."""
        return bool(carrier_hz) or len(self.bands_hz) > 1 or any(map(is_narrow, self.bands_hz))


def is_narrow(band_hz: Pair) -> bool:
    return band_hz[1] - band_hz[0] <= NARROW * sum(band_hz) / 2


def _bands(given: Sequence[Any]) -> tuple[Pair, ...]:
    try:
        pairs = given if not len(given) or hasattr(given[0], "__len__") else [given]
        bands_hz = sorted({(float(low), float(high)) for low, high in pairs})
    except (TypeError, ValueError):
        bands_hz = [(0.0, 0.0)]
    if not all(0 <= low < high < float("inf") for low, high in bands_hz):
        raise InputError("band must be LOW:HIGH in Hz with LOW below HIGH, such as 400:7000")
    if len(bands_hz) > MAX_BANDS:
        raise InputError(f"give at most {MAX_BANDS} bands, or none to find every radio station")
    for (_, end_hz), (start_hz, _) in pairwise(bands_hz):
        if start_hz < end_hz:
            raise InputError(
                f"two bands overlap at {start_hz:.10g} Hz, so a source would be reported twice; "
                "join them or move them apart"
            )
    return tuple(bands_hz)
