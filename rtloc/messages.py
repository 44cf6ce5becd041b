"""What rtloc says. Attributes carry the names of the wire format (docs/messages.md)."""

from dataclasses import dataclass, field
from typing import Literal

VERSION = 1

Counter = Literal["auto", "areg", "tgane", "aic", "mdl", "sorte"]
Locator = Literal["auto", "msvr", "music"]
Health = Literal["ok", "silent", "dead", "clipped", "duplicate", "invalid", "reversed"]
Kind = Literal["impulse", "varying", "steady"]
State = Literal["starting", "running", "no_input", "fault", "ended"]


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


@dataclass(slots=True)
class Onset:
    """The direction of whatever grew louder in an update, proven or not, and how clearly."""

    theta_deg: float
    elevation_deg: float | None
    weight: float
    centre_hz: float


@dataclass(slots=True, kw_only=True)
class Estimate:
    """Every source at `time_s`, the stream time of the newest sample used.

    `unplaced` is true while something is plainly heard that no source explains.
    A moving array's `Pose` is given too. Its bearings already include that heading.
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
    heading_deg: float | None = None
    latitude_deg: float | None = None
    longitude_deg: float | None = None
    onsets: list[Onset] = field(default_factory=list, metadata={"in_csv": False})


@dataclass(slots=True)
class Channel:
    """One element's input, in the array's order."""

    level_db: float | None
    health: Health


@dataclass(slots=True, kw_only=True)
class Status:
    """How the daemon and its input are. `detail` says in words whatever is not well.

    `progress` goes from 0 to 1 while a step of `starting` can tell how far it has come.
    """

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
    progress: float | None = None


@dataclass(slots=True, kw_only=True)
class Insight:
    """Why the last estimate is what it is. Computed only on request.

    `spectrum` is the spatial spectrum at the bearings `theta_deg`, with a peak of at most 1.
    `strengths` is what the counter saw, falling and summing to 1: eigenvalues (narrowband) or the
    heights of vote peaks (wideband), as `kind` says. `count` of them are taken for sources.
    `power_db` is a radio's power spectrum at `frequency_hz`, and is empty for sound. A chain leaves
    the first four fields to the loop.
    """

    v: int = VERSION
    stream: str = ""
    run: int = 0
    time_s: float = 0.0
    theta_deg: list[float] = field(default_factory=list)
    spectrum: list[float] = field(default_factory=list)
    kind: Literal["eigenvalues", "votes"]
    strengths: list[float] = field(default_factory=list)
    count: int = 0
    frequency_hz: list[float] = field(default_factory=list)
    power_db: list[float] = field(default_factory=list)


@dataclass(slots=True, kw_only=True)
class Scene:
    """The array, for a display to draw. `channels` has each element's number in the input."""

    v: int = VERSION
    stream: str
    run: int
    positions_m: list[tuple[float, float, float]]
    channels: list[int]
    heading_deg: float


@dataclass(slots=True, kw_only=True)
class TrueSource:
    id: int
    theta_deg: float
    range_m: float | None = None
    elevation_deg: float | None = None


@dataclass(slots=True, kw_only=True)
class Truth:
    """Where the simulator's sources really are at `time_s`."""

    v: int = VERSION
    stream: str
    run: int
    time_s: float
    sources: list[TrueSource]


@dataclass(slots=True, kw_only=True)
class Audio:
    """A piece of one source's own sound. `samples` are little-endian float32, from `time_s` on."""

    v: int = VERSION
    stream: str
    run: int
    id: int
    time_s: float
    rate_hz: float
    samples: bytes
    kind: Kind | None = None
    label: str | None = None


@dataclass(slots=True, kw_only=True)
class Pose:
    """What a moving array is told: its heading, clockwise from the world's +y, and its place."""

    heading_deg: float
    unix_s: float | None = None
    latitude_deg: float | None = None
    longitude_deg: float | None = None


# What a daemon or a replay publishes. ZeroMQ matches by prefix, so no topic may begin another.
TOPICS: dict[str, type] = {
    "estimate": Estimate,
    "status": Status,
    "insight": Insight,
    "scene": Scene,
    "truth": Truth,
    "audio": Audio,
}
