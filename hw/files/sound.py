"""Sound files, known by their content whatever their names."""

import re
from collections.abc import Iterator
from dataclasses import replace
from os import fsencode
from pathlib import Path

import numpy as np
import soundfile

from rtloc.errors import InputError
from rtloc.hw.files.bytestream import ByteStream, finish
from rtloc.hw.files.matrix import HDF5_MAGIC, NPY_MAGIC, open_hdf5, open_npy
from rtloc.hw.files.unread import refusal
from rtloc.hw.files.wav import MAGIC, CompressedError, Wav, cut_short
from rtloc.hw.hints import Hints, check_rate
from rtloc.hw.source import BLOCK_SAMPLES, Block, Outage, SampleSource

# libsndfile shortens a truncated file without complaint, except for such a line in its log.
_SHORTFALL = re.compile(r"^ *(?:riff|RIFF|FORM|data|Data Size) *: (\d+) \(should be (\d+)\)", re.M)
_NO_HINTS = Hints()


def open_sound(path: Path, hints: Hints = _NO_HINTS) -> SampleSource:
    stream = ByteStream(path)
    try:
        if stream.size is None or MAGIC.match(finish(stream.peek(12))):
            return Wav(stream)
    except InputError as error:
        if not isinstance(error, CompressedError) or stream.size is None:
            stream.close()
            raise
    stream.close()
    if not stream.size:
        raise InputError(f"{path} is empty; check what wrote it")
    with path.open("rb") as file:
        start = file.read(len(HDF5_MAGIC))
    if start.startswith(NPY_MAGIC):
        return open_npy(path, hints)
    return open_hdf5(path, hints) if start == HDF5_MAGIC else SoundFile(path)


class _Forward(soundfile.SoundFile):
    """soundfile seeks after every read, which fails in a FLAC that was written to a pipe."""

    def seekable(self) -> bool:
        return False


class SoundFile(SampleSource):
    """FLAC, W64, AIFF, CAF and whatever else libsndfile reads."""

    sample_rate_hz: float
    channel_count: int

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            self._file = _Forward(fsencode(path))
        except (soundfile.LibsndfileError, TypeError):  # TypeError: a name that ends in .raw
            raise refusal(path) from None
        self.sample_rate_hz, self.channel_count = float(self._file.samplerate), self._file.channels
        check_rate(self.sample_rate_hz, str(path))
        if _has_surround_order(self._file, path):
            self.close()
            raise InputError(
                f"{path} is Ogg with {self.channel_count} channels, whose order is ambiguous: "
                "ffmpeg, opusenc and oggenc rearrange them as loudspeakers, but sox does not. Use "
                "the original, or convert it to WAV with the program that wrote it, as in "
                "`ffmpeg -i IN.ogg OUT.wav` or `sox IN.ogg OUT.wav`"
            )
        self.total_frames = self._file.frames if self._file.frames < 2**62 else None

    def __iter__(self) -> Iterator[Block]:
        size, frames = min(BLOCK_SAMPLES // self.channel_count, 4096), 0
        try:
            while len(samples := self._file.read(size, "float32", always_2d=True)):
                frames += len(samples)
                yield Block(samples, self.sample_rate_hz)
        except soundfile.LibsndfileError:
            raise InputError(
                f"{self._path} is truncated or damaged after {frames / self.sample_rate_hz:.2f} s. "
                "That much was read; copy or export it again for the rest"
            ) from None
        claims = _SHORTFALL.findall(self._file.extra_info)
        if frames < (self.total_frames or 0) or any(int(a) > int(b) + 8 for a, b in claims):
            raise cut_short(self._path, frames / self.sample_rate_hz)
        if not frames:
            raise InputError(
                f"{self._path} holds no samples, or its recorder never finished its header; "
                "export it again as WAV"
            )

    def close(self) -> None:
        self._file.close()


def _has_surround_order(file: soundfile.SoundFile, path: Path) -> bool:
    """Whether Vorbis's loudspeaker order applies, and differs from WAV's (RFC 7845, 5.1.1)."""
    if file.format != "OGG" or file.channels not in (3, 5, 6, 7, 8):
        return False
    with path.open("rb") as ogg:
        opus_head = ogg.read(512).partition(b"OpusHead")[2]
    return opus_head[10:11] in (b"", b"\1")  # Opus's other mapping families keep the order


class Pairs(SampleSource):
    """A source whose channels are I0, Q0, I1, Q1 and so on."""

    iq = True

    def __init__(self, source: SampleSource, name: str, hints: Hints) -> None:
        self._source, self._name, self.live = source, name, source.live
        self.carrier_hz = hints.need_carrier_hz(name)
        self.sample_rate_hz, self.total_frames = source.sample_rate_hz, source.total_frames
        if source.channel_count is not None:
            self.channel_count = self._half(source.channel_count)

    def __iter__(self) -> Iterator[Block | Outage]:
        for item in self._source:
            if isinstance(item, Block):
                self._half(item.samples.shape[1])
                samples = np.ascontiguousarray(item.samples).view(np.complex64)
                item = replace(item, samples=samples, carrier_hz=self.carrier_hz)
            yield item

    def close(self) -> None:
        self._source.close()

    def _half(self, columns: int) -> int:
        if columns % 2:
            raise InputError(
                f"{self._name} has {columns} channels, which cannot be I, Q pairs; leave out --iq"
            )
        return columns // 2
