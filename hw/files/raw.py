"""Interleaved samples with no header, from a file or a pipe."""

from collections.abc import Iterator

import numpy as np

from rtloc.errors import InputError
from rtloc.hw.files.bytestream import ByteStream
from rtloc.hw.files.pcm import COMPONENTS, Layout
from rtloc.hw.hints import Hints
from rtloc.hw.source import BLOCK_SAMPLES, Block, Outage, SampleSource


class RawSamples(SampleSource):
    sample_rate_hz: float

    def __init__(self, stream: ByteStream, format: str, hints: Hints) -> None:
        self._stream, self._format, self.live = stream, format, stream.live
        self.iq = format.startswith("c") or hints.iq
        self.sample_rate_hz = hints.need_rate_hz(stream.name)
        self.channel_count = hints.need_channel_count(stream.name)
        self.carrier_hz = hints.need_carrier_hz(stream.name) if self.iq else None
        self._layout = Layout(COMPONENTS[format], self.channel_count * (2 if self.iq else 1))
        if stream.size is not None:
            self.total_frames = stream.size // self._layout.frame_bytes

    def __iter__(self) -> Iterator[Block | Outage]:
        stream, layout, rest = self._stream, self._layout, b""
        magic = yield from stream.peek(12)
        if magic[:4] in (b"RIFF", b"RF64") and magic[8:] == b"WAVE":
            raise InputError(f"{stream.name} is a WAV, not raw samples; leave out --format")
        while data := (yield from stream.some(2 * BLOCK_SAMPLES)):
            data = rest + data
            samples = layout.decode(data)
            rest = data[len(samples) * layout.frame_bytes :]
            if len(samples):
                samples = samples.view(np.complex64) if self.iq else samples
                yield Block(samples, self.sample_rate_hz, self.carrier_hz)
        if rest:
            raise InputError(
                f"{stream.name} is cut off {len(rest)} bytes into a frame of {self.channel_count} "
                f"{self._format} channels; check --format and --input-channels"
            )
        if not stream.position:
            raise InputError(f"{stream.name} holds no samples; check what wrote it")

    def close(self) -> None:
        self._stream.close()
