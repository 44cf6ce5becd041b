"""A TCP client that keeps calling a program that listens, and never holds its sender up."""

import logging
import socket
import threading
from contextlib import suppress
from queue import Empty, Full, Queue
from typing import Self
from urllib.parse import urlsplit

from rtloc.errors import InputError

RETRY_S = 0.5
STUCK_S = 2.0  # a listener that takes nothing for this long is called afresh
BACKLOG = 64  # calls of `send`: some seconds at the usual rate of updates

Address = tuple[str, int]

_log = logging.getLogger(__name__)


def address(text: str) -> Address:
    """From HOST:PORT, or PORT on this machine."""
    with suppress(ValueError):
        url = urlsplit("//" + ":" * text.isdigit() + text.removeprefix("tcp://"))
        if url.port and (host := url.hostname or "127.0.0.1").encode("idna"):
            return host, url.port
    raise InputError(f"{text!r} is not a valid address; give HOST:PORT, such as 127.0.0.1:9000")


class Caller:
    """Sends each message whole, in a write of its own. Those that nobody takes are dropped."""

    def __init__(self, where: Address) -> None:
        self._where, self._name = where, "{}:{}".format(*where)
        self._queue: Queue[tuple[bytes, ...]] = Queue(BACKLOG)
        self._closed = threading.Event()

    def send(self, *messages: bytes) -> None:
        with suppress(Full):
            self._queue.put_nowait(messages)

    def __enter__(self) -> Self:
        threading.Thread(target=self._keep_calling, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()

    def _keep_calling(self) -> None:
        is_reported = False
        while not self._closed.is_set():
            try:
                with socket.create_connection(self._where, STUCK_S) as link:
                    is_reported = False
                    self._talk(link)
            except OSError as error:
                if not is_reported:
                    _log.warning("%s: %s; trying again", self._name, error.strerror or error)
                is_reported = True
            self._closed.wait(RETRY_S)

    def _talk(self, link: socket.socket) -> None:
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while not self._queue.empty():  # these are old by now
            self._queue.get()
        _log.info("connected to %s", self._name)
        while not self._closed.is_set():
            with suppress(Empty):
                for message in self._queue.get(timeout=RETRY_S):
                    link.sendall(message)
