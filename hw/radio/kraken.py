"""A KrakenSDR, through the TCP stream of Heimdall or Heimdall V2."""

import select
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from queue import Empty, SimpleQueue

from rtloc.errors import InputError
from rtloc.hw.hints import Hints
from rtloc.hw.radio import heimdall, heimdall2
from rtloc.hw.radio.address import Address
from rtloc.hw.radio.frames import STALE, Header, Payload, Timeline
from rtloc.hw.radio.kraken_control import Control, check_settings
from rtloc.hw.source import MAX_BACKLOG_S, PATIENCE_S, POLL_S, Block, Outage, SampleSource

CONNECT_S = 2.0
GREETING_S = 0.1  # V2 sends a packet unasked every 7 ms
FIRST_FRAME_S = 15.0  # until a frame has shown how long frames are
LATE_S = 3.0  # after which a silent connection is made again
TOO_OLD_S = 1.0  # for samples that have arrived, beyond the two frames that may wait

Frame = tuple[Header, Payload, float]  # with its monotonic time of arrival


class Kraken(SampleSource):
    """A thread fetches frames while the last is processed, since each takes most of its own
    duration to cross a gigabit link. When the reader falls behind, frames are dropped, and their
    counter shows it.
    """

    live = iq = True

    def __init__(self, spec: str, hints: Hints) -> None:
        form = "kraken://HOST[:PORT][?control=PORT]"
        ports = heimdall.PORT, heimdall2.PORT
        addresses = [Address.parse(spec, form, port, ("control",)) for port in ports]
        self._addresses = list(dict.fromkeys(addresses))  # one, if the port is given
        check_settings(hints.tune_hz, hints.gain_db)
        self._name, self._hints = spec, hints
        self._queue: SimpleQueue[Frame | Outage | InputError] = SimpleQueue()
        self._closed, self._taken = threading.Event(), threading.Event()
        self._link: socket.socket | None = None
        self._frame_s = 0.0  # the longest that a frame has lasted
        self._has_worked = False

    def __iter__(self) -> Iterator[Block | Outage]:
        threading.Thread(target=self._keep_fetching, name="kraken", daemon=True).start()
        timeline, outage, trouble = Timeline(), None, None
        heard_s = arrived_s = time.monotonic()
        while not self._closed.is_set():
            match item := self._next():
                case InputError():
                    raise item
                case Outage():
                    outage = item
                case (header, _, now_s):
                    if outage is not None:
                        timeline.interrupt(max(now_s - arrived_s - header.duration_s, 0))
                    outage, arrived_s, trouble = None, now_s, header.trouble
                    yield from self._blocks(timeline, item)
                    heard_s = heard_s if trouble else time.monotonic()
            since_s = time.monotonic() - PATIENCE_S - self._frame_s
            if outage is not None:
                yield outage
            elif heard_s < since_s:
                state = trouble if trouble and arrived_s > since_s else "is sending no frames"
                yield Outage(f"{self._name} {state}")

    def close(self) -> None:
        self._closed.set()
        if (link := self._link) is not None:
            with suppress(OSError):
                link.send(b"q", socket.MSG_DONTWAIT)
                link.shutdown(socket.SHUT_RDWR)

    def _blocks(self, timeline: Timeline, frame: Frame) -> Iterator[Block]:
        header, payload, arrived_s = frame
        is_deaf = self._hints.gain_db is None and not any(header.gains)
        for block in timeline.blocks(header, payload):
            if time.monotonic() - arrived_s > TOO_OLD_S + 2 * self._frame_s:
                timeline.discard(block)
            elif is_deaf and not block.warning:
                yield replace(block, warning="the gain is 0 dB, as Heimdall ships; try --gain 15.7")
            else:
                yield block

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
                self._link, address = self._connect()
                with self._link:
                    self._fetch(self._link, address)
            except InputError as error:
                # A server that has never made sense is the wrong one. A later fault may pass.
                self._put(Outage(str(error)) if self._has_worked else error)
            except OSError as error:
                self._put(Outage(f"{self._name}: {error.strerror or error}; reconnecting"))
            self._closed.wait(2 * POLL_S)

    def _connect(self) -> tuple[socket.socket, Address]:
        for address in self._addresses:
            try:
                return socket.create_connection((address.host, address.port), CONNECT_S), address
            except OSError as error:
                cause = error.strerror or error
        ports = " and ".join(str(address.port) for address in self._addresses)
        raise OSError(
            f"{cause} on port {ports}. Check that Heimdall V2 is running, or Heimdall with "
            "out_data_iface_type = eth"
        )

    def _fetch(self, link: socket.socket, address: Address) -> None:
        self._expect_frames(link)
        if not select.select([link], [], [], GREETING_S)[0]:
            link.sendall(b"streaming")  # harmless to a V2 that is slow: it never reads
        is_v2 = link.recv(1, socket.MSG_PEEK) == heimdall2.MAGIC[:1]
        server = heimdall2 if is_v2 else heimdall
        where = address.host, address.other_ports.get("control", address.port + 1)
        control = Control(where, server.command, self._hints.tune_hz, self._hints.gain_db)
        for header, payload in server.frames(link, self._name):
            self._frame_s = max(self._frame_s, header.duration_s)
            self._expect_frames(link)
            if header.trouble != STALE:
                self._has_worked |= not header.trouble
                frame = control.vet(header, self._frame_s), payload, time.monotonic()
                # V2 hangs up on a client that keeps it waiting, so its frames are dropped here.
                if not is_v2:
                    self._put(frame)
                elif not self._is_full():
                    self._queue.put(frame)
            if self._closed.is_set():
                return

    def _expect_frames(self, link: socket.socket) -> None:
        link.settimeout(LATE_S + 2 * self._frame_s if self._frame_s else FIRST_FRAME_S)

    def _is_full(self) -> bool:
        return self._queue.qsize() >= MAX_BACKLOG_S / max(self._frame_s or MAX_BACKLOG_S, 1e-3)

    def _put(self, item: Frame | Outage | InputError) -> None:
        """Queue `item`, then wait while the reader has enough to do."""
        self._queue.put(item)
        while self._is_full() and not self._closed.is_set():
            self._taken.wait(POLL_S)
            self._taken.clear()
