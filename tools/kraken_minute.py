"""Does `rtloc run` keep up with a KrakenSDR at its defaults: five channels at 2.4 MS/s?

    python -m tools.kraken_minute [--seconds 60] [-- OPTIONS FOR RUN]

A loopback server makes frames by the clock and, like Heimdall, drops those that are not collected
before the next is ready. The exit status is 1 if any was lost once estimates had begun.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator

import msgpack
import numpy as np
import zmq

from tools.heimdall import Server, circle_samples, header

RATE_HZ = 2_400_000
FRAMES = 1 << 20
FRAME_S = FRAMES / RATE_HZ
ANGLES_DEG = (30.0, 100.0, 250.0)
ARRAY = f"kraken-circle:{0.35 * 299_792_458 / 433e6:.6f}"


def paced(payload: bytes, served: list[int]) -> Iterator[tuple[bytes, bytes]]:
    """The newest whole frame at each request, or else the next. Counters go into `served`."""
    began_s, counter = time.time(), 0
    while True:
        counter = max(counter + 1, int((time.time() - began_s) / FRAME_S))
        end_s = began_s + counter * FRAME_S
        time.sleep(max(end_s - time.time(), 0))
        served.append(counter)
        yield header(5, FRAMES, counter=counter, end_ms=round(end_s * 1e3)), payload


def listen(address: str, daemon: subprocess.Popen[bytes]) -> Iterator[tuple[bytes, dict]]:
    with zmq.Context() as context, context.socket(zmq.SUB) as socket:
        socket.subscribe("estimate")
        socket.subscribe("status")
        socket.connect(address)
        while daemon.poll() is None:
            if socket.poll(200):
                topic, body = socket.recv_multipart()
                yield topic, msgpack.unpackb(body)
    sys.exit("rtloc stopped")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("options", nargs="*")
    flags = parser.parse_args()

    payload = circle_samples(ANGLES_DEG, FRAMES, seed=0).T.tobytes()
    served: list[int] = []
    estimates, statuses, first = [], [], 0
    with Server(paced(payload, served)) as server, tempfile.TemporaryDirectory() as folder:
        address = f"ipc://{folder}/rtloc"
        command = [sys.executable, "-c", "from rtloc.cli import main; main()", "run", server.url]
        command += ["--array", ARRAY, "--publish", address, *flags.options]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as daemon:
            try:
                for topic, message in listen(address, daemon):
                    (estimates if topic == b"estimate" else statuses).append(message)
                    first = first if estimates else len(served)
                    if (len(served) - first) * FRAME_S > flags.seconds:
                        break
            finally:
                daemon.terminate()

    gaps = np.diff(served) - 1
    early, dropped = int(gaps[:first].sum()), int(gaps[first:].sum())
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    bearings = sorted(round(source["theta_deg"] % 360, 2) for source in estimates[-1]["sources"])
    print(f"frames served {len(served)}, dropped {early} while starting and {dropped} after")
    print(f"frames_lost in status {statuses[-1]['frames_lost']}, estimates {len(estimates)}")
    print(f"bearings {bearings}, true {sorted(-angle % 360 for angle in ANGLES_DEG)}")
    print(f"CPU {usage.ru_utime + usage.ru_stime:.1f} s with start-up, {usage.ru_maxrss >> 10} MB")
    sys.exit(bool(dropped or statuses[-1]["frames_lost"]))


if __name__ == "__main__":
    main()
