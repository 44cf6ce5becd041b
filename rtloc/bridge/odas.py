"""ODAS's three streams, for the programs that read them: tracks, candidates and separated sound."""

import logging
from collections.abc import Iterable
from contextlib import ExitStack

from rtloc.bridge.caller import Caller
from rtloc.bridge.feed import Update, towards
from rtloc.bridge.mixer import Mixer
from rtloc.bridge.odas_config import Outputs
from rtloc.messages import Audio, Source

SOUNDLESS_UPDATES = 100  # with a source but no sound, after which the daemon is not sending any

_log = logging.getLogger(__name__)


def feed(messages: Iterable[Update | Audio | None], outputs: Outputs) -> None:
    """Pass `messages` on to whichever consumers are listening."""
    with ExitStack() as held:
        tracks, candidates = (
            held.enter_context(Caller(address)) if address else None
            for address in (outputs.tracks, outputs.candidates)
        )
        sounds = [(Mixer(each), held.enter_context(Caller(each.address))) for each in outputs.audio]
        slots: list[int | None] = [None] * outputs.slots
        pieces: list[Audio] = []
        count = soundless = 0
        for message in messages:
            if isinstance(message, Audio):
                pieces.append(message)
                continue
            sources = {each.id: each for each in message.estimate.sources} if message else {}
            before, slots, count = slots, assign(slots, sources), count + 1
            heading_deg = message.heading_deg if message else 0.0
            if tracks:
                held_by = (None if id is None else sources[id] for id in slots)
                tracks.send(_frame(count, (_track(each, heading_deg) for each in held_by)))
            if candidates:
                heard = message.active if message else []
                candidates.send(_frame(count, _candidates(heard, heading_deg, outputs.pots)))

            # A source's last sound may come with the estimate that has dropped it.
            channels = {id: n for ids in (before, slots) for n, id in enumerate(ids)}
            for mixer, caller in sounds:
                for piece in pieces:
                    if piece.id in channels:
                        mixer.add(piece, channels[piece.id], outputs.slots)
                caller.send(*(mixer.until(message.estimate.time_s) if message else mixer.rest()))
            soundless = 0 if pieces else soundless + bool(sounds and message and message.active)
            if soundless == SOUNDLESS_UPDATES:
                _log.warning("the daemon sends no sound; start it with --publish-audio")
            pieces = []


def assign(slots: list[int | None], sources: dict[int, Source]) -> list[int | None]:
    """The id in each slot. A source keeps its slot, unless it is silent and another needs one."""
    slots = [id if id in sources else None for id in slots]
    for source in sources.values():
        if source.active and source.id not in slots:
            free = [n for n, id in enumerate(slots) if id is None]
            silent = [n for n, id in enumerate(slots) if id is not None and not sources[id].active]
            if free or silent:
                slots[(free or silent)[0]] = source.id
    return slots


def _frame(count: int, entries: Iterable[str]) -> bytes:
    """odas_web finds a message's end by this very layout."""
    lines = ",\n".join(f"        {{ {entry} }}" for entry in entries)
    return f'{{\n    "timeStamp": {count},\n    "src": [\n{lines}\n    ]\n}}\n'.encode()


def _vector(source: Source | None, heading_deg: float) -> str:
    x, y, z = towards(source, heading_deg) if source else (0, 0, 0)
    return f'"x": {x:z.3f}, "y": {y:z.3f}, "z": {z:z.3f}'


def _track(source: Source | None, heading_deg: float) -> str:
    id, tag, activity = (source.id, "dynamic", source.active) if source else (0, "", 0)
    return f'"id": {id}, "tag": "{tag}", {_vector(source, heading_deg)}, "activity": {activity:.3f}'


def _candidates(heard: list[Source], heading_deg: float, count: int) -> Iterable[str]:
    """E is each source's amplitude beside that of the strongest, which comes first."""
    for source in heard[:count]:
        energy = 10 ** (min((source.level_db or 0) - (heard[0].level_db or 0), 0) / 20)
        yield f'{_vector(source, heading_deg)}, "E": {energy:.3f}'
    yield from [f'{_vector(None, 0)}, "E": 0.000'] * (count - len(heard))
