"""A sound card, through PortAudio in a child process that is replaced whenever it fails."""

import contextlib
import multiprocessing
import subprocess
import sys
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from rtloc.errors import InputError
from rtloc.hw import capture
from rtloc.hw.capture import Chunk, Ready, Trouble
from rtloc.hw.pacing import Pacing
from rtloc.hw.source import MAX_BACKLOG_S, PATIENCE_S, POLL_S, Block, Outage, SampleSource

OPEN_S = 8.0  # a child that has delivered nothing by now is replaced
STALL_S = 2.0  # likewise, once it has
RETRY_S = 1.0


class Device(NamedTuple):
    number: int
    name: str
    channel_count: int
    sample_rate_hz: float
    default: bool


def input_devices() -> list[Device]:
    try:
        import sounddevice
    except OSError:
        raise InputError(capture.INSTALL_HINT) from None
    keys = ("index", "name", "max_input_channels", "default_samplerate")
    default = sounddevice.default.device[0]
    return [
        Device._make([*(device[key] for key in keys), device["index"] == default])
        for device in sounddevice.query_devices()
        if device["max_input_channels"]
    ]


class SoundCard(SampleSource):
    """The input whose name contains `name`, or the default one, at its own rate unless given.

    A device that is missing, dies or freezes is an outage, and its absence counts as lost frames.
    """

    live = True

    def __init__(self, name: str | None, sample_rate_hz: float | None, channel_count: int) -> None:
        self.sample_rate_hz, self.channel_count = sample_rate_hz, channel_count
        self._name = name
        self._pacing: Pacing[bytes] | None = None
        self._next_frame: int | None = None
        self._reason: str | None = None
        self._child: subprocess.Popen[bytes] | None = None
        self._spawn()
        self._heed(self._receive(PATIENCE_S))

    def __iter__(self) -> Iterator[Block | Outage]:
        heard_s = time.monotonic()
        self._begin()
        while True:
            chunk = self._heed(self._receive(POLL_S))
            for block in self._blocks(chunk) if chunk else ():
                self._reason = None
                yield block
                heard_s = time.monotonic()
            if self._reason or time.monotonic() - heard_s > PATIENCE_S:
                yield Outage(self._reason or "the sound card is sending no samples")
            if not chunk and time.monotonic() > self._replace_s:
                self.close()
                self._spawn()
                self._begin()

    def close(self) -> None:
        if self._child:
            self._child.kill()
            self._pipe.close()
            self._child.poll()  # not `wait`: a process can hang in a driver. Popen reaps it later
            self._child = None

    def _spawn(self) -> None:
        self._pipe, theirs = multiprocessing.Pipe()
        self._pipe.send((self._name, self.sample_rate_hz, self.channel_count))
        with theirs:
            self._child = subprocess.Popen(
                [sys.executable, "-P", "-m", capture.__name__, str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,  # ALSA is noisy, and failures come back as `Trouble`
                pass_fds=[theirs.fileno()],
            )
        if self._pacing:
            self._pacing.reopen()

    def _begin(self) -> None:
        self._replace_s = time.monotonic() + (OPEN_S if self._child else 0)
        with contextlib.suppress(OSError):  # a child that has ended has left word of why
            self._pipe.send("begin")

    def _receive(self, timeout_s: float) -> Any:
        if self._child is None:
            time.sleep(timeout_s)
            return None
        try:
            return self._pipe.recv() if self._pipe.poll(timeout_s) else None
        except (EOFError, OSError):
            return Trouble("the sound card's driver stopped; opening it again", lasting=False)

    def _heed(self, message: Ready | Trouble | Chunk | None) -> Chunk | None:
        """Act on what the child says, and pass on any samples."""
        match message:
            case Chunk():
                self._replace_s = time.monotonic() + STALL_S
                return message
            case Ready(sample_rate_hz):
                self.sample_rate_hz = sample_rate_hz
            case Trouble(reason, lasting):
                self.close()
                if lasting and self._pacing is None:  # once it has worked, it may work again
                    raise InputError(reason)
                self._reason, self._replace_s = reason, time.monotonic() + RETRY_S
        return None

    def _blocks(self, chunk: Chunk) -> Iterator[Block]:
        assert self.sample_rate_hz and self.channel_count
        self._pacing = self._pacing or Pacing(self.sample_rate_hz)
        frames = len(chunk.data) // (4 * self.channel_count)
        placed = self._pacing.take(
            chunk.data, chunk.first_frame, frames, chunk.arrived_s, chunk.overflow
        )
        for data, first_frame, time_s in placed:
            age_s = time.monotonic() - time_s
            if age_s > MAX_BACKLOG_S:
                continue
            samples = np.frombuffer(data, np.float32).reshape(-1, self.channel_count)
            lost_frames = 0 if self._next_frame is None else first_frame - self._next_frame
            self._next_frame = first_frame + len(samples)
            yield Block(samples, self.sample_rate_hz, None, time.time() - age_s, lost_frames)
