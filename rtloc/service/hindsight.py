"""Labels as they turn out. A place is named only once a source has stood there for a while."""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from rtloc.angles import wrap_deg
from rtloc.messages import Estimate, Source

PATIENCE_S = 4.0  # longer than it takes to name a place
SAME_DEG = 10.0  # a place's usual half width


class Heard(NamedTuple):
    """An active source at one update, and the label that it had or was about to get."""

    time_s: float
    source: Source
    label: str | None


class Hindsight:
    """Holds back one stream's unlabelled sources. Each id's updates stay in order."""

    def __init__(self) -> None:
        self._waiting: dict[int, deque[Heard]] = {}

    def add(self, estimate: Estimate) -> Iterator[Heard]:
        for id in sorted(self._waiting.keys() - {source.id for source in estimate.sources}):
            yield from self._waiting.pop(id)
        for source in filter(lambda source: source.active, estimate.sources):
            waiting = self._waiting.setdefault(source.id, deque())
            waiting.append(Heard(estimate.time_s, source, source.label))
            while waiting and (source.label or estimate.time_s - waiting[0].time_s > PATIENCE_S):
                heard = waiting.popleft()
                is_there = abs(wrap_deg(heard.source.theta_deg - source.theta_deg)) <= SAME_DEG
                yield heard._replace(label=source.label) if is_there else heard

    def rest(self) -> Iterator[Heard]:
        """What is still held when the stream ends."""
        for id in sorted(self._waiting):
            yield from self._waiting.pop(id)
