"""Heimdall, KrakenSDR's acquisition server: its frames, and its control port."""

import socket
import struct
import time
from collections.abc import Iterator
from dataclasses import replace

from rtloc.errors import InputError
from rtloc.hw.hints import check_rate
from rtloc.hw.radio.frames import CALIBRATING, STALE, Header, Payload, check_size, receive
from rtloc.hw.source import MAX_BACKLOG_S

PORT = 5000
SYNC = (0x2BF7B95A).to_bytes(4, "little")
HEADER_BYTES = 1024
COMMAND_BYTES = 128
KEPT_FRAMES = 2  # while nobody collects frames, it keeps the oldest ones and drops the rest
# Only the fields that matter here; the others are skipped as padding.
_FIELDS = struct.Struct("<4xI20xI8xQ8xQI4xQ4xI12xII128xII4xI")
_GAINS = struct.Struct("<108x32I")


def parse(raw: bytes, name: object) -> Header:
    if not SYNC.startswith(raw[:4]):
        raise InputError(
            f"{name} has the wrong sync word ({raw[:4].hex(' ')}, not {SYNC.hex(' ')}), so it "
            "is not a Heimdall IQ frame; check the file, or the port (5000, or 8091 for V2)"
        )
    if len(raw) < HEADER_BYTES:
        raise cut_off(name, len(raw), HEADER_BYTES)
    kind, channels, carrier, rate, frames, end_ms, counter, bits, overload, *flags = (
        _FIELDS.unpack_from(raw)
    )
    size = channels * frames * bits // 4
    check_size(channels, frames, size, name)
    aligned, calibrated, noise_source = flags
    usable = kind == 0 and frames > 0 and aligned == calibrated == 1 and not noise_source
    if usable:
        if bits != 32:
            raise InputError(f"{name} has {bits}-bit samples; take Heimdall's 32-bit output")
        if not rate or not carrier:
            missing = "centre frequency" if rate else "sample rate"
            raise InputError(f"{name} gives no {missing}; check daq_chain_config.ini")
        check_rate(rate, str(name))
    return Header(
        trouble=None if usable else CALIBRATING,
        channel_count=channels,
        frames=frames,
        component="f4",
        payload_bytes=size,
        sample_rate_hz=float(rate),
        carrier_hz=float(carrier),
        end_unix_s=end_ms / 1e3,
        counter=counter,
        overload=overload,
        gains=_GAINS.unpack_from(raw)[:channels],
    )


def frames(link: socket.socket, name: str) -> Iterator[tuple[Header, Payload]]:
    """Each frame, once `streaming` has been sent. Those that Heimdall kept are marked `STALE`.

    Their timestamps cannot show that, since its clock need not agree with ours.
    """
    stale = KEPT_FRAMES
    while True:
        raw = receive(link, len(SYNC), within=False).tobytes()
        if raw == SYNC:  # or else do not wait for more from a server that is not Heimdall
            raw += receive(link, HEADER_BYTES - len(SYNC)).tobytes()
        header = parse(raw, name)
        payload, arrived_s = receive(link, header.payload_bytes), time.monotonic()
        yield replace(header, trouble=STALE) if stale else header, payload
        is_late = time.monotonic() - arrived_s > MAX_BACKLOG_S + KEPT_FRAMES * header.duration_s
        stale = KEPT_FRAMES if is_late else max(stale - 1, 0)
        link.sendall(b"IQDownload")


def command(link: socket.socket, tune_hz: int | None, gains: tuple[int, ...] | None) -> None:
    """Send the settings that are not None. Each answer waits for the next frame."""
    messages = [b"INIT"]
    if gains is not None:  # first, since the calibration that follows a retune would delay it
        messages.append(b"GAIN" + struct.pack(f"<{len(gains)}I", *gains))
    if tune_hz is not None:
        messages.append(b"FREQ" + struct.pack("<Q", tune_hz))
    with link.makefile("rb") as replies:
        for message in messages:
            link.sendall(message.ljust(COMMAND_BYTES, b"\0"))
            if not replies.read(COMMAND_BYTES).startswith(b"FNSD"):
                raise OSError(f"{message[:4].decode()} was not acknowledged")
    link.sendall(b"EXIT".ljust(COMMAND_BYTES, b"\0"))


def cut_off(name: object, got: int, wanted: int) -> InputError:
    return InputError(
        f"{name} has a frame that is cut off after {got} of {wanted} bytes; "
        "leave that file out, or check the receiver"
    )
