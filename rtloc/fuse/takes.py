"""A recording or a log of each array, as one timeline of estimates."""

import heapq
import logging
import math
import os
import pickle
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from rtloc.errors import InputError
from rtloc.fuse.align import FARTHEST_S, activity, lags_s
from rtloc.fuse.feed import is_possible
from rtloc.fuse.logs import ENDINGS, read_log
from rtloc.fuse.site import Site
from rtloc.fuse.station import Station
from rtloc.hw.open import open_recordings
from rtloc.messages import Estimate, Status
from rtloc.service.batch import Replayer
from rtloc.service.options import Options
from rtloc.service.reads import files_read

_log = logging.getLogger(__name__)


class Timed(NamedTuple):
    """An array's message at a time of the site's. None says that the array has ended."""

    time_s: float
    name: str
    message: Estimate | Status | None


def named_files(site: Site, words: Sequence[str]) -> dict[str, str]:
    """Each array's file, in the site's order, from words of the form NAME=FILE."""
    names, files = [station.name for station in site.stations], {}
    for word in words:
        name, equals, file = word.partition("=")
        if not equals or not file or name not in names:
            raise InputError(
                f"cannot tell which array {word!r} is for; write NAME=FILE, where NAME is one of "
                f"{', '.join(names)}"
            )
        if name in files:
            raise InputError(f"{name!r} is given two files; give each array one")
        files[name] = file = os.path.expanduser(file)  # noqa: PTH111  (a shell leaves this ~ alone)
        if not os.path.exists(file):  # noqa: PTH110  (never raises)
            raise InputError(f"{file}, given for {name!r}, does not exist; check the path")
    if missing := [name for name in names if name not in files]:
        raise InputError(
            f"there is no recording for {', '.join(map(repr, missing))}; add {missing[0]}=FILE, "
            "or take that array out of the site"
        )
    sounds = [os.path.realpath(file) for file in files.values() if not is_log(file)]
    if len(set(sounds)) < len(sounds):
        raise InputError("two arrays are given the same recording; give each its own")
    return {name: files[name] for name in names}


def files_behind(site: Site, files: dict[str, str], options: Options) -> list[Path]:
    """Every file that is read for the site and its takes."""
    paths = list(site.files)
    for station in site.stations:
        file = files[station.name]
        paths += (
            [Path(file)] if is_log(file) else files_read([file], None, options.hints(station.array))
        )
    return paths


def is_log(file: str) -> bool:
    return file.lower().endswith(ENDINGS)


@dataclass
class Take:
    """One array's estimates, kept in a file so that memory does not grow with their number.

    They are stamped with their wall-clock times if they are `dated`, else with their stream times,
    and `shift_s` turns those stamps into the site's times.
    """

    name: str
    path: Path
    dated: bool = False
    first_s: float = math.inf
    last_s: float = -math.inf
    zero_s: float = 0.0  # the stamp of its own stream time 0
    shift_s: float = 0.0
    clock_s: float | None = None

    @classmethod
    def of(cls, name: str, file: str, estimates: Iterable[Estimate], path: Path) -> "Take":
        take, run, zero_s = cls(name, path), None, 0.0
        with path.open("wb") as spool:
            for estimate in filter(is_possible, estimates):
                if run is None:
                    take.dated = estimate.unix_s is not None
                if take.dated and estimate.unix_s is not None:
                    zero_s = estimate.unix_s - estimate.time_s
                stamp_s = zero_s + estimate.time_s
                if run is None:
                    take.first_s, take.zero_s = stamp_s, zero_s
                elif stamp_s < take.last_s - 1 and (not take.dated or estimate.run != run):
                    raise InputError(
                        f"{file} goes back in time, so it holds more than one recording; "
                        "give each array a single one"
                    )
                run, take.last_s = estimate.run, max(stamp_s, take.last_s)
                pickle.dump((take.last_s, estimate), spool)
        if run is None:
            raise InputError(f"{file} holds no possible estimates; give it as rtloc wrote it")
        return take

    def __iter__(self) -> Iterator[tuple[float, Estimate]]:
        with self.path.open("rb") as spool:
            while spool.peek(1):
                stamp_s, estimate = pickle.load(spool)
                yield stamp_s + self.shift_s, estimate


class Takes:
    """Every array's take, on one clock. `zero_unix_s` is the wall-clock time of the site's 0."""

    def __init__(self, site: Site, files: dict[str, str], options: Options, folder: Path) -> None:
        self.takes = [
            Take.of(s.name, files[s.name], _estimates(s, files[s.name], options), folder / str(n))
            for n, s in enumerate(site.stations)
        ]
        self.zero_unix_s = self._set_by_clocks()
        if not site.flat:
            self._set_by_sound()

    def __iter__(self) -> Iterator[Timed]:
        def timeline(take: Take) -> Iterator[Timed]:
            for time_s, estimate in take:
                yield Timed(time_s, take.name, estimate)
            yield Timed(take.last_s + take.shift_s + 1e-3, take.name, None)

        return heapq.merge(*map(timeline, self.takes), key=lambda timed: timed.time_s)

    def _set_by_clocks(self) -> float | None:
        """Trust wall clocks that are roughly alike. Other takes are taken to begin together."""

        def meets(one: Take, other: Take) -> bool:
            return max(one.first_s, other.first_s) < min(one.last_s, other.last_s) + FARTHEST_S

        dated = [take for take in self.takes if take.dated]
        usual = max(dated, key=lambda t: sum(meets(t, other) for other in dated), default=None)
        if usual is None:
            return None
        trusted = [take for take in dated if meets(take, usual)]
        zero_unix_s = min(take.zero_s for take in trusted)
        start_s = min(take.first_s for take in trusted) - zero_unix_s
        for take in self.takes:
            take.shift_s = -zero_unix_s if take in trusted else start_s - take.first_s
            take.clock_s = -take.shift_s - zero_unix_s if take.dated else None
        return zero_unix_s

    def _set_by_sound(self) -> None:
        start_s = max(take.first_s + take.shift_s for take in self.takes) - FARTHEST_S
        lags = lags_s([activity(take, start_s) for take in self.takes])
        for take, lag_s in zip(self.takes, lags, strict=True):
            if lag_s:
                take.shift_s -= lag_s
                take.clock_s = (take.clock_s or 0.0) + lag_s
                way = "later" if lag_s > 0 else "earlier"
                _log.info("%s has the same sounds %.2f s %s; moved", take.name, abs(lag_s), way)


def _estimates(station: Station, file: str, options: Options) -> Iterator[Estimate]:
    if is_log(file):
        yield from _own_stream(station.name, Path(file))
        return
    replayer = Replayer(station.array, structs.replace(options, realtime=None, name=None))
    for recording in open_recordings([file], options.hints(station.array)):
        for topic, message in replayer.play(recording):
            if topic == "failed":
                raise InputError(f"the recording of {station.name!r}: {message}")
            if topic == "estimate":
                yield message


def _own_stream(name: str, path: Path) -> Iterator[Estimate]:
    """`listen` may have logged several daemons in one file. Then the array's name chooses."""
    streams = {estimate.stream for estimate in read_log(path, quiet=True)}
    if len(streams) > 1 and name not in streams:
        raise InputError(
            f"{path} holds several streams ({', '.join(sorted(streams)[:8])}), and none is called "
            f"{name!r}; name the array as its daemon's --name does, or give it a log of its own"
        )
    return (each for each in read_log(path) if len(streams) == 1 or each.stream == name)
