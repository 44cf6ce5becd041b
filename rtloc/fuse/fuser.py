"""The stages of fusion in order: arrays' messages in, and the site's out."""

import math
import time
from collections.abc import Callable, Collection, Iterator

from rtloc.fuse import onsets, triangulate
from rtloc.fuse.describe import Describer
from rtloc.fuse.feed import Feed
from rtloc.fuse.messages import Positions, SiteView
from rtloc.fuse.site import Site
from rtloc.fuse.tracker import Tracker
from rtloc.messages import State, Status
from rtloc.service.wire import Event

UPDATE_S = 0.08
STATUS_S = 1.0
UNDECIDED_S = 2.0  # after this, the user is told why a source has no position


def warm_up() -> None:
    """Compile every kernel of fusion."""
    triangulate.warm_up()
    onsets.warm_up()


class Fuser:
    """Give each array's messages to its `feeds` entry, and call `update` every `UPDATE_S`.

    `wanted` says which topics have a subscriber; `site` is made only then.
    """

    def __init__(
        self, site: Site, name: str, run: int = 0, wanted: Callable[[], Collection[str]] = tuple
    ) -> None:
        warm_up()
        self.feeds = {station.name: Feed(station, site.globe) for station in site.stations}
        self._name, self._run, self._wanted = name, run, wanted
        self._tracker, self._describer = Tracker(site), Describer(site)
        self._seq = 0
        self._status_s: float | None = None
        self._said: tuple[State, list[str]] | None = None
        self._busy_s, self._decided_s = 0.0, math.inf

    def update(self, time_s: float, unix_s: float | None) -> Iterator[Event]:
        """The messages for `time_s`. There are no positions while no array is running."""
        began_s = time.perf_counter()
        reports = [report for feed in self.feeds.values() if (report := feed.report(time_s))]
        tracks = self._tracker.update(time_s, reports)
        sources = self._describer.positions(time_s, tracks)
        self._busy_s += time.perf_counter() - began_s
        yield from self.status(time_s)
        if "site" in self._wanted():
            views = self._describer.arrays(time_s, self.feeds.values(), reports, tracks)
            yield "site", SiteView(stream=self._name, run=self._run, time_s=time_s, arrays=views)
        if reports:
            message = Positions(
                stream=self._name,
                run=self._run,
                seq=self._seq,
                time_s=time_s,
                unix_s=unix_s,
                count=len(sources),
                sources=sources,
            )
            yield "positions", message
            self._seq += 1

    def status(self, time_s: float) -> Iterator[Event]:
        """A status once a second, and at once when it changes."""
        states = {feed.state(time_s) for feed in self.feeds.values()}
        state: State = "no_input"
        troubles = [each for feed in self.feeds.values() for each in feed.troubles(time_s)]
        if states == {"ended"}:
            state, troubles = "ended", [each for each in troubles if not each.endswith("has ended")]
        elif "running" in states:
            state, troubles = "running", troubles + self._doubts(time_s)
        elif "starting" in states:
            state = "starting"
        since_s = time_s - self._status_s if self._status_s is not None else 0.0
        if (state, troubles) == self._said and since_s < STATUS_S - UPDATE_S / 2:
            return
        status = Status(
            stream=self._name,
            run=self._run,
            state=state,
            detail="; ".join(troubles) or None,
            load=self._busy_s / since_s if since_s > 0 else None,
            frames_lost=0,
            counter="fuse",
            locator="fuse",
            channels=[],
        )
        self._said, self._status_s, self._busy_s = (state, troubles), time_s, 0.0
        yield "status", status

    def _doubts(self, time_s: float) -> list[str]:
        """Name the lines whose front and back both fit what is heard."""
        names = {
            each.station.name
            for track in self._tracker.undecided
            for each in track.members
            if each.station.two_sided and each.station.array.geometry.dims == 1
        }
        self._decided_s = min(self._decided_s, time_s) if names else math.inf
        if time_s - self._decided_s < UNDECIDED_S:
            return []
        return [
            f"a source heard by {', '.join(sorted(names))} fits more than one place: give "
            "`facing` in each line's array file, or add an array"
        ]
