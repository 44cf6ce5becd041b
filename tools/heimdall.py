"""A stand-in for KrakenSDR's Heimdall server, on loopback, written from its wire format."""

import socket
import struct
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from queue import Full, Queue
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

HEADER = struct.Struct("<II16sIII4xQQQI4xQIIQIII32IIIII768xI")
DATA, DUMMY, CALIBRATION = 0, 1, 3


def header(channels: int, frames: int, **changes: int) -> bytes:
    """A usable frame's header, but for `changes`."""
    f = {"sync": 0x2BF7B95A, "kind": 0, "carrier_hz": 433_000_000, "rate_hz": 2_400_000}
    f |= {"end_ms": 0, "counter": 0, "bits": 32, "overload": 0, "gain": 157}
    f |= {"aligned": 1, "calibrated": 1, "noise_source": 0}
    if unknown := set(changes) - set(f):
        raise TypeError(f"no such field: {unknown}")
    f |= changes
    return HEADER.pack(
        *(f["sync"], f["kind"], b"kraken5", 0, channels, 0),
        *(f["carrier_hz"], 2_400_000, f["rate_hz"], frames, f["end_ms"]),
        *(f["counter"], f["counter"], 0, 3, f["bits"], f["overload"], *[f["gain"]] * 32),
        *(f["aligned"], f["calibrated"], 6, f["noise_source"], 7),
    )


def frame(samples: NDArray[Any], **changes: int) -> bytes:
    """Header and payload, for `samples` of shape (frames, channels)."""
    return header(*samples.T.shape, **changes) + samples.T.astype(np.complex64).tobytes()


def circle_samples(
    angles_deg: Sequence[float], frames: int, seed: int, radius_wavelengths: float = 0.35
) -> NDArray[Any]:
    """Far emitters at 10 dB on five antennas, shape (frames, 5), in Kraken's own convention.

    Antennas are numbered clockwise from +x, and angles run anticlockwise from it.
    """
    turn, angles = 2 * np.pi * np.arange(5) / 5, np.radians(angles_deg)[:, None]
    ahead = radius_wavelengths * (np.cos(turn) * np.cos(angles) - np.sin(turn) * np.sin(angles))
    shape = (frames, 2 * (5 + len(angles)))
    white = 0.01 * np.random.default_rng(seed).standard_normal(shape, np.float32).view(np.complex64)
    return white[:, :5] + white[:, 5:] @ (10**0.5 * np.exp(2j * np.pi * ahead)).astype(np.complex64)


class Server:
    """Answers each request with the next of `frames`: bytes, a tuple of them, or None to hang up.

    When they run out it falls silent. What it is told goes into `requests` and `commands`.
    """

    def __init__(self, frames: Iterator[bytes | tuple[bytes, ...] | None], port: int = 0) -> None:
        self._frames = frames
        self.requests: list[bytes] = []
        self.commands: list[bytes] = []
        self._sockets = [socket.create_server(("127.0.0.1", each)) for each in (port, 0)]
        self.port, control_port = (each.getsockname()[1] for each in self._sockets)
        self.url = f"kraken://127.0.0.1:{self.port}?control={control_port}"
        for job in zip(self._sockets[:], (self._stream, self._obey), strict=True):
            threading.Thread(target=self._accept, args=job, daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for each in self._sockets:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()

    def _accept(self, listener: socket.socket, serve: Callable[[socket.socket], None]) -> None:
        with suppress(OSError):
            while True:
                self._sockets.append(link := listener.accept()[0])
                with link, suppress(OSError):
                    serve(link)

    def _stream(self, link: socket.socket) -> None:
        expected = b"streaming"
        while request := link.recv(1024):
            self.requests.append(request)
            if request != expected or (parts := next(self._frames, ())) is None:
                return
            expected = b"IQDownload"
            for part in parts if isinstance(parts, tuple) else (parts,):
                link.sendall(part)

    def _obey(self, link: socket.socket) -> None:
        while command := link.recv(128, socket.MSG_WAITALL):
            self.commands.append(command)
            if command.startswith(b"EXIT"):
                return
            self._handle(command)
            link.sendall(b"FNSD".ljust(128, b"\0"))

    def _handle(self, command: bytes) -> None:
        """Return when the command may be acknowledged."""


class Heimdall(Server):
    """Makes frames of `samples` by the clock, with the real server's timing and first settings.

    It keeps the two oldest frames that were not collected, and drops newer ones. It takes one
    command for each frame that is not a dummy. Five dummies follow a command to the tuners, and a
    calibration follows a change of frequency. The counters of dropped frames go into `dropped`.
    """

    def __init__(
        self, samples: NDArray[Any], rate_hz: int, carrier_hz: int = 700_000_000, gain: int = 0
    ) -> None:
        self.settings = {"rate_hz": rate_hz, "carrier_hz": carrier_hz, "gain": gain}
        self.counter = 0
        self.dropped: list[int] = []
        self._kept: Queue[tuple[bytes, ...]] = Queue(2)
        self._orders: Queue[bytes] = Queue()
        self._stopped = threading.Event()
        super().__init__(iter(self._kept.get, None))
        threading.Thread(target=self._acquire, args=(samples,), daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self._stopped.set()
        super().__exit__()

    def _handle(self, command: bytes) -> None:
        self._orders.put(command)
        self._orders.join()

    def _acquire(self, samples: NDArray[Any]) -> None:
        (frames, channels), payload = samples.shape, samples.T.astype(np.complex64).tobytes()
        end_s, frame_s, coming = time.time(), frames / self.settings["rate_hz"], []
        while not self._stopped.wait((end_s := end_s + frame_s) - time.time()):
            kind = coming.pop(0) if coming else DATA
            self.counter += 1
            fields = self.settings | {"counter": self.counter, "end_ms": round(1e3 * end_s)}
            head = header(channels, frames * (kind != DUMMY), kind=kind, **fields)
            try:
                self._kept.put_nowait((head,) if kind == DUMMY else (head, payload))
            except Full:
                self.dropped.append(self.counter)
            if kind != DUMMY and not self._orders.empty():
                coming = self._carry_out(self._orders.get()) + coming
                self._orders.task_done()

    def _carry_out(self, command: bytes) -> list[int]:
        """The kinds of the frames that follow it."""
        if command.startswith(b"GAIN"):
            (self.settings["gain"],) = struct.unpack_from("<I", command, 4)
            return [DUMMY] * 5
        if command.startswith(b"FREQ"):
            before_hz = self.settings["carrier_hz"]
            (self.settings["carrier_hz"],) = struct.unpack_from("<Q", command, 4)
            return [DUMMY] * 5 + [CALIBRATION] * 3 * (self.settings["carrier_hz"] != before_hz)
        return []
