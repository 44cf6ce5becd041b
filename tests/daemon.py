"""The real `rtloc` process, and a subscriber made of nothing but pyzmq and msgpack."""

import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import msgpack
import zmq

RTLOC = [sys.executable, "-m", "rtloc"]
PATIENCE_S = 180  # a first run compiles every kernel, perhaps on a busy machine


def rtloc(*arguments, **keywords):
    """Run a command to its end."""
    command = [*RTLOC, *map(str, arguments)]
    keywords = {"capture_output": True, "text": True, "timeout": 2 * PATIENCE_S} | keywords
    return subprocess.run(command, **keywords)


def free_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"tcp://127.0.0.1:{probe.getsockname()[1]}"


def eventually(condition):
    deadline_s = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline_s, "it never happened"
        time.sleep(0.02)
    return result


def resident_mb(pid="self"):
    """Resident memory, on Linux."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.split("VmRSS:")[1].split()[0]) / 1024


def children(pid):
    """The ids of a process's children, on Linux."""
    found = []
    for task in Path(f"/proc/{pid}/task").glob("*"):
        with suppress(OSError):  # the thread has just ended
            found += map(int, (task / "children").read_text().split())
    return found


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


class Process:
    """A command in the background, as a context manager."""

    def __init__(self, *arguments, **keywords):
        self._errors = tempfile.NamedTemporaryFile()  # noqa: SIM115
        keywords = {"stdout": subprocess.DEVNULL, "stderr": self._errors} | keywords
        self.process = subprocess.Popen([*RTLOC, *map(str, arguments)], **keywords)

    @property
    def stderr(self):
        return Path(self._errors.name).read_text()

    def stop(self, number=signal.SIGTERM):
        """The exit status after a signal."""
        self.process.send_signal(number)
        return self.process.wait(PATIENCE_S)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self._errors.close()


class Daemon(Process):
    """A command that publishes at a free address. `heard` keeps each topic's messages so far."""

    def __init__(self, *arguments, topics=("estimate", "status"), address=None, **keywords):
        self.address = address or free_address()
        self.heard = {topic: [] for topic in topics}
        self._socket = zmq.Context.instance().socket(zmq.SUB)
        self._socket.reconnect_ivl = 10
        for topic in topics:
            self._socket.subscribe(topic)
        self._socket.connect(self.address)
        super().__init__(*arguments, "--publish", self.address, **keywords)

    def next(self, topic, condition=lambda message: True):
        """The next message on `topic` that meets `condition`."""
        deadline_s = time.monotonic() + PATIENCE_S
        while time.monotonic() < deadline_s:
            ended = self.process.poll() is not None
            if not self._socket.poll(200):
                assert not ended, f"rtloc has exited: {self.stderr}"
                continue
            name, body = self._socket.recv_multipart()
            self.heard[name.decode()].append(message := msgpack.unpackb(body))
            if name.decode() == topic and condition(message):
                return message
        raise AssertionError(f"no such {topic}; the last was {self.heard[topic][-1:]}")

    def state(self, state):
        return self.next("status", lambda status: status["state"] == state)

    def __exit__(self, *_):
        self._socket.close(linger=0)
        super().__exit__()
