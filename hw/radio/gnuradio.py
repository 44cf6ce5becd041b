"""Vectors of samples from a GNU Radio ZeroMQ sink, PUB or PUSH, with or without tags."""

import time
from collections import deque
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import zmq

from rtloc.errors import InputError
from rtloc.hw.files.pcm import COMPONENTS, Layout
from rtloc.hw.hints import Hints
from rtloc.hw.radio.address import Address
from rtloc.hw.radio.tags import Tags
from rtloc.hw.radio.tuning import Tuning
from rtloc.hw.source import MAX_BACKLOG_S, PATIENCE_S, POLL_S, Block, Outage, SampleSource

MAX_MESSAGE_BYTES = 1 << 26
RECONNECT_S = 2.0


class GnuRadio(SampleSource):
    """A message says nothing of its type, channels or rate, so those come from `hints`."""

    live = True
    sample_rate_hz: float

    def __init__(self, spec: str, hints: Hints) -> None:
        address = Address.parse(spec, "gnuradio://HOST:PORT")
        self._name, self._format = spec, hints.format or "cf32"
        self.iq = self._format.startswith("c") or hints.iq
        self.sample_rate_hz = hints.need_rate_hz(spec)
        self.channel_count = hints.need_channel_count(spec)
        self.carrier_hz = hints.need_carrier_hz(spec) if self.iq else None
        self._layout = Layout(COMPONENTS[self._format], self.channel_count * (1 + self.iq))
        self._tuning = Tuning(self.sample_rate_hz, self.carrier_hz)
        self._warning: str | None = None
        self._inbox = _Inbox(address)
        self._next_item: int | None = None
        self._lost, self._broken = 0, False

    def __iter__(self) -> Iterator[Block | Outage]:
        self._inbox.connect()
        heard_s, started, silent = time.monotonic(), False, False
        while True:
            if (arrival := self._inbox.take()) is None:
                if time.monotonic() - heard_s > PATIENCE_S:
                    silent = True
                    yield Outage(f"nothing is arriving from {self._name}; start its flowgraph")
                continue
            message, arrived_s = arrival
            away_s = arrived_s - heard_s if silent and started else 0.0
            yield from self._blocks(message, time.monotonic() - arrived_s, away_s)
            heard_s, started, silent = time.monotonic(), True, False

    def close(self) -> None:
        self._inbox.close()

    def _blocks(self, message: memoryview, age_s: float, away_s: float) -> Iterator[Block]:
        """The samples of a message, cut wherever a tag marks a retune or an overflow."""
        header, tuning = self._header(message), self._tuning
        samples = self._layout.decode(message[header.size_bytes if header else 0 :])
        samples = samples.view(np.complex64) if self.iq else samples
        self._account(header, len(samples), away_s)
        marks = _marks(header, len(samples)) if header else {}
        for start, end in pairwise(sorted({0, *marks, len(samples)})):
            if header and start in marks:
                said = tuning.follow(marks[start], header.first_item + start)
                self._warning, self._broken = said or self._warning, True
            if age_s > MAX_BACKLOG_S:
                self._lost += end - start
                continue
            block = Block(
                samples[start:end],
                tuning.sample_rate_hz,
                tuning.carrier_hz,
                unix_s=time.time() - age_s - (len(samples) - start) / tuning.sample_rate_hz,
                lost_frames=self._lost,
                restart=self._broken,
                warning=self._warning,
            )
            self._lost, self._broken, self._warning = 0, False, None
            yield block

    def _header(self, message: memoryview) -> Tags | None:
        """Samples may begin like a header, but then no whole vectors would follow it."""
        header = Tags.parse(message)
        if header and (len(message) - header.size_bytes) % self._layout.frame_bytes == 0:
            return header
        if len(message) % self._layout.frame_bytes:
            size = len(message) - (header.size_bytes if header else 0)
            raise InputError(
                f"{self._name} sent {size} bytes, which are not whole vectors of "
                f"{self.channel_count} {self._format} samples; use Streams to Vector and a stream "
                "sink whose vector length is the channel count, or correct --input-channels"
            )
        return None

    def _account(self, header: Tags | None, frames: int, away_s: float) -> None:
        """Count what went missing: exactly by the item index, or else by the clock."""
        skipped = -1
        if header and self._next_item is not None:
            skipped = header.first_item - self._next_item
            self._broken |= skipped < 0
        self._lost += skipped if skipped >= 0 else round(away_s * self._tuning.sample_rate_hz)
        self._next_item = header.first_item + frames if header else None


def _marks(header: Tags, frames: int) -> dict[int, dict[object, object]]:
    """The tags with which a USRP marks a break, by frame."""
    marks: dict[int, dict[object, object]] = {}
    for item, key, value in header.tags:
        if key in (b"rx_freq", b"rx_rate", b"rx_time") and 0 <= item - header.first_item < frames:
            marks.setdefault(item - header.first_item, {})[key] = value
    return marks


class _Inbox:
    """A SUB and a PULL socket on one address: the sink accepts whichever matches it.

    A publisher's messages are read ahead and stamped, so that stale ones can be told. A PUSH sink
    promises to lose nothing, and waits instead.
    """

    def __init__(self, address: Address) -> None:
        self._ipv6 = ":" in address.host
        host = f"[{address.host}]" if self._ipv6 else address.host
        self._endpoint = f"tcp://{host}:{address.port}"
        self._context = zmq.Context()
        self._sockets: list[zmq.Socket[bytes]] = []
        self._waiting: deque[tuple[memoryview, float]] = deque()
        self._waiting_bytes, self._active_s = 0, 0.0

    def connect(self) -> None:
        """Connect afresh. ZeroMQ gives up on a peer of the wrong kind, and misses a dead one."""
        for socket in self._sockets:
            socket.close(linger=0)
        self._sockets = [self._context.socket(kind) for kind in (zmq.SUB, zmq.PULL)]
        self._sockets[0].subscribe(b"")
        for socket in self._sockets:
            socket.maxmsgsize, socket.ipv6 = MAX_MESSAGE_BYTES, self._ipv6
            try:
                socket.connect(self._endpoint)
            except zmq.ZMQError as error:
                raise InputError(f"cannot use {self._endpoint}: {error}; check the host") from None
        self._active_s = time.monotonic()

    def take(self) -> tuple[memoryview, float] | None:
        """The oldest message and when it was first seen, or None if none comes for a while."""
        subscriber = self._sockets[0]
        if not self._waiting:
            for socket in zmq.select(self._sockets, [], [], POLL_S)[0]:
                self._receive(socket)
                if len(self._sockets) > 1 and socket is subscriber:
                    self._sockets.pop().close(linger=0)
                    break
        while self._waiting_bytes < MAX_MESSAGE_BYTES and subscriber.events:
            self._receive(subscriber)
        if self._waiting:
            self._waiting_bytes -= len(self._waiting[0][0]) + 1024
            return self._waiting.popleft()
        if time.monotonic() - self._active_s > RECONNECT_S:
            self.connect()
        return None

    def close(self) -> None:
        self._context.destroy(linger=0)

    def _receive(self, socket: "zmq.Socket[bytes]") -> None:
        message = socket.recv_multipart(copy=False)[-1].buffer  # a filter key may come first
        self._active_s = time.monotonic()
        self._waiting.append((message, self._active_s))
        self._waiting_bytes += len(message) + 1024  # so that empty messages count too
