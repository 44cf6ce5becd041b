"""Whole recordings as they are analysed, for a browser to play, pause and drag through."""

import math
import threading
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, NamedTuple

import msgspec

from rtloc.messages import Status
from rtloc.service.sink import Sink
from rtloc.view.feed import SHOWN
from rtloc.view.lanes import Lanes
from rtloc.view.tape import PART_S, Tape

INSIGHT_EVERY_S = 0.25  # of the recording; more would slow the analysis for nothing


class _Clip(NamedTuple):
    start_s: float
    end_s: float
    number: int


@dataclass
class _Recording:
    name: str
    duration_s: float | None
    tape: Tape
    lanes: Lanes = field(default_factory=Lanes)
    clips: dict[int, list[_Clip]] = field(default_factory=dict)  # by the source's id
    status: Status | None = None
    insight_s: float = -math.inf
    revision: int = 0
    is_done: bool = False


class Review(Sink):
    """A sink that browsers read from other threads. `spool` is an empty file for the messages.

    The topic `clip` is a line of `--audio`'s index, with a whole path as its `file`. Speech is
    private, so clips are offered only if `is_private`: if only this machine can reach the page.
    """

    topics: Collection[str] = (*SHOWN, "opened", "clip")

    def __init__(self, spool: IO[bytes]) -> None:
        self.has_ended = False
        self.is_private = False
        self._spool, self._lock = spool, threading.Lock()
        self._recordings: list[_Recording] = []
        self._clip_paths: list[Path] = []

    def wanted(self) -> Collection[str]:
        last = self._recordings[-1] if self._recordings else None
        is_due = last is None or last.lanes.end_s >= last.insight_s + INSIGHT_EVERY_S
        return SHOWN if is_due else SHOWN.keys() - {"insight"}

    def send(self, topic: str, message: Any) -> None:
        with self._lock:
            if topic == "opened":
                self._begin(message.name, message.duration_s)
                return
            if topic == "clip":
                self._offer(message)
                return
            if not self._recordings:
                self._begin(message.stream, None)
            recording = self._recordings[-1]
            recording.revision += 1
            if topic in ("estimate", "positions"):
                recording.lanes.add(message)
            elif topic == "insight":
                recording.insight_s = message.time_s
            elif topic == "status":
                recording.status = message
                if message.state in ("starting", "ended"):  # these are about the analysis
                    return
            recording.tape.add(topic, message)

    def finish(self) -> None:
        with self._lock:
            self._end_last()
        self.has_ended = True

    def news(self, since: int) -> dict[str, Any]:
        """How far each recording has come. Its overview changes only when `revision` does."""
        with self._lock:
            recordings = [
                {
                    "name": each.name,
                    "revision": each.revision,
                    "is_done": each.is_done,
                    "has_estimates": each.lanes.start_s is not None,
                    "detail": each.status and each.status.detail,
                    "progress": each.status and each.status.progress,
                }
                for each in self._recordings
            ]
        return {"recordings": recordings}

    def overview(self, number: int) -> dict[str, Any]:
        """A recording's extent, and its lanes with their clips."""
        with self._lock:
            recording = self._recordings[number]
            heard, lanes = recording.lanes, []
            for lane in heard.lanes():
                clips = sorted(clip for id in lane.ids for clip in recording.clips.get(id, ()))
                lanes.append(msgspec.to_builtins(lane) | {"clips": [c._asdict() for c in clips]})
            return {
                "revision": recording.revision,
                "is_done": recording.is_done,
                "duration_s": recording.duration_s,
                "start_s": heard.start_s,
                "end_s": heard.end_s,
                "step_s": heard.step_s,
                "part_s": PART_S,
                "lanes": lanes,
                "unplaced": list(heard.unplaced),
            }

    def part(self, number: int, part: int) -> bytes:
        with self._lock:
            return self._recordings[number].tape.part(part)

    def clip_path(self, number: int) -> Path:
        """A browser asks for a clip by its number, and so can name no other file."""
        return self._clip_paths[number]

    def _offer(self, clip: Any) -> None:
        """A recording's last clips may come after the next has opened, but before its estimates."""
        heard = (each for each in reversed(self._recordings) if each.lanes.start_s is not None)
        if self.is_private and (recording := next(heard, None)):
            offer = _Clip(clip.start_s, clip.start_s + clip.duration_s, len(self._clip_paths))
            self._clip_paths.append(Path(clip.file))
            recording.clips.setdefault(clip.id, []).append(offer)
            recording.revision += 1

    def _begin(self, name: str, duration_s: float | None) -> None:
        self._end_last()
        self._recordings.append(_Recording(name, duration_s, Tape(self._spool)))

    def _end_last(self) -> None:
        for recording in self._recordings[-1:]:
            recording.tape.end()
            recording.is_done = True
            recording.revision += 1
