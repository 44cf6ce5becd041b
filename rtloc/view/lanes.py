"""Who was heard when: a recording's sources, gathered into a lane for each label or id."""

import cmath
import math
from collections import Counter
from dataclasses import dataclass, field

from rtloc.fuse.messages import Position, Positions
from rtloc.messages import Estimate, Kind, Source

JOIN_S = 0.3  # a shorter pause, such as one between words, does not break a span

Span = tuple[float, float]


@dataclass(slots=True, kw_only=True)
class Lane:
    """The ids that share a label, or one id without. `spans` are when they were active, in order.

    `key` tells the label "#3" from the id 3. `theta_deg` is the mean bearing.
    """

    key: str
    name: str
    label: str | None
    kind: Kind | None
    ids: list[int]
    spans: list[Span]
    theta_deg: float | None
    centre_hz: float | None


@dataclass(slots=True)
class _Track:
    id: int
    spans: list[Span] = field(default_factory=list)
    labels: Counter[str | None] = field(default_factory=Counter)
    kinds: Counter[Kind] = field(default_factory=Counter)
    heading: complex = 0j  # the sum of unit vectors, so that ±180° is no edge
    centre_hz: float | None = None


class Lanes:
    """Memory grows with the number of spans, not of estimates.

    A label comes only after a source has stood still, and a walker may cross a zone. So an id goes
    as a whole into the lane of the label that it bore longest, counting from its first label on.
    If that was no label, it has a lane of its own.
    """

    def __init__(self) -> None:
        self.start_s: float | None = None
        self.end_s = 0.0
        self.step_s = 0.0  # the shortest time between two estimates
        self.unplaced: list[Span] = []
        self._tracks: dict[int, _Track] = {}

    def add(self, estimate: Estimate | Positions) -> None:
        time_s = estimate.time_s
        if self.start_s is None:
            self.start_s = time_s
        elif time_s > self.end_s:
            self.step_s = min(self.step_s or math.inf, time_s - self.end_s)
        self.end_s = time_s
        if isinstance(estimate, Estimate) and estimate.unplaced:
            self._extend(self.unplaced, time_s)
        for source in estimate.sources:
            if source.active:
                self._hear(source, time_s)

    def lanes(self) -> list[Lane]:
        """Labels and then ids, each in the order in which they were first heard."""
        groups: dict[str | int, list[_Track]] = {}
        for track in self._tracks.values():
            label = track.labels.most_common(1)[0][0] if track.labels else None
            groups.setdefault(track.id if label is None else label, []).append(track)
        lanes = [_lane(name, tracks) for name, tracks in groups.items()]
        return sorted(lanes, key=lambda lane: lane.label is None)

    def _hear(self, source: Source | Position, time_s: float) -> None:
        track = self._tracks.get(source.id) or self._tracks.setdefault(source.id, _Track(source.id))
        if isinstance(source, Source):
            track.heading += cmath.rect(1, math.radians(source.theta_deg))
            if not track.spans and source.onset_s is not None:
                track.spans.append((min(source.onset_s, time_s), time_s))
        self._extend(track.spans, time_s)
        track.centre_hz = source.centre_hz
        if source.label is not None or track.labels:
            track.labels[source.label] += 1
        if source.kind is not None:
            track.kinds[source.kind] += 1

    def _extend(self, spans: list[Span], time_s: float) -> None:
        if spans and time_s - spans[-1][1] <= max(JOIN_S, 1.5 * self.step_s):
            spans[-1] = spans[-1][0], time_s
        else:
            spans.append((time_s, time_s))


def _lane(name: str | int, tracks: list[_Track]) -> Lane:
    label = name if isinstance(name, str) else None
    kinds = sum((track.kinds for track in tracks), Counter[Kind]())
    heading = sum(track.heading for track in tracks)
    return Lane(
        key=f"id {name}" if label is None else f"label {label}",
        name=f"#{name}" if label is None else label,
        label=label,
        kind=kinds.most_common(1)[0][0] if kinds else None,
        ids=[track.id for track in tracks],
        spans=sorted(span for track in tracks for span in track.spans),
        theta_deg=math.degrees(cmath.phase(heading)) if heading else None,
        centre_hz=tracks[-1].centre_hz,
    )
