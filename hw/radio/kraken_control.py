"""Heimdall's control port, for --tune and --gain."""

import socket
import struct

from rtloc.errors import InputError

MESSAGE_BYTES = 128
TUNER_RANGE_HZ = (24e6, 1766e6)
# The tuner's gains, in tenths of a dB. Heimdall acknowledges any other value and ignores it.
GAIN_STEPS = [0, 9, 14, 27, 37, 77, 87, 125, 144, 157, 166, 197, 207, 229, 254, 280, 297, 328]
GAIN_STEPS += [338, 364, 372, 386, 402, 421, 434, 439, 445, 480, 496]


def check_settings(tune_hz: float | None, gain_db: float | None) -> None:
    if tune_hz is not None and not TUNER_RANGE_HZ[0] <= tune_hz <= TUNER_RANGE_HZ[1]:
        raise InputError(f"--tune is {tune_hz:g}; give 24e6 to 1766e6, in Hz, such as 433.92e6")
    if gain_db is not None and not 0 <= gain_db <= 50:
        raise InputError(f"--gain is {gain_db:g}; give 0 to 49.6, in dB")


def configure(
    link: socket.socket, channel_count: int, tune_hz: float | None, gain_db: float | None
) -> None:
    """Set the frequency, and every channel's gain to the step nearest `gain_db`."""
    messages = [b"INIT"]
    if tune_hz is not None:
        messages.append(b"FREQ" + struct.pack("<Q", round(tune_hz)))
    if gain_db is not None:
        step = min(GAIN_STEPS, key=lambda tenths: abs(tenths - 10 * gain_db))
        messages.append(b"GAIN" + struct.pack("<I", step) * channel_count)
    with link.makefile("rb") as replies:
        for message in messages:
            link.sendall(message.ljust(MESSAGE_BYTES, b"\0"))
            if not replies.read(MESSAGE_BYTES).startswith(b"FNSD"):
                raise OSError(f"{message[:4].decode()} was not acknowledged")
    link.sendall(b"EXIT".ljust(MESSAGE_BYTES, b"\0"))
