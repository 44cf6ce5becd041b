"""A KrakenSDR, through Heimdall's TCP stream."""

import socket
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from queue import Empty, SimpleQueue

import numpy as np
from numpy.typing import NDArray

from rtloc.errors import InputError
from rtloc.hw.hints import Hints
from rtloc.hw.radio.address import Address
from rtloc.hw.radio.heimdall import HEADER_BYTES, SYNC, Header, Timeline
from rtloc.hw.radio.kraken_control import check_settings, configure
from rtloc.hw.source import MAX_BACKLOG_S, PATIENCE_S, POLL_S, Block, Outage, SampleSource

DATA_PORT = 5000
CONNECT_S = 2.0
FIRST_FRAME_S = 15.0  # until a frame has shown how long frames are
LATE_S = 3.0  # after which a silent connection is made again
TUNING_S = 5.0  # for which frames at the old frequency are withheld

Frame = tuple[Header, NDArray[np.uint8], float]  # with its monotonic time of arrival


class Kraken(SampleSource):
    """A thread fetches frames while the last is processed, since each takes most of its own
    duration to cross a gigabit link. When the reader falls behind the thread waits, Heimdall drops
    frames, and their counter shows it.
    """

    live = iq = True

    def __init__(self, spec: str, hints: Hints) -> None:
        form = "kraken://HOST[:PORT][?control=PORT]"
        self._address = Address.parse(spec, form, DATA_PORT, ("control",))
        check_settings(hints.tune_hz, hints.gain_db)
        self._name, self._hints = spec, hints
        self._queue: SimpleQueue[Frame | Outage | InputError] = SimpleQueue()
        self._closed, self._taken = threading.Event(), threading.Event()
        self._link: socket.socket | None = None
        self._frame_s = 0.0  # the duration of the last usable frame

    def __iter__(self) -> Iterator[Block | Outage]:
        threading.Thread(target=self._keep_fetching, name="kraken", daemon=True).start()
        timeline, outage = Timeline(), None
        heard_s = arrived_s = time.monotonic()
        while not self._closed.is_set():
            match item := self._next():
                case InputError():
                    raise item
                case Outage():
                    outage = item
                case (header, payload, now_s):
                    if outage is not None:
                        timeline.interrupt(max(now_s - arrived_s - header.duration_s, 0))
                    outage, arrived_s = None, now_s
                    yield from timeline.blocks(header, payload)
                    if header.usable:
                        heard_s = time.monotonic()
            if outage is not None:
                yield outage
            elif time.monotonic() - heard_s > PATIENCE_S + self._frame_s:
                sending = arrived_s > max(heard_s, time.monotonic() - PATIENCE_S - self._frame_s)
                state = "is calibrating or tuning" if sending else "is sending no frames"
                yield Outage(f"{self._name} {state}")

    def close(self) -> None:
        self._closed.set()
        if (link := self._link) is not None:
            with suppress(OSError):
                link.send(b"q", socket.MSG_DONTWAIT)
                link.shutdown(socket.SHUT_RDWR)

    def _next(self) -> Frame | Outage | InputError | None:
        try:
            return self._queue.get(timeout=POLL_S)
        except Empty:
            return None
        finally:
            self._taken.set()

    def _keep_fetching(self) -> None:
        while not self._closed.is_set():
            try:
                address = (self._address.host, self._address.port)
                with socket.create_connection(address, CONNECT_S) as self._link:
                    self._fetch(self._link)
            except InputError as error:
                # A server that has never made sense is the wrong one. A later fault may pass.
                self._put(Outage(str(error)) if self._frame_s else error)
            except OSError as error:
                self._put(
                    Outage(
                        f"{self._name}: {error.strerror or error}; reconnecting. Check that "
                        "Heimdall is running, with out_data_iface_type = eth"
                    )
                )
            self._closed.wait(2 * POLL_S)

    def _fetch(self, link: socket.socket) -> None:
        request, tuned_s, tune_hz = b"streaming", None, self._hints.tune_hz
        while not self._closed.is_set():
            link.settimeout(LATE_S + 2 * self._frame_s if self._frame_s else FIRST_FRAME_S)
            link.sendall(request)
            request = b"IQDownload"
            raw = _receive(link, len(SYNC)).tobytes()
            if raw == SYNC:  # or else do not wait for more from a server that is not Heimdall
                raw += _receive(link, HEADER_BYTES - len(SYNC), within=True).tobytes()
            header = Header.parse(raw, self._name)
            payload = _receive(link, header.payload_bytes, within=True)
            if tuned_s is None and header.channel_count:
                self._configure(header.channel_count)
                tuned_s = time.monotonic()
            tuning = tuned_s is not None and time.monotonic() < tuned_s + TUNING_S
            if tuning and tune_hz is not None and header.carrier_hz != round(tune_hz):
                header = replace(header, usable=False)
            if header.usable:
                self._frame_s = header.duration_s
            self._put((header, payload, time.monotonic()))

    def _configure(self, channel_count: int) -> None:
        hints, address = self._hints, self._address
        if hints.tune_hz is None and hints.gain_db is None:
            return
        port = address.other_ports.get("control", address.port + 1)
        try:
            with socket.create_connection((address.host, port), LATE_S) as link:
                configure(link, channel_count, hints.tune_hz, hints.gain_db)
        except (OSError, OverflowError) as error:
            raise OSError(f"control port {port} did not take --tune or --gain ({error})") from None

    def _put(self, item: Frame | Outage | InputError) -> None:
        """Queue `item`, then wait while the reader has enough to do."""
        self._queue.put(item)
        room = MAX_BACKLOG_S / max(self._frame_s or MAX_BACKLOG_S, 1e-3)
        while self._queue.qsize() >= room and not self._closed.is_set():
            self._taken.wait(POLL_S)
            self._taken.clear()


def _receive(link: socket.socket, count: int, within: bool = False) -> NDArray[np.uint8]:
    """The next `count` bytes. Their pages are only committed as they arrive."""
    data, got = np.empty(count, np.uint8), 0
    while got < count:
        if not (more := link.recv_into(data.data[got:])):
            raise OSError("a frame was cut off" if within or got else "the connection was closed")
        got += more
    return data
