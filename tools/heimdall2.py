"""A stand-in for Heimdall V2, on loopback, written from its wire format."""

import json
import socket
import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tools.heimdall import Server


def packet(
    samples: NDArray[Any],
    carrier_hz: Any = 433e6,
    gain_db: float = 15.7,
    state: int = 4,
    noise_source: int = 0,
    retuning: int = 0,
) -> bytes:
    """For `samples` of shape (frames, channels). `carrier_hz` may differ between channels."""
    frames, channels = samples.shape
    head = b"MCHQ" + struct.pack(">7I", channels, frames, state, noise_source, 0, 0, retuning)
    tuners = np.c_[np.broadcast_to(carrier_hz, channels), np.full(channels, gain_db)]
    parts = np.ascontiguousarray(samples.T, np.complex64).view("f4")
    body = np.rint(127 * parts + 128).clip(0, 255)
    return head + tuners.astype("<f4").tobytes() + body.astype("u1").tobytes()


class Server2(Server):
    """Sends `frames` unasked. Commands go into `commands`, and are answered with `answer`."""

    answer = b'{"status":"success"}\n'

    def _stream(self, link: socket.socket) -> None:
        for sent in self._frames:
            if not isinstance(sent, bytes):
                return
            link.sendall(sent)
        while request := link.recv(1024):
            self.requests.append(request)

    def _obey(self, link: socket.socket) -> None:
        with link.makefile("rb") as lines:
            for line in lines:
                self.commands.append(json.loads(line))
                link.sendall(b'{"settings":{"sample_rate":2400000},"num_channels":5}\n')
                link.sendall(self.answer)
