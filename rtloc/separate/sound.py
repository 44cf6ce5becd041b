"""What separation is told about each track, and what it gives back."""

from dataclasses import dataclass, fields
from operator import attrgetter
from typing import NamedTuple

from rtloc.jit import Reals
from rtloc.messages import Source

values_of = attrgetter(*(field.name for field in fields(Source)))  # a source's, without its sound


class Target(NamedTuple):
    """A track, as separation needs it.

    `place` is as in `array.wavefront`. A track that is not `wanted`, such as one in an ignored
    zone, is kept out of the others' sound and has none of its own. One that is `ending` will be
    gone at the next update unless it is heard again, so its sound fades out.
    """

    id: int
    place: Reals
    onset_s: float = 0.0
    wanted: bool = True
    ending: bool = False


class Sound(NamedTuple):
    """Mono float32 `samples` at the input's rate. The first is at the stream time `start_s`."""

    start_s: float
    samples: Reals


@dataclass(slots=True, kw_only=True, eq=False)
class AudibleSource(Source):
    """A source with `audio`: its own sound from `audio_s` on, following what it was last given."""

    audio: Reals
    audio_s: float

    @classmethod
    def of(cls, source: Source, sound: Sound) -> "AudibleSource":
        return cls(*values_of(source), audio=sound.samples, audio_s=sound.start_s)
