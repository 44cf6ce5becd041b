"""WAV and RF64, as recorders really leave them.

libsndfile believes the header's length. A recorder that was killed, or that wrote to a pipe, never
set it, so libsndfile reads such a file as empty, or stops at 2 GiB. Here the length only says where
to look for the next chunk: if more samples stand there instead, they are read.
"""

import re
import struct
from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace

import numpy as np

from rtloc.errors import InputError
from rtloc.hw.files.bytestream import ByteStream, Waiting, finish
from rtloc.hw.files.pcm import Layout
from rtloc.hw.hints import check_channels, check_rate
from rtloc.hw.source import BLOCK_SAMPLES, Block, Outage, SampleSource

MAGIC = re.compile(rb"(RIFF|RF64|BW64)....WAVE", re.DOTALL)
_TRAILER = re.compile(rb"[A-Za-z_][A-Za-z0-9 _]{3}...\0|ID3[\2-\4]|TAG[\0 -~]{5}", re.DOTALL)
_EXTENSIBLE = 0xFFFE
_COMPONENTS = {(1, 1): "u1", (1, 2): "i2", (1, 3): "i3", (1, 4): "i4", (3, 4): "f4", (3, 8): "f8"}


class CompressedError(InputError):
    """The samples are not plain integers or floats."""


@dataclass(frozen=True)
class Header:
    layout: Layout
    sample_rate_hz: float
    data_bytes: int
    is_padded: bool  # 24 bits in 32, with nothing to say at which end

    @property
    def finished(self) -> bool:
        """Whether the length is a real one, not a stand-in at or near 0, 2 GiB or 4 GiB."""
        size = self.data_bytes
        return 0 < size < 2**62 and min(abs(size - 2**31), abs(size - 2**32)) > 2**17


class Wav(SampleSource):
    def __init__(self, stream: ByteStream) -> None:
        self._stream, self.live = stream, stream.live
        self._header = None if self.live else finish(self._read_header())

    def __iter__(self) -> Iterator[Block | Outage]:
        stream = self._stream
        first = header = self._header or (yield from self._read_header())
        frames = yield from self._samples(header)
        while MAGIC.match((yield from stream.peek(12))):  # as from `cat take1.wav take2.wav`
            header = yield from self._read_header()
            if (header.layout, header.sample_rate_hz) != (first.layout, first.sample_rate_hz):
                raise InputError(f"{stream.name} joins WAVs of different formats; give each apart")
            frames += yield from self._samples(header)
        if not frames:
            raise InputError(f"{stream.name} holds no samples; check what wrote it")

    def close(self) -> None:
        self._stream.close()

    def _samples(self, header: Header) -> Generator[Block | Outage, None, int]:
        """Blocks up to the next chunk or the end. Returns how many frames they held."""
        stream, layout = self._stream, header.layout
        left, frames, rest, is_undecided = header.data_bytes, 0, b"", header.is_padded
        while left or not (yield from self._at_end(header)):
            most = 2 * BLOCK_SAMPLES
            if not (data := (yield from stream.some(min(left, most) if left > 0 else most))):
                break
            left, data = left - len(data), rest + data
            if is_undecided and (silent := len(data) - len(data.lstrip(b"\0"))) < len(data):
                ahead = yield from stream.peek(min(left, 4096) if left >= 0 else 4096)
                spare_bits = _spare_bits(data[silent // 4 * 4 :] + ahead)
                layout, is_undecided = replace(layout, spare_bits=spare_bits), False
            samples = layout.decode(data)
            frames, rest = frames + len(samples), data[len(samples) * layout.frame_bytes :]
            if len(samples):
                yield Block(samples, header.sample_rate_hz)
        if left > 0 and header.finished:
            raise cut_short(stream.name, frames / header.sample_rate_hz)
        return frames

    def _at_end(self, header: Header) -> Waiting[bool]:
        """Whether the samples really end here, where the header says that they do."""
        pad = header.data_bytes % 2
        ahead = yield from self._stream.peek(12 + pad)
        if pad and (len(ahead) == 1 or ahead.startswith(b"\0")):
            ahead = ahead[1:]
        if not ahead or MAGIC.match(ahead):
            return True
        return bool(_TRAILER.match(ahead)) and (header.finished or ahead.startswith(b"LIST"))

    def _read_header(self) -> Waiting[Header]:
        stream = self._stream
        chunks: dict[bytes, bytes] = {}
        if not MAGIC.match(magic := (yield from stream.take(12))):
            problem = "is not a WAV; for raw samples give --format" if magic else "is empty"
            raise InputError(f"{stream.name} {problem}, and check what writes it")
        while len(label := (yield from stream.take(8))) == 8 and label[:4].isascii():
            kind, size = struct.unpack("<4sI", label)
            if kind == b"data" and len(chunks.get(b"fmt ", b"")) >= 16:
                if size == 0xFFFFFFFF and b"ds64" in chunks:
                    size = int.from_bytes(chunks[b"ds64"][8:16], "little")
                return self._describe(chunks[b"fmt "], size)
            if not kind[0]:
                break
            body = yield from stream.take(min(size, 64))
            if kind in (b"fmt ", b"ds64"):
                chunks[kind] = body
            yield from stream.skip(size + size % 2 - len(body))
        raise InputError(
            f"{stream.name} has a WAV header that is cut off or damaged; export it again"
        )

    def _describe(self, fmt: bytes, data_bytes: int) -> Header:
        stream = self._stream
        tag, channels, rate_hz, _, frame_bytes, bits = struct.unpack_from("<HHIIHH", fmt)
        is_padded = (tag, bits, frame_bytes) == (1, 24, 4 * channels)
        if tag == _EXTENSIBLE:
            tag = int.from_bytes(fmt[24:26], "little")
        check_channels(channels, stream.name)
        check_rate(rate_hz, stream.name)
        if (component := _COMPONENTS.get((tag, frame_bytes / channels))) is None:
            raise CompressedError(f"{stream.name} is a compressed WAV; convert it to PCM")
        header = Header(Layout(component, channels), float(rate_hz), data_bytes, is_padded)
        self.sample_rate_hz, self.channel_count = header.sample_rate_hz, channels
        if stream.size is not None:
            held = stream.size - stream.position
            exact = header.finished and 0 <= held - data_bytes < data_bytes / 8
            self.total_frames = (data_bytes if exact else held) // frame_bytes
        return header


def _spare_bits(data: bytes) -> int:
    """8 if 24-bit samples are at the low end of 32, as arecord's are; 0 if at the high end.

    At the high end the lowest byte is always zero. So it is for 16 bits at the low end, but then
    either reading gives the same wave, unless negative values have a zero highest byte.
    """
    low, _, third, high = np.frombuffer(data, np.uint8, len(data) // 4 * 4).reshape(-1, 4).T
    return 8 if low.any() or (not high.any() and (third > 127).any()) else 0


def cut_short(name: object, read_s: float) -> InputError:
    return InputError(
        f"{name} is truncated: it ends after {read_s:.2f} s, sooner than its header says. "
        "That much was read; copy or export it again for the rest"
    )
