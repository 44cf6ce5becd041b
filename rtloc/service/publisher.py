"""The sending end: a ZeroMQ XPUB socket, which knows what its subscribers want."""

import errno
import fcntl
from contextlib import ExitStack
from pathlib import Path
from typing import Self, cast

import msgspec
import zmq

from rtloc.errors import InputError
from rtloc.service.wire import DEFAULT_ADDRESS, TOPICS, endpoint, plain_number

MAX_SUBSCRIPTION_BYTES = 4096
LINGER_MS = 200
_READABLE = int(zmq.POLLIN)  # arithmetic on the enum itself costs a microsecond


class Publisher:
    """Sends (topic, msgpack map) pairs from `address`.

    A slow subscriber misses messages and delays nobody, unless `lossless`: then `send`, and
    leaving the context, wait for it.
    """

    def __init__(self, address: str, lossless: bool = False) -> None:
        self._encode = msgspec.msgpack.Encoder(enc_hook=plain_number).encode
        self._prefixes: set[bytes] = set()
        self._wanted: set[str] = set()
        self._lossless = lossless
        with ExitStack() as held:
            self._socket = held.enter_context(held.enter_context(zmq.Context()).socket(zmq.XPUB))
            self._socket.linger = LINGER_MS
            self._socket.maxmsgsize = MAX_SUBSCRIPTION_BYTES
            self._socket.tcp_keepalive = 1
            self._socket.xpub_nodrop = lossless
            self._bind(endpoint(address), held)
            self._held = held.pop_all()
        self.address = self._socket.getsockopt_string(zmq.LAST_ENDPOINT)

    def wanted(self) -> set[str]:
        """The topics that somebody subscribes to just now."""
        while cast(int, self._socket.get(zmq.EVENTS)) & _READABLE:
            change = self._socket.recv()
            prefix = change[1:]
            if not any(topic.encode().startswith(prefix) for topic in TOPICS):
                continue
            if change.startswith(b"\x01"):
                self._prefixes.add(prefix)
            else:
                self._prefixes.discard(prefix)
            self._wanted = {t for t in TOPICS if t.encode().startswith(tuple(self._prefixes))}
        return self._wanted

    def await_subscriber(self, topic: str) -> None:
        while topic not in self.wanted():
            self._socket.poll()

    def send(self, topic: str, message: object) -> None:
        body = self._encode(message)
        self._socket.send(topic.encode(), zmq.SNDMORE)
        self._socket.send(body)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if self._lossless and kind is not KeyboardInterrupt:
            self._socket.linger = -1
        self._held.close()

    def _bind(self, address: str, held: ExitStack) -> None:
        try:
            if address.startswith("ipc://") and not address.startswith("ipc://@"):
                # ZeroMQ would silently take a live socket file from the daemon that owns it.
                lock = held.enter_context(Path(f"{address.removeprefix('ipc://')}.lock").open("a"))  # noqa: SIM115
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            self._socket.bind(address)
        except (zmq.ZMQError, OSError) as error:
            if error.errno in (errno.EADDRINUSE, errno.EAGAIN):
                raise InputError(
                    f"the address {address} is already in use, perhaps by another rtloc; "
                    "stop that one, or choose another with --publish"
                ) from None
            raise InputError(
                f"cannot publish at {address}: {zmq.strerror(error.errno or 0)}; "
                f"give --publish an address of this machine, such as {DEFAULT_ADDRESS}"
            ) from None
