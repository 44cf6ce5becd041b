"""A stand-in for KrakenSDR's Heimdall server, on loopback, written from its wire format."""

import socket
import struct
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

HEADER = struct.Struct("<II16sIII4xQQQI4xQIIQIII32IIIII768xI")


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
            link.sendall(b"FNSD".ljust(128, b"\0"))
