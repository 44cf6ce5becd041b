"""A KrakenSDR's frames, from either version of Heimdall, and the time between them."""

import socket
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from rtloc.errors import InputError
from rtloc.hw.files.pcm import Layout
from rtloc.hw.source import Block

MAX_CHANNELS = 32
MAX_PAYLOAD_BYTES = 1 << 28  # a default frame is 40 MiB
BLOCK_FRAMES = 1 << 16
CALIBRATING = "is calibrating or tuning"
STALE = "is sending frames that it kept from earlier"

Payload = NDArray[np.uint8]


@dataclass(frozen=True)
class Header:
    """What a frame holds. The payload is I, Q pairs of `component`, channel after channel."""

    trouble: str | None  # why its samples cannot be used, to follow the receiver's name
    channel_count: int
    frames: int
    component: str
    payload_bytes: int
    sample_rate_hz: float
    carrier_hz: float
    end_unix_s: float
    counter: int
    overload: int  # a bit for each channel
    gains: tuple[int, ...]  # in tenths of a dB

    @property
    def duration_s(self) -> float:
        return self.frames / self.sample_rate_hz if self.sample_rate_hz else 0.0


class Timeline:
    """Turns successive frames into blocks, and accounts for the time between the usable ones."""

    def __init__(self) -> None:
        self._last_usable: Header | None = None
        self._counter: int | None = None
        self._lost_s = self._skipped_s = self._away_s = 0.0
        self._broken = False

    def interrupt(self, away_s: float) -> None:
        """The next frame follows a break of at least `away_s`, whatever its counter says."""
        self._away_s, self._broken = away_s, True

    def discard(self, block: Block) -> None:
        """Take back a block that came too late to use. The next frame reports it as lost."""
        self._lost_s += (block.lost_frames + len(block.samples)) / block.sample_rate_hz
        self._skipped_s += block.skipped_frames / block.sample_rate_hz
        self._broken = True

    def blocks(self, header: Header, payload: Payload) -> Iterator[Block]:
        self._count(header)
        if header.trouble:
            self._skipped_s, self._broken = self._skipped_s + header.duration_s, True
            return
        last, rate_hz = self._last_usable, header.sample_rate_hz
        changed = last and (last.carrier_hz, last.gains) != (header.carrier_hz, header.gains)
        samples = Layout(header.component, 2 * header.frames).decode(payload.data).view("c8").T
        plain = Block(samples, rate_hz, header.carrier_hz, warning=_overload(header))
        block = replace(
            plain,
            lost_frames=round(self._lost_s * rate_hz),
            skipped_frames=round(self._skipped_s * rate_hz),
            restart=last is not None and bool(self._broken or changed),
        )
        self._last_usable, self._lost_s, self._skipped_s, self._broken = header, 0.0, 0.0, False
        for start in range(0, header.frames, BLOCK_FRAMES):
            unix_s = header.end_unix_s - (header.frames - start) / rate_hz
            part = samples[start : start + BLOCK_FRAMES]
            yield replace(block, samples=part, unix_s=unix_s if header.end_unix_s else None)
            block = plain

    def _count(self, header: Header) -> None:
        if self._counter is not None and self._last_usable is not None:
            missed = max((header.counter - self._counter) % 2**32 - 1, 0)
            if missed >= 2**31:  # the counter went back: the server has started again
                missed, self._broken = 0, True
            self._lost_s += max(missed * self._last_usable.duration_s, self._away_s)
        self._counter, self._away_s = header.counter, 0.0


def _overload(header: Header) -> str | None:
    channels = [str(m) for m in range(header.channel_count) if header.overload >> m & 1]
    return f"overload on channel {', '.join(channels)}; lower the gain" if channels else None


def check_size(channel_count: int, frames: int, payload_bytes: int, name: object) -> None:
    if payload_bytes > MAX_PAYLOAD_BYTES or (frames and not 1 <= channel_count <= MAX_CHANNELS):
        raise InputError(
            f"{name} claims an absurd frame size, {channel_count} channels of {frames} samples "
            f"(limits: {MAX_CHANNELS} channels, {MAX_PAYLOAD_BYTES >> 20} MiB); "
            "check that it comes from Heimdall, and its cpi_size"
        )


def receive(link: socket.socket, count: int, within: bool = True) -> Payload:
    """The next `count` bytes. Their pages are only committed as they arrive."""
    data, got = np.empty(count, np.uint8), 0
    while got < count:
        if not (more := link.recv_into(data.data[got:])):
            raise OSError("a frame was cut off" if within or got else "the connection was closed")
        got += more
    return data
