"""Heimdall V2: its packets, which come unasked, and its control port, which speaks JSON."""

import itertools
import socket
import struct
import time
from collections.abc import Iterator

import msgspec
import numpy as np

from rtloc.errors import InputError
from rtloc.hw.radio.frames import CALIBRATING, Header, Payload, check_size, receive

PORT = 8091
MAGIC = b"MCHQ"
SAMPLE_RATE_HZ = 2.4e6  # fixed, and not sent
# For how long the maker's own client discards samples, while the tuners settle.
AFTER_RETUNE_S = 4.0
AFTER_NOISE_S = 0.75
MOST_STATUS_LINES = 20  # that may come, two a second, before a command's answer
_FIELDS = struct.Struct(">4sIIIII4xI")
_CONVERGED, _MANUAL, _OUTDATED = 4, 0x100, 0x200


class _Reply(msgspec.Struct):
    """The answer to a command. The regular reports have no `status`."""

    status: str | None = None
    message: str = ""


def frames(link: socket.socket, name: str) -> Iterator[tuple[Header, Payload]]:
    """Each packet. It has neither a counter nor a time, so those are from its arrival."""
    settling_s, last_tuning = 0.0, None
    for counter in itertools.count():
        magic, channels, count, state, noise_source, retunes, retuning = _FIELDS.unpack(
            receive(link, _FIELDS.size, within=False).data
        )
        if magic != MAGIC:
            raise InputError(f"{name} has the wrong sync word ({magic.hex(' ')}) for Heimdall V2")
        check_size(channels, count or 1, 2 * channels * count, name)
        carriers_hz, gains_db = receive(link, 8 * channels).view("<f4").reshape(-1, 2).T
        if not (np.isfinite([carriers_hz, gains_db]).all() and carriers_hz.min() > 0):
            raise InputError(f"{name} gives no centre frequency or gain; check Heimdall V2")
        payload = receive(link, 2 * channels * count)

        carrier_hz = float(str(carriers_hz[0]))  # the shortest decimal that rounds to it
        if retuning or last_tuning not in (None, (carrier_hz, retunes)):
            settling_s = AFTER_RETUNE_S
        elif noise_source:
            settling_s = max(settling_s, AFTER_NOISE_S)
        header = Header(
            trouble=_trouble(state, np.ptp(carriers_hz) > 0, settling_s > 0 or not count),
            channel_count=channels,
            frames=count,
            component="u1",
            payload_bytes=len(payload),
            sample_rate_hz=SAMPLE_RATE_HZ,
            carrier_hz=carrier_hz,
            end_unix_s=time.time(),
            counter=counter,
            overload=0,
            gains=tuple(round(10 * gain_db) for gain_db in gains_db.tolist()),
        )
        settling_s, last_tuning = settling_s - header.duration_s, (carrier_hz, retunes)
        yield header, payload


def _trouble(state: int, is_scanning: bool, is_settling: bool) -> str | None:
    if is_scanning:
        return "has its channels on different frequencies; turn its wideband scan off"
    if state & 0xFF == _CONVERGED and not state & _OUTDATED:
        return CALIBRATING if is_settling else None
    if state & (_MANUAL | _OUTDATED):
        return "needs calibrating by hand; disconnect the antennas and press Recalibrate"
    return CALIBRATING


def command(link: socket.socket, tune_hz: int | None, gains: tuple[int, ...] | None) -> None:
    """Send the settings that are not None."""
    messages: list[dict[str, object]] = []
    if gains is not None:
        messages.append({"command": "set_gain", "gain": gains[0] / 10})
    if tune_hz is not None:
        messages.append({"command": "set_frequency", "frequency": tune_hz})
    with link.makefile("rb") as lines:
        for message in messages:
            link.sendall(msgspec.json.encode(message) + b"\n")
            replies = (
                msgspec.json.decode(lines.readline(1 << 16), type=_Reply)
                for _ in range(MOST_STATUS_LINES)
            )
            try:
                reply = next(each for each in replies if each.status)
            except (msgspec.DecodeError, StopIteration):
                raise OSError(f"{message['command']} was not acknowledged") from None
            if reply.status != "success":
                raise OSError(reply.message)
