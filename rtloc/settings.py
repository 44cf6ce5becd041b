"""The processing options, checked once."""

from dataclasses import dataclass
from typing import get_args

from rtloc.errors import InputError
from rtloc.messages import Counter, Locator

MAX_WINDOW_S = 60.0
MAX_HOLD_S = 3600.0
MAX_UPDATES_PER_S = 200.0
MAX_SOURCES = 16


@dataclass(frozen=True)
class Settings:
    """None leaves the choice to the front end."""

    band_hz: tuple[float, float] | None = None
    window_s: float | None = None
    updates_per_s: float = 20.0
    hold_s: float | None = None
    sources: int | None = None
    counter: Counter = "auto"
    locator: Locator = "auto"

    def __post_init__(self) -> None:
        if self.band_hz is not None and not 0 <= self.band_hz[0] < self.band_hz[1] < float("inf"):
            raise InputError("band must be LOW:HIGH in Hz with LOW below HIGH, such as 400:7000")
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
