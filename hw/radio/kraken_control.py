"""Bringing a KrakenSDR to --tune and --gain."""

import math
import socket
import threading
from collections.abc import Callable
from dataclasses import replace

from rtloc.errors import InputError
from rtloc.hw.radio.frames import CALIBRATING, Header

TUNER_RANGE_HZ = (24e6, 1766e6)
# The tuner's gains in tenths of a dB, as in librtlsdr. Heimdall acknowledges any other value and
# ignores it.
GAIN_STEPS = [0, 9, 14, 27, 37, 77, 87, 125, 144, 157, 166, 197, 207, 229, 254, 280, 297, 328]
GAIN_STEPS += [338, 364, 372, 386, 402, 421, 434, 439, 445, 480, 496]
# Heimdall takes one command a frame, but none during the five dummy frames that follow each.
ANSWER_S, ANSWER_FRAMES = 10.0, 16

Command = Callable[[socket.socket, int | None, tuple[int, ...] | None], None]


def check_settings(tune_hz: float | None, gain_db: float | None) -> None:
    if tune_hz is not None and not TUNER_RANGE_HZ[0] <= tune_hz <= TUNER_RANGE_HZ[1]:
        raise InputError(f"--tune is {tune_hz:g}; give 24e6 to 1766e6, in Hz, such as 433.92e6")
    if gain_db is not None and not 0 <= gain_db <= 50:
        raise InputError(f"--gain is {gain_db:g}; give 0 to 49.6, in dB")


class Control:
    """Sends the settings that differ, once, and withholds frames until the receiver is tuned.

    Commands go from a thread of their own, so that frames are still collected meanwhile.
    """

    def __init__(
        self,
        address: tuple[str, int],
        command: Command,
        tune_hz: float | None,
        gain_db: float | None,
    ) -> None:
        self._address, self._command = address, command
        self._tune_hz = None if tune_hz is None else round(tune_hz)
        self._gain_db = gain_db
        self._is_begun = False
        self._sender: threading.Thread | None = None
        self._failure: Exception | None = None

    def vet(self, header: Header, frame_s: float) -> Header:
        """`header`, with a trouble added if it is from before the change."""
        if self._failure:
            port = self._address[1]
            raise OSError(f"control port {port} did not take --tune or --gain ({self._failure})")
        if self._tune_hz and math.isclose(header.carrier_hz, self._tune_hz, rel_tol=2**-23):
            self._tune_hz = None  # from here on, another program's retune is followed
        if not self._is_begun and header.frames:
            self._is_begun = True
            if (gains := self._gains(header)) or self._tune_hz:
                job = (self._tune_hz, gains, ANSWER_S + ANSWER_FRAMES * frame_s)
                self._sender = threading.Thread(target=self._send, args=job, daemon=True)
                self._sender.start()
        if self._tune_hz:
            trouble = f"is at {header.carrier_hz / 1e6:.9g} MHz, and has been asked to retune"
            return replace(header, trouble=header.trouble or trouble)
        if self._sender and self._sender.is_alive() and self._gains(header):
            return replace(header, trouble=header.trouble or CALIBRATING)
        return header

    def _gains(self, header: Header) -> tuple[int, ...] | None:
        """The nearest step for every channel, unless they have it. Calibration uses another."""
        if (gain_db := self._gain_db) is None:
            return None
        step = min(GAIN_STEPS, key=lambda tenths: abs(tenths - 10 * gain_db))
        has_it = not header.trouble and all(abs(each - step) <= 1 for each in header.gains)
        return None if has_it else (step,) * header.channel_count

    def _send(self, tune_hz: int | None, gains: tuple[int, ...] | None, patience_s: float) -> None:
        try:
            with socket.create_connection(self._address, patience_s) as link:
                self._command(link, tune_hz, gains)
        except (OSError, OverflowError) as error:
            self._failure = error
