"""What the loop knows of its own health, and the `Status` that says it."""

import logging
import time
from operator import itemgetter

from rtloc.array.array import Array
from rtloc.messages import Channel, Health, State, Status
from rtloc.pipeline.pipeline import Pipeline
from rtloc.settings import Settings

REPEAT_S = 60.0  # a trouble that comes and goes is logged no more often than this
_AILMENTS: dict[Health, str] = {
    "dead": "dead",
    "invalid": "giving values that are not numbers",
    "clipped": "clipping; lower the gain",
    "duplicate": "carrying the same signal; check the wiring",
    "reversed": "wired in reverse, which is corrected",
    "silent": "silent",
}

_log = logging.getLogger(__name__)


class Vitals:
    """One stream's state, losses, warnings and load."""

    def __init__(self, stream: str, run: int, settings: Settings, array: Array) -> None:
        self._numbers = array.channels or range(len(array))
        self._stream, self._run, self._settings = stream, run, settings
        self.is_radio = False
        self.step: tuple[str, float | None] = "loading", None  # of a start, and the share done
        self._state: State = "starting"
        self._reason: str | None = None
        self._frames_lost = 0
        self._warnings: dict[str, None] = {}  # since the last status, in order
        self._notice: str | None = None  # the latest since the last status
        self._busy_s = self._heard_s = 0.0
        self._load: float | None = None
        self._reported: tuple[State, int] | None = None
        self._logged_s: dict[str, float] = {}

    def enter(self, state: State, reason: str | None = None) -> None:
        if state == "running" and self._state == "no_input":
            _log.info("%s: samples are arriving", self._stream)
            self._logged_s.clear()
        self._state, self._reason = state, reason

    def warn(self, warning: str) -> None:
        self._warnings[warning] = None

    def note(self, notice: str | None) -> None:
        self._notice = notice or self._notice

    def lose(self, frames: int, to_the_start: bool = False) -> None:
        self._frames_lost += frames
        if not to_the_start:
            self.warn("samples were lost: the input broke off, or this machine is overloaded")

    def spend(self, busy_s: float, heard_s: float) -> None:
        """Note that `heard_s` of input took `busy_s` to process."""
        self._busy_s += busy_s
        self._heard_s += heard_s

    def due(self, clock_s: float) -> bool:
        """Whether to send a status now: at each new second, and at once if the state changed."""
        before, self._reported = self._reported, (self._state, int(clock_s))
        return before != self._reported

    def status(self, pipeline: Pipeline | None) -> Status:
        """The status, with the load and the warnings since the last. Troubles are also logged."""
        hearing = pipeline is not None and self._state in ("running", "fault", "ended")
        channels = pipeline.channels if pipeline and hearing else []
        troubles = [self._reason] if self._reason else []
        troubles += [*self._warnings, *filter(None, [self._notice])]
        if pipeline and hearing and self._state != "ended":
            troubles += self._ailments(channels)
        if self._heard_s:
            self._load = self._busy_s / self._heard_s
        self._busy_s = self._heard_s = 0.0
        self._warnings.clear()
        self._notice = None
        self._log_new(troubles)
        methods, progress = pipeline or self._settings, None
        if self._state == "starting" and pipeline is None:
            step, progress = self.step
            troubles.insert(0, step)
        return Status(
            stream=self._stream,
            run=self._run,
            state=self._state,
            detail="; ".join(troubles) or None,
            load=self._load if hearing else None,
            frames_lost=self._frames_lost,
            counter=methods.counter,
            locator=methods.locator,
            channels=channels,
            progress=progress,
        )

    def _log_new(self, troubles: list[str]) -> None:
        now_s = time.monotonic()
        self._logged_s = {t: s for t, s in self._logged_s.items() if now_s - s < REPEAT_S}
        for trouble in troubles:
            if trouble not in self._logged_s:
                _log.warning("%s: %s", self._stream, trouble)
            self._logged_s[trouble] = now_s

    def _ailments(self, channels: list[Channel]) -> list[str]:
        """What is wrong with which channels, by their numbers in the input, and what follows."""
        if all(channel.health == "silent" for channel in channels):
            return ["the input is silent: every sample is zero, as from a muted device"]
        ill: dict[Health, list[int]] = {}
        for number, channel in sorted(zip(self._numbers, channels, strict=True), key=itemgetter(0)):
            if channel.health != "ok":
                ill.setdefault(channel.health, []).append(number)
        said = [f"{_subject(numbers)} {_AILMENTS[health]}" for health, numbers in ill.items()]
        if self._state == "running" and (lost := len(ill.get("dead", []) + ill.get("invalid", []))):
            elements = "antennas" if self.is_radio else "microphones"
            said[-1] += f"; carrying on with {len(channels) - lost} of {len(channels)} {elements}"
        return said


def _subject(numbers: list[int]) -> str:
    *others, last = numbers
    if not others:
        return f"channel {last} is"
    return f"channels {', '.join(map(str, others))} and {last} are"
