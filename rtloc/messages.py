"""What rtloc says. Attributes carry the names of the wire format (docs/messages.md)."""

from dataclasses import dataclass, field
from typing import Literal

VERSION = 1

Counter = Literal["auto", "areg", "tgane", "aic", "mdl", "sorte"]
Locator = Literal["auto", "msvr", "music"]
Health = Literal["ok", "silent", "dead", "clipped", "duplicate", "invalid", "reversed"]
Kind = Literal["impulse", "varying", "steady"]
State = Literal["starting", "running", "no_input", "fault"]


@dataclass(slots=True)
class Source:
    """One source. Unknown values are None; the range interval holds the truth 90% of the time."""

    id: int
    active: bool
    theta_deg: float
    theta_std_deg: float | None
    elevation_deg: float | None
    range_m: float | None
    range_low_m: float | None
    range_high_m: float | None
    level_db: float | None
    kind: Kind | None = None
    label: str | None = None
    onset_s: float | None = None
    elevation_std_deg: float | None = None
    centre_hz: float | None = None
    bandwidth_hz: float | None = None


@dataclass(slots=True, kw_only=True)
class Estimate:
    """Every source at `time_s`, the stream time of the newest sample used.

    `unplaced` is true while something stands clearly above the background that no source explains.
    """

    v: int = VERSION
    stream: str
    run: int
    seq: int
    time_s: float
    unix_s: float | None
    frequency_hz: float | None
    count: int
    sources: list[Source]
    unplaced: bool = False


@dataclass(slots=True)
class Channel:
    """One element's input, in the array's order."""

    level_db: float | None
    health: Health


@dataclass(slots=True, kw_only=True)
class Status:
    """How the daemon and its input are. `detail` says in words whatever is not well."""

    v: int = VERSION
    stream: str
    run: int
    state: State
    detail: str | None = None
    load: float | None
    frames_lost: int
    counter: str
    locator: str
    channels: list[Channel]


@dataclass(slots=True, kw_only=True)
class Insight:
    """Why the last estimate is what it is. Computed only on request.

    `spectrum` is the spatial spectrum at the bearings `theta_deg`, with a peak of at most 1.
    `strengths` is what the counter saw, falling and summing to 1: eigenvalues (narrowband) or the
    heights of vote peaks (wideband), as `kind` says. The chosen gap follows the first `count`.
    """

    theta_deg: list[float] = field(default_factory=list)
    spectrum: list[float] = field(default_factory=list)
    kind: Literal["eigenvalues", "votes"]
    strengths: list[float] = field(default_factory=list)
    count: int = 0
