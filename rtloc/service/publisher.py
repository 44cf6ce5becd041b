"""The sending end: a ZeroMQ XPUB socket, which knows what its subscribers want."""

import errno
import logging
from collections.abc import Collection
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self, cast

import msgspec
import zmq

from rtloc.errors import InputError
from rtloc.messages import TOPICS
from rtloc.service.keys import serving
from rtloc.service.locks import try_lock
from rtloc.service.sink import Sink
from rtloc.service.wire import (
    DEFAULT_ADDRESS,
    SOCKET_BUFFER_BYTES,
    endpoint,
    is_ipv6,
    is_local,
    plain_number,
)

PUBLIC_TOPICS = tuple(topic for topic in TOPICS if topic != "audio")
MAX_SUBSCRIPTION_BYTES = 4096
LINGER_MS = 200
BACKLOG_S = 10.0
_READABLE = int(zmq.POLLIN)  # arithmetic on the enum itself costs a microsecond

_log = logging.getLogger(__name__)


class Publisher(Sink):
    """Sends (topic, msgpack map) pairs from `address`, on `topics` and no others.

    A slow subscriber delays nobody, and misses messages once it is `BACKLOG_S` behind. If
    `lossless`, the first message waits for a subscriber to the first of `topics` or to `audio`, and
    `send` and `finish` wait for slow ones. `keys` is a folder of them.
    """

    def __init__(
        self,
        address: str,
        lossless: bool = False,
        topics: Collection[str] = PUBLIC_TOPICS,
        keys: str | None = None,
        updates_per_s: float = 20.0,
    ) -> None:
        if "audio" in topics and not keys and not is_local(endpoint(address)):
            raise InputError(
                f"anyone who can reach {address} could listen to the sound; give --keys a folder "
                f"made by `rtloc keys`, or publish at {DEFAULT_ADDRESS}"
            )
        self.topics = topics
        self._encode = msgspec.msgpack.Encoder(enc_hook=plain_number).encode
        self._prefixes: set[bytes] = set()
        self._wanted: set[str] = set()
        self._lossless = self._awaiting = lossless
        with ExitStack() as held:
            self._socket = held.enter_context(held.enter_context(zmq.Context()).socket(zmq.XPUB))
            self._socket.linger = LINGER_MS
            self._socket.maxmsgsize = MAX_SUBSCRIPTION_BYTES
            self._socket.tcp_keepalive = 1
            self._socket.xpub_nodrop = lossless
            # Sound adds a large message for each source at each update.
            queued, buffered = (4, 16) if "audio" in topics else (1, 1)
            self._socket.sndhwm = round(queued * BACKLOG_S * (updates_per_s + 1))
            self._socket.sndbuf = buffered * SOCKET_BUFFER_BYTES
            if keys:
                held.enter_context(serving(self._socket, Path(keys)))
            self._bind(endpoint(address), held)
            self._held = held.pop_all()
        self.address = self._socket.getsockopt_string(zmq.LAST_ENDPOINT)

    def wanted(self) -> set[str]:
        """The topics that somebody subscribes to just now."""
        while cast(int, self._socket.get(zmq.EVENTS)) & _READABLE:
            change = self._socket.recv()
            prefix = change[1:]
            if not any(topic.encode().startswith(prefix) for topic in self.topics):
                continue
            if change.startswith(b"\x01"):
                self._prefixes.add(prefix)
            else:
                self._prefixes.discard(prefix)
            self._wanted = {t for t in self.topics if t.encode().startswith(tuple(self._prefixes))}
        return self._wanted

    def await_subscriber(self, *topics: str) -> None:
        while self.wanted().isdisjoint(topics):
            self._socket.poll()
        self._awaiting = False

    def send(self, topic: str, message: Any) -> None:
        if topic not in self.topics:
            return
        if self._awaiting:  # only now, so that a bad file is refused without a subscriber
            _log.info("waiting for a subscriber at %s", self.address)
            self.await_subscriber(next(iter(self.topics)), "audio")
        body = self._encode(message)
        self._socket.send(topic.encode(), zmq.SNDMORE)
        self._socket.send(body)

    def finish(self) -> None:
        if self._lossless:
            self._socket.linger = -1

    def close(self) -> None:
        self._held.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if failure is None:
            self.finish()
        self.close()

    def _bind(self, address: str, held: ExitStack) -> None:
        try:
            if address.startswith("ipc://") and not address.startswith("ipc://@"):
                # ZeroMQ would silently take a live socket file from the daemon that owns it.
                lock = Path(f"{address.removeprefix('ipc://')}.lock")
                if not try_lock(held.enter_context(lock.open("a"))):
                    raise OSError(errno.EADDRINUSE, address)
            self._socket.ipv6 = is_ipv6(address)
            self._socket.bind(address)
        except (zmq.ZMQError, OSError) as error:
            if error.errno == errno.EADDRINUSE:
                raise InputError(
                    f"the address {address} is already in use, perhaps by another rtloc; "
                    "stop that one, or choose another with --publish"
                ) from None
            raise InputError(
                f"cannot publish at {address}: {zmq.strerror(error.errno or 0)}; "
                f"give --publish an address of this machine, such as {DEFAULT_ADDRESS}"
            ) from None
