"""What the loop knows of its own health, and the `Status` that says it."""

import logging
import time

from rtloc.messages import Channel, State, Status
from rtloc.pipeline.pipeline import Pipeline
from rtloc.settings import Settings

REPEAT_S = 60.0  # a trouble that comes and goes is logged no more often than this

_log = logging.getLogger(__name__)


class Vitals:
    """One stream's state, losses, warnings and load."""

    def __init__(self, stream: str, run: int, settings: Settings) -> None:
        self._stream, self._run, self._settings = stream, run, settings
        self._state: State = "starting"
        self._reason: str | None = None
        self._frames_lost = 0
        self._warnings: dict[str, None] = {}  # since the last status, in order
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

    def lose(self, frames: int) -> None:
        self._frames_lost += frames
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
        hearing = pipeline is not None and self._state in ("running", "fault")
        channels = pipeline.channels if pipeline and hearing else []
        troubles = [self._reason] if self._reason else []
        troubles += [*self._warnings, *_ailments(channels)]
        if self._heard_s:
            self._load = self._busy_s / self._heard_s
        self._busy_s = self._heard_s = 0.0
        self._warnings.clear()
        self._log_new(troubles)
        methods = pipeline or self._settings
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
        )

    def _log_new(self, troubles: list[str]) -> None:
        now_s = time.monotonic()
        self._logged_s = {t: s for t, s in self._logged_s.items() if now_s - s < REPEAT_S}
        for trouble in troubles:
            if trouble not in self._logged_s:
                _log.warning("%s: %s", self._stream, trouble)
            self._logged_s[trouble] = now_s


def _ailments(channels: list[Channel]) -> list[str]:
    if channels and all(channel.health == "silent" for channel in channels):
        return ["the input is silent: every sample is zero, as from a muted device"]
    ill: dict[str, list[str]] = {}
    for element, channel in enumerate(channels):
        if channel.health != "ok":
            ill.setdefault(channel.health, []).append(str(element))
    return [
        f"{health}: element{'s' * (len(elements) > 1)} {', '.join(elements)}"
        for health, elements in ill.items()
    ]
