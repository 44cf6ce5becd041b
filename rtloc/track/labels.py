"""Names that outlast a track: its zone's, or that of a place where a source has stood still."""

import math
from dataclasses import dataclass, replace
from itertools import count

from rtloc.angles import wrap_deg
from rtloc.array.array import Array
from rtloc.messages import Source
from rtloc.track.bands import are_apart

# A place is as large as a seat: people lean this far, and that is 10° across a table.
LEAN_M = 0.25
USUAL_M = 1.4  # for a source with no range
NARROWEST_DEG = 4.0  # however far away, since echoes move a bearing about this much
WIDEST_DEG = 12.0  # however near: half of the angle between neighbours at a full table
TALL_DEG = 30.0  # a small array's elevations scatter three times as much as a place is wide
STILL_DEG = 3.0  # a source stands still while it is this near to its mean: a track's jitter
STILL_S = 0.8  # which founds a place, or names a walker. An echo or a cough is over sooner
SETTLE_S = 3.0  # a source that has walked founds a place only after this, and not at each halt
MEMORY_S = 60.0  # of sound, over which a place follows a chair that is moved: several turns
INCUMBENT = 1.0  # the log odds that a source is where it was, or a label would flicker between two
MOST_PLACES = 256  # then the least heard one is forgotten, so that memory and time are bounded


@dataclass(eq=False)
class Place:
    """The mean of what was reported of sources at one place, for `heard_s` in all."""

    theta_deg: float
    elevation_deg: float
    latest: Source
    heard_s: float = 0.0
    name: str = ""

    @classmethod
    def of(cls, source: Source) -> "Place":
        return cls(source.theta_deg, source.elevation_deg or 0.0, source)

    def add(self, source: Source, step_s: float) -> None:
        self.heard_s += step_s
        gain = step_s / min(self.heard_s, MEMORY_S) if step_s else 0.0
        self.theta_deg += gain * wrap_deg(source.theta_deg - self.theta_deg)
        self.elevation_deg += gain * ((source.elevation_deg or 0.0) - self.elevation_deg)
        self.latest = source

    def aside_deg(self, source: Source) -> float:
        """The arc between the bearings, which shrinks towards the zenith."""
        level = math.cos(math.radians(self.elevation_deg))
        return abs(wrap_deg(source.theta_deg - self.theta_deg)) * level

    def distance(self, source: Source) -> float:
        """How far `source` is from the middle: 1 at the edge of the place."""
        lean_deg = math.degrees(LEAN_M / (source.range_m or USUAL_M))
        half_width_deg = min(max(lean_deg, NARROWEST_DEG), WIDEST_DEG)
        beyond_m = max(
            (source.range_low_m or 0.0) - (self.latest.range_high_m or math.inf),
            (self.latest.range_low_m or 0.0) - (source.range_high_m or math.inf),
            0.0,
        )
        return math.hypot(
            self.aside_deg(source) / math.hypot(half_width_deg, source.theta_std_deg or 0.0),
            ((source.elevation_deg or 0.0) - self.elevation_deg) / TALL_DEG,
            beyond_m / (2 * LEAN_M),
        )


@dataclass
class _Visitor:
    """One track: where it was first heard, where it stands now, and whose name it has."""

    first: Place
    stay: Place
    place: Place | None = None
    walked: bool = False
    label: str | None = None


class Labeller:
    """With `by_frequency`, sources whose bands do not overlap never share a place."""

    def __init__(self, array: Array, by_frequency: bool = False) -> None:
        self._array, self._by_frequency = array, by_frequency
        self._places: list[Place] = []
        self._visitors: dict[int, _Visitor] = {}
        taken = {zone.name for zone in array.zones}
        self._names = (name for number in count(1) if (name := f"place-{number}") not in taken)
        self._now_s = 0.0
        self._seated: list[tuple[int, bool]] | None = None  # who need only a look now and then

    def name(self, sources: list[Source], time_s: float, heading_deg: float = 0.0) -> None:
        """Set each source's `label`. A source in a pause keeps the one that it had.

        `heading_deg` is a moving array's, which the bearings include. Zones turn with the array,
        and places do not.
        """
        present = [(source.id, source.active) for source in sources]
        if present != self._seated or time_s > self._now_s + STILL_S / 4:
            self._update(sources, time_s, heading_deg)
            is_settled = all(visitor.place for visitor in self._visitors.values())
            self._seated = present if is_settled else None
        for source in sources:
            source.label = self._visitors[source.id].label

    def _update(self, sources: list[Source], time_s: float, heading_deg: float) -> None:
        step_s, self._now_s = min(time_s - self._now_s, STILL_S), time_s
        self._visitors = {
            s.id: self._visitors.get(s.id) or _Visitor(Place.of(s), Place.of(s)) for s in sources
        }
        seeking = []
        for source in sources:
            visitor = self._visitors[source.id]
            theta_deg = source.theta_deg - heading_deg
            if zone := self._array.zone_at(theta_deg, source.range_m, source.elevation_deg):
                visitor.place, visitor.label = None, zone.name
            elif source.active and source.kind != "impulse":
                self._watch(visitor, source, step_s)
                seeking.append(source)
            elif visitor.place is None or source.kind == "impulse":
                visitor.label = None
        if seeking:
            self._seat(seeking, step_s)

    def _watch(self, visitor: _Visitor, source: Source, step_s: float) -> None:
        if visitor.stay.aside_deg(source) > STILL_DEG:
            visitor.stay = Place.of(source)
        visitor.stay.add(source, step_s)
        if visitor.first.heard_s < STILL_S:
            visitor.first.add(source, step_s)
        visitor.walked |= visitor.first.aside_deg(source) > WIDEST_DEG

    def _seat(self, sources: list[Source], step_s: float) -> None:
        """Give out the places, likeliest pair first. Two sources that sound at once have two."""
        pairs = [
            (cost, source.id, place)
            for source in sources
            for place in self._places
            if (cost := self._cost(source, place)) < math.inf
        ]
        given: dict[int, Place] = {}
        for _, id, place in sorted(pairs, key=lambda pair: pair[:2]):
            if id not in given and place not in given.values():
                given[id] = place
        for source in sources:
            visitor = self._visitors[source.id]
            visitor.place = given.get(source.id)
            if visitor.place:
                visitor.place.add(source, step_s)
            elif visitor.stay.heard_s >= (SETTLE_S if visitor.walked else STILL_S):
                visitor.place = self._found(visitor.stay)
            visitor.label = visitor.place.name if visitor.place else None

    def _cost(self, source: Source, place: Place) -> float:
        """Minus the log odds. The edge is three deviations out, and use makes a place likely."""
        visitor = self._visitors[source.id]
        is_own = place is visitor.place
        is_passing = visitor.walked and visitor.stay.heard_s < STILL_S and not is_own
        if is_passing or (self._by_frequency and are_apart(source, place.latest)):
            return math.inf
        if (distance := place.distance(source)) > 1:
            return math.inf
        return (3 * distance) ** 2 / 2 - math.log(min(place.heard_s, MEMORY_S)) - INCUMBENT * is_own

    def _found(self, stay: Place) -> Place:
        if len(self._places) == MOST_PLACES:
            self._places.remove(min(self._places, key=lambda place: place.heard_s))
        self._places.append(replace(stay, name=next(self._names)))
        return self._places[-1]
