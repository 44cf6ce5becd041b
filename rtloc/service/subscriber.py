"""The receiving end. It imports neither NumPy nor numba, so it starts at once."""

import math
import time
from collections.abc import Iterable, Iterator
from typing import Any, Self

import msgspec
import zmq
from zmq.utils.monitor import recv_monitor_message

from rtloc.errors import InputError
from rtloc.messages import VERSION, Estimate, Status
from rtloc.service.wire import DEFAULT_ADDRESS, MAX_MESSAGE_BYTES, endpoint

Message = tuple[str, dict[str, Any]]
_REDIAL_S = 0.5


class Subscriber:
    """Yields (topic, map) from any number of daemons, across their restarts.

    Whatever is not an rtloc message on one of `topics` is skipped.
    """

    def __init__(self, addresses: Iterable[str], topics: Iterable[str] = ("estimate",)) -> None:
        self._topics = {topic.encode(): topic for topic in topics}
        self._dropped: set[str] = set()
        self._context = zmq.Context()
        self._socket = self._context.socket(zmq.SUB)
        self._socket.maxmsgsize = MAX_MESSAGE_BYTES
        # Keepalive finds a daemon whose machine lost power, and so never said goodbye.
        self._socket.tcp_keepalive = 1
        self._socket.tcp_keepalive_idle = self._socket.tcp_keepalive_intvl = 2
        self._monitor = self._socket.get_monitor_socket(
            zmq.EVENT_DISCONNECTED | zmq.EVENT_CONNECT_RETRIED
        )
        for topic in self._topics:
            self._socket.subscribe(topic)
        for address in addresses:
            try:
                self._socket.connect(endpoint(address))
            except zmq.ZMQError as error:
                self.close()
                raise InputError(
                    f"cannot subscribe to {address}: {zmq.strerror(error.errno or 0)}; "
                    f"give an address such as {DEFAULT_ADDRESS}"
                ) from None

    def receive(self, timeout_s: float | None = None) -> Message | None:
        """The next message, or None if there is none within `timeout_s`."""
        deadline_s = time.monotonic() + (math.inf if timeout_s is None else timeout_s)
        while True:
            self._redial()
            left_s = max(deadline_s - time.monotonic(), 0)
            ready = self._socket.poll(math.ceil(1000 * min(left_s, _REDIAL_S)))
            if ready and (message := self._decode(self._socket.recv_multipart())):
                return message
            if not left_s:
                return None

    def __iter__(self) -> Iterator[Message]:
        return iter(self.receive, None)

    def close(self) -> None:
        self._context.destroy(linger=0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _decode(self, frames: list[bytes]) -> Message | None:
        try:
            topic, body = frames
            fields = msgspec.msgpack.decode(body, type=dict[str, Any])
            return (self._topics[topic], fields) if fields["v"] == VERSION else None
        except (ValueError, KeyError, RecursionError):
            return None

    def _redial(self) -> None:
        """ZeroMQ retries a lost peer at once, but never one that sent an oversized message."""
        while self._monitor.poll(100 if self._dropped else 0):
            event = recv_monitor_message(self._monitor)
            if event["event"] == zmq.EVENT_DISCONNECTED:
                self._dropped.add(event["endpoint"].decode())
            else:
                self._dropped.discard(event["endpoint"].decode())
        while self._dropped:
            address = self._dropped.pop()
            self._socket.disconnect(address)
            self._socket.connect(address)


def typed(topic: str, fields: dict[str, Any]) -> Any:
    """The `Estimate` or `Status` that a message holds, or None if it is malformed."""
    try:
        return msgspec.convert(fields, Estimate if topic == "estimate" else Status)
    except msgspec.ValidationError:
        return None


def subscribe(
    address: str = DEFAULT_ADDRESS, latest: bool = False, timeout_s: float | None = None
) -> Iterator[Estimate]:
    """The estimates of the daemon at `address`, for as long as they are asked for.

    `latest` skips any backlog. `TimeoutError` is raised when no estimate comes for `timeout_s`.
    """
    with Subscriber([address]) as subscriber:
        while estimate := _next_estimate(subscriber, timeout_s):
            # A backlog waits in several queues, so it has ended only after a moment's silence.
            while latest and (newer := _next_estimate(subscriber, 0.002)):
                estimate = newer
            yield estimate
    raise TimeoutError(f"no estimate from {address} in {timeout_s:g} s; is `rtloc run` running?")


def _next_estimate(subscriber: Subscriber, timeout_s: float | None) -> Estimate | None:
    deadline_s = time.monotonic() + (math.inf if timeout_s is None else timeout_s)
    while message := subscriber.receive(deadline_s - time.monotonic()):
        if estimate := typed(*message):
            return estimate
        if time.monotonic() > deadline_s:
            break
    return None
