"""A real-time virtual sound card: a private PulseAudio null sink, read through ALSA's plugin."""

import ctypes.util
import os
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

# PulseAudio mixes or swaps channels unless both ends name them in ALSA's order.
POSITIONS = [
    *("front-left", "front-right", "rear-left", "rear-right", "front-center", "lfe"),
    *("side-left", "side-right", *(f"aux{n}" for n in range(8))),
]

needs_sound_card = pytest.mark.skipif(
    not (
        shutil.which("pulseaudio")
        and shutil.which("paplay")
        and ctypes.util.find_library("portaudio")
    ),
    reason="needs pulseaudio, pulseaudio-utils, libasound2-plugins and libportaudio2",
)


class VirtualCard:
    """A context manager. Processes given `env` see an input named "array", once it is started."""

    def __init__(self, channel_count=8, sample_rate_hz=48_000, start=True):
        self._folder = Path(tempfile.mkdtemp(prefix="card"))  # short, as a socket's path must be
        self._map = ",".join(POSITIONS[:channel_count])
        self._sink = f"rate={sample_rate_hz} channels={channel_count} channel_map={self._map}"
        self._processes = []
        (self._folder / "alsa.conf").write_text(
            'pcm.array { type pulse device "mic.monitor" }\npcm.default { type null }\n'
        )
        self.settings = {
            "PULSE_SERVER": f"unix:{self._folder}/socket",
            "PULSE_COOKIE": f"{self._folder}/cookie",
            "ALSA_CONFIG_PATH": f"{self._folder}/alsa.conf",
        }
        self.env = os.environ | self.settings
        if start:
            self.start()

    def start(self):
        (self._folder / "socket").unlink(missing_ok=True)
        self._server = self._launch(
            *("pulseaudio", "-n", "--daemonize=no", "--exit-idle-time=-1", "--use-pid-file=no"),
            *("--disable-shm=yes", "--realtime=no", "--high-priority=no"),
            f"--load=module-null-sink sink_name=mic format=float32le {self._sink} norewinds=1",
            f"--load=module-native-protocol-unix socket={self._folder}/socket auth-anonymous=1",
        )
        deadline_s = time.monotonic() + 30
        while not (self._folder / "socket").exists():
            assert time.monotonic() < deadline_s, "PulseAudio did not start"
            time.sleep(0.02)

    def play(self, path):
        """Start playing a sound file into the card, and return the player's process."""
        return self._launch("paplay", "--device=mic", f"--channel-map={self._map}", path)

    def kill(self):
        self._server.kill()
        self._server.wait()

    def freeze(self):
        self._server.send_signal(signal.SIGSTOP)

    def thaw(self):
        self._server.send_signal(signal.SIGCONT)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._processes:
            process.kill()
            process.wait()
        shutil.rmtree(self._folder)

    def _launch(self, *command):
        private = {"HOME": str(self._folder), "XDG_RUNTIME_DIR": str(self._folder)}
        process = subprocess.Popen(command, env=self.env | private, stderr=subprocess.DEVNULL)
        self._processes.append(process)
        return process
