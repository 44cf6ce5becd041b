"""Who was heard when, as RTTM or CSV. Turns of different sources may overlap."""

import cmath
import math
import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import Any

from rtloc.errors import InputError
from rtloc.hw.files.staging import replacing
from rtloc.messages import Estimate, Kind
from rtloc.service.hindsight import Heard, Hindsight
from rtloc.service.records import Csv
from rtloc.service.sink import Sink

NOTICE_S = 0.1  # a source is active from this long after it resumes: the syllable that proves it,
LINGER_S = 0.45  # and until this long after it stops: its next look, and 0.25 s with nothing fresh
PAUSE_S = 1.0  # a shorter silence does not end a turn. Talkers breathe for up to that long


@dataclass(slots=True)
class Turn:
    """One row of the CSV. `id` is the first that the source had in this turn."""

    stream: str
    run: int
    id: int
    label: str | None
    kind: Kind | None
    start_s: float
    end_s: float
    theta_deg: float


@dataclass(slots=True)
class _Run:
    """A stretch of updates in which one id was active under one label."""

    id: int
    label: str | None
    start_s: float
    last_s: float
    heading: complex = 0j
    kinds: Counter[Kind] = field(default_factory=Counter)

    @property
    def kind(self) -> Kind | None:
        return max(self.kinds, key=self.kinds.__getitem__, default=None)


class TurnFinder:
    """The turns of one stream."""

    def __init__(self, updates_per_s: float) -> None:
        self._step_s = 1 / updates_per_s
        self._hindsight = Hindsight()
        self._runs: list[_Run] = []
        self._latest: dict[int, _Run] = {}
        self._last: Estimate | None = None

    def add(self, estimate: Estimate) -> None:
        self._last = estimate
        for heard in self._hindsight.add(estimate):
            self._extend(heard)

    def turns(self) -> list[Turn]:
        """Every turn, by its start, once the stream has ended."""
        for heard in self._hindsight.rest():
            self._extend(heard)
        if (last := self._last) is None:
            return []
        turns = []
        for run in self._joined():
            linger_s = LINGER_S if run.last_s < last.time_s else 0.0
            end_s = max(run.last_s - linger_s, run.start_s + self._step_s)
            span_s = round(run.start_s, 3), round(end_s, 3)
            theta_deg = round(math.degrees(cmath.phase(run.heading)), 1)
            turns.append(
                Turn(last.stream, last.run, run.id, run.label, run.kind, *span_s, theta_deg)
            )
        return turns

    def _extend(self, heard: Heard) -> None:
        time_s, source, label = heard
        run = self._latest.get(source.id)
        if run is None or run.label != label or time_s - run.last_s > 1.5 * self._step_s:
            start_s = max(time_s - self._step_s / 2 - NOTICE_S, 0.0)
            if run is None and source.onset_s is not None:
                start_s = source.onset_s
            run = self._latest[source.id] = _Run(source.id, label, start_s, time_s)
            self._runs.append(run)
        run.last_s = time_s
        run.heading += cmath.rect(1, math.radians(source.theta_deg))
        if source.kind:
            run.kinds[source.kind] += 1

    def _joined(self) -> list[_Run]:
        """The runs, with those of one label or one unlabelled id joined across short pauses."""
        joined: list[_Run] = []
        latest: dict[Hashable, _Run] = {}
        for run in sorted(self._runs, key=lambda run: (run.start_s, run.id)):
            # A zone may hold a talker and a fan, and every knock in it is an event of its own.
            who = run.id if run.kind == "impulse" else (run.label or run.id, run.kind == "steady")
            before = latest.get(who)
            if before and run.start_s - (before.last_s - LINGER_S) < PAUSE_S + self._step_s:
                before.last_s = max(before.last_s, run.last_s)
                before.heading += run.heading
                before.kinds += run.kinds
            else:
                joined.append(run)
                latest[who] = run
        return joined


class Turns(Sink):
    """Writes the turns of every stream to `path`, when the input has ended."""

    topics = ("opened", "estimate")

    def __init__(self, path: Path) -> None:
        if path.suffix.lower() not in (".rttm", ".csv"):
            raise InputError(f"cannot tell what to write in {path}; end its name in .rttm or .csv")
        self._path = path
        self._finders: list[TurnFinder] = []

    def send(self, topic: str, message: Any) -> None:
        if topic == "opened":
            self._finders.append(TurnFinder(message.updates_per_s))
        else:
            self._finders[-1].add(message)

    def finish(self) -> None:
        streams = [finder.turns() for finder in self._finders]
        if self._path.suffix.lower() == ".csv":
            csv = Csv(Turn)
            lines = [csv.header, *(csv.lines(turn) for turns in streams for turn in turns)]
        else:
            lines = [line.encode() for line in rttm_lines(streams)]
        with replacing(self._path) as draft:
            draft.write_bytes(b"".join(lines))


def rttm_lines(streams: Iterable[list[Turn]]) -> Iterator[str]:
    """A SPEAKER line for each turn that may be speech, in NIST's Rich Transcription format."""
    files = _Words()
    for number, turns in enumerate(streams):
        speakers = _Words()
        for turn in turns:
            if turn.kind in ("varying", None):
                file = files.word(number, PurePath(turn.stream).stem or "stream")
                speaker = speakers.word(turn.label or turn.id, turn.label or f"id-{turn.id}")
                span = f"{turn.start_s:.3f} {turn.end_s - turn.start_s:.3f}"
                yield f"SPEAKER {file} 1 {span} <NA> <NA> {speaker} <NA> <NA>\n"


class _Words:
    """A different word for each key. RTTM's fields end at any space, and it has no quoting."""

    def __init__(self) -> None:
        self._words: dict[Hashable, str] = {}
        self._taken: Counter[str] = Counter()

    def word(self, key: Hashable, text: str) -> str:
        if key not in self._words:
            word = plain = re.sub(r'[\s"]', "_", text)
            while self._taken[word]:
                self._taken[plain] += 1
                word = f"{plain}~{self._taken[plain]}"
            self._words[key], self._taken[word] = word, 1
        return self._words[key]
