"""The receiving end. It imports neither NumPy nor numba, so it starts at once."""

import logging
import math
import time
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, Self

import msgspec
import zmq
from zmq.utils.monitor import recv_monitor_message

from rtloc.errors import InputError
from rtloc.messages import TOPICS, VERSION, Estimate
from rtloc.service.keys import present_keys
from rtloc.service.wire import (
    DEFAULT_ADDRESS,
    MAX_MESSAGE_BYTES,
    SOCKET_BUFFER_BYTES,
    endpoint,
    is_ipv6,
)

BACKLOG, PATIENT_BACKLOG = 20, 10_000  # messages, besides those that the publisher keeps
_REDIAL_S = 0.5
_REFUSALS = (
    zmq.EVENT_HANDSHAKE_FAILED_AUTH
    | zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL
    | zmq.EVENT_HANDSHAKE_FAILED_NO_DETAIL
)

_log = logging.getLogger(__name__)


class Received(NamedTuple):
    address: str  # as it was given
    topic: str
    message: Any


class Subscriber:
    """Yields the typed messages of any number of publishers, across their restarts.

    `topics` are a daemon's by name, or a map from any topics to their types. Whatever is not such a
    message is skipped. `keys` is a folder of them. A reader that falls some seconds behind a live
    publisher misses messages; if `patient`, as a logger should be, it may fall minutes behind.
    """

    def __init__(
        self,
        addresses: Iterable[str],
        topics: Iterable[str] | Mapping[str, Any] = ("estimate",),
        keys: str | PathLike[str] | None = None,
        patient: bool = False,
    ) -> None:
        types = topics if isinstance(topics, Mapping) else {t: TOPICS[t] for t in topics}
        self._types = {topic.encode(): kind for topic, kind in types.items()}
        self._context, self._poller = zmq.Context(), zmq.Poller()
        self._lines: dict[zmq.Socket[bytes], _Line] = {}  # by their sockets and their monitors
        self._ready: deque[_Line] = deque()
        try:
            for address in addresses:
                line = _Line(self._open(keys, patient), address)
                for socket in (line.socket, line.monitor):
                    self._lines[socket] = line
                    self._poller.register(socket, zmq.POLLIN)
        except InputError:
            self.close()
            raise

    def receive_from(self, timeout_s: float | None = None) -> Received | None:
        """The next message, or None if there is none within `timeout_s`."""
        deadline_s = time.monotonic() + (math.inf if timeout_s is None else timeout_s)
        while True:
            left_s = max(deadline_s - time.monotonic(), 0)
            if not self._ready:
                self._poll(min(left_s, _REDIAL_S))
            while self._ready:  # each in turn, so that a busy publisher starves no other
                line = self._ready.popleft()
                if decoded := self._decode(line.socket.recv_multipart()):
                    return Received(line.address, *decoded)
            if not left_s:
                return None

    def __iter__(self) -> Iterator[Received]:
        return iter(self.receive_from, None)

    def close(self) -> None:
        self._context.destroy(linger=0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _open(self, keys: str | PathLike[str] | None, patient: bool) -> zmq.Socket[bytes]:
        socket = self._context.socket(zmq.SUB)
        socket.maxmsgsize = MAX_MESSAGE_BYTES
        # Keepalive finds a daemon whose machine lost power, and so never said goodbye.
        socket.tcp_keepalive = 1
        socket.tcp_keepalive_idle = socket.tcp_keepalive_intvl = 2
        socket.rcvhwm = PATIENT_BACKLOG if patient else BACKLOG * len(self._types)
        if not patient and self._types.keys().isdisjoint([b"audio", b"insight"]):
            socket.rcvbuf = SOCKET_BUFFER_BYTES
        if keys is not None:
            present_keys(socket, Path(keys))
        for topic in self._types:
            socket.subscribe(topic)
        return socket

    def _poll(self, timeout_s: float) -> None:
        for line in self._lines.values():
            line.redial()
        for socket, _ in self._poller.poll(math.ceil(1000 * timeout_s)):
            line = self._lines[socket]
            if socket is line.socket:
                self._ready.append(line)
            else:
                line.note_event()

    def _decode(self, frames: list[bytes]) -> tuple[str, Any] | None:
        try:
            topic, body = frames
            message = msgspec.msgpack.decode(body, type=self._types[topic])
        except (ValueError, KeyError, RecursionError, msgspec.DecodeError):
            return None
        return (topic.decode(), message) if getattr(message, "v", VERSION) == VERSION else None


class _Line:
    """The connection to one publisher."""

    def __init__(self, socket: zmq.Socket[bytes], address: str) -> None:
        self.socket, self.address, self._endpoint = socket, address, endpoint(address)
        self._redial_s, self._is_refused = math.inf, False
        socket.ipv6 = is_ipv6(self._endpoint)
        self.monitor = socket.get_monitor_socket(
            zmq.EVENT_DISCONNECTED | zmq.EVENT_CONNECT_RETRIED | _REFUSALS
        )
        try:
            socket.connect(self._endpoint)
        except zmq.ZMQError as error:
            raise InputError(
                f"cannot subscribe to {address}: {zmq.strerror(error.errno or 0)}; "
                f"give an address such as {DEFAULT_ADDRESS}"
            ) from None

    def note_event(self) -> None:
        event = recv_monitor_message(self.monitor)["event"]
        if event & _REFUSALS:
            if not self._is_refused:
                _log.warning("%s refused us; both ends need the same --keys, or none", self.address)
            self._is_refused = True
        else:
            is_lost = event == zmq.EVENT_DISCONNECTED
            self._redial_s = time.monotonic() + _REDIAL_S / 5 if is_lost else math.inf

    def redial(self) -> None:
        """ZeroMQ retries a lost peer at once, but never one that refused it or sent too much."""
        if time.monotonic() > self._redial_s and not (self.monitor.poll(0) or self.socket.poll(0)):
            self._redial_s = math.inf
            self.socket.disconnect(self._endpoint)
            self.socket.connect(self._endpoint)


def subscribe(
    address: str = DEFAULT_ADDRESS,
    latest: bool = False,
    timeout_s: float | None = None,
    keys: str | PathLike[str] | None = None,
) -> Iterator[Estimate]:
    """The estimates of the daemon at `address`, for as long as they are asked for.

    `latest` skips any backlog. `TimeoutError` is raised when no estimate comes for `timeout_s`.
    `keys` is the folder that the daemon was given as `--keys`.
    """
    # Skipping a backlog must end at the present, so then nothing may have been dropped.
    with Subscriber([address], keys=keys, patient=latest) as subscriber:
        while received := subscriber.receive_from(timeout_s):
            # A backlog waits in several queues, so it has ended only after a moment's silence.
            while latest and (newer := subscriber.receive_from(0.002)):
                received = newer
            yield received.message
    raise TimeoutError(f"no estimate from {address} in {timeout_s:g} s; is `rtloc run` running?")
