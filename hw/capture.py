"""The process that talks to PortAudio, so that a device which hangs cannot hang the daemon.

    python -m rtloc.hw.capture SOCKET_FD

It is sent (name, sample rate, channel count), answers with a `Ready` or a `Trouble`, waits for a
word to begin, and then sends a `Chunk` for each callback. It ends when the socket closes.
"""

import os
import signal
import sys
import threading
import time
from collections import deque
from multiprocessing.connection import Connection
from types import ModuleType
from typing import Any, NamedTuple

CHUNKS_PER_S = 40
BUFFERED_CHUNKS = 20
DEVICE_BUFFER_S = 0.075  # with more, PortAudio delivers chunks in pairs, and half of them late
INSTALL_HINT = (
    "sound cards need the PortAudio library, which is not installed; on Debian, Ubuntu or "
    "Raspberry Pi OS run `sudo apt install libportaudio2`, on Fedora `sudo dnf install portaudio`"
)


class Ready(NamedTuple):
    sample_rate_hz: float


class Trouble(NamedTuple):
    """`lasting` says that trying again cannot help, since the request does not fit the device."""

    reason: str
    lasting: bool


class Chunk(NamedTuple):
    """Interleaved float32 frames, and the `time.monotonic` at which the last of them arrived."""

    first_frame: int
    arrived_s: float
    overflow: bool
    data: bytes


def main(daemon: Connection) -> None:
    name, sample_rate_hz, channel_count = daemon.recv()
    begin = threading.Event()
    threading.Thread(target=_obey, args=(daemon, begin), daemon=True).start()
    try:
        import sounddevice
    except OSError:
        daemon.send(Trouble(INSTALL_HINT, lasting=True))
        return
    device = _choose(sounddevice, name, channel_count)
    if isinstance(device, Trouble):
        daemon.send(device)
        return
    rate_hz = sample_rate_hz or device["default_samplerate"]
    request = {"device": device["index"], "samplerate": rate_hz, "channels": channel_count}
    try:
        sounddevice.check_input_settings(**request, dtype="float32")
        daemon.send(Ready(rate_hz))
        begin.wait()
        _capture(sounddevice, request, daemon)
    except sounddevice.PortAudioError as error:
        reason = f"cannot open {device['name']!r} with {channel_count} channels at {rate_hz:g} Hz"
        remedy = "check --rate and --input-channels against `rtloc devices`"
        unfit = error.args[1:2] in ((-9998,), (-9997,))  # invalid channel count or sample rate
        daemon.send(Trouble(f"{reason}: {error.args[0]}; {remedy}", lasting=unfit))


def _obey(daemon: Connection, begin: threading.Event) -> None:
    """Begin when told, and die with the daemon even if PortAudio is stuck."""
    try:
        daemon.recv()
        begin.set()
        daemon.recv()
    finally:
        os._exit(0)


def _choose(sounddevice: ModuleType, name: str | None, channel_count: int) -> Any:
    """The input of that number or exact name, else the only one whose name contains `name`."""
    inputs = [device for device in sounddevice.query_devices() if device["max_input_channels"]]
    name = name or str(sounddevice.default.device[0])
    found = [device for device in inputs if name in (device["name"], str(device["index"]))][:1]
    if not found and not name.lstrip("-").isdigit():
        found = [device for device in inputs if name.lower() in device["name"].lower()]
    if not found:
        which = "no default input" if name == "-1" else f"no free input named {name!r}"
        return Trouble(f"there is {which}; waiting for it (`rtloc devices` lists them)", False)
    if len(found) > 1:
        names = ", ".join(repr(device["name"]) for device in found)
        return Trouble(f"{name!r} could be any of {names}; give more of the name", True)
    if (most := found[0]["max_input_channels"]) < channel_count:
        return Trouble(
            f"{found[0]['name']!r} has {most} input channels but the array needs {channel_count}; "
            "choose another with mic:NAME (`rtloc devices` lists them), or correct the array",
            True,
        )
    return found[0]


def _capture(sounddevice: ModuleType, request: dict[str, Any], daemon: Connection) -> None:
    chunks: deque[Chunk] = deque(maxlen=BUFFERED_CHUNKS)  # when full, the oldest is dropped
    arrival = threading.Event()
    frame = 0

    def copy(data: Any, frames: int, _: object, status: Any) -> None:
        nonlocal frame
        chunks.append(Chunk(frame, time.monotonic(), status.input_overflow, bytes(data)))
        frame += frames
        arrival.set()

    stream = sounddevice.RawInputStream(
        **request,
        dtype="float32",
        blocksize=round(request["samplerate"] / CHUNKS_PER_S),
        latency=DEVICE_BUFFER_S,
        callback=copy,
    )
    stream.start()
    while arrival.wait():
        arrival.clear()
        while chunks:
            daemon.send(chunks.popleft())


if __name__ == "__main__":
    from rtloc.hw import capture  # so that the messages' classes have names the daemon can import

    for number in (signal.SIGINT, signal.SIGTERM):  # the daemon hears them too, and ends us
        signal.signal(number, signal.SIG_IGN)
    try:
        capture.main(Connection(int(sys.argv[1])))
    except (EOFError, ConnectionError):
        os._exit(0)
