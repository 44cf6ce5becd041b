"""Taking the sound out of an estimate, so that it reaches only the outputs that ask for sound."""

from collections.abc import Iterator
from dataclasses import replace

from rtloc.messages import Audio, Estimate, Source
from rtloc.separate.sound import AudibleSource, values_of
from rtloc.service.wire import MAX_MESSAGE_BYTES, Event

MAX_SAMPLES = MAX_MESSAGE_BYTES // 8  # half of the largest message, as float32


def apart(estimate: Estimate, rate_hz: float) -> Iterator[Event]:
    """Each source's sound on the topic `audio`, and then the estimate without it."""
    for source in estimate.sources:
        assert isinstance(source, AudibleSource)
        for start in range(0, len(source.audio), MAX_SAMPLES):
            piece = Audio(
                stream=estimate.stream,
                run=estimate.run,
                id=source.id,
                time_s=source.audio_s + start / rate_hz,
                rate_hz=rate_hz,
                samples=source.audio[start : start + MAX_SAMPLES].astype("<f4").tobytes(),
                kind=source.kind,
                label=source.label,
            )
            yield "audio", piece
    silent = [Source(*values_of(source)) for source in estimate.sources]
    yield "estimate", replace(estimate, sources=silent)
