"""Does `rtloc run` keep up with a KrakenSDR at its defaults: five channels at 2.4 MS/s?

    python -m tools.kraken_minute [--seconds 60] [-- OPTIONS FOR RUN]

A loopback server makes frames by the clock and, like Heimdall, drops those that are not collected
in time. The exit status is 1 if any was lost once estimates had begun.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
from collections.abc import Iterator

import msgpack
import zmq

from tools.heimdall import Heimdall, circle_samples

RATE_HZ = 2_400_000
FRAMES = 1 << 20
FRAME_S = FRAMES / RATE_HZ
ANGLES_DEG = (30.0, 100.0, 250.0)
ARRAY = f"kraken-circle:{0.35 * 299_792_458 / 433e6:.6f}"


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

    server = Heimdall(circle_samples(ANGLES_DEG, FRAMES, seed=0), RATE_HZ, 433_000_000, 157)
    estimates, statuses, first = [], [], 0
    with server, tempfile.TemporaryDirectory() as folder:
        address = f"ipc://{folder}/rtloc"
        command = [sys.executable, "-c", "from rtloc.cli import main; main()", "run", server.url]
        command += ["--array", ARRAY, "--publish", address, *flags.options]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as daemon:
            try:
                for topic, message in listen(address, daemon):
                    (estimates if topic == b"estimate" else statuses).append(message)
                    first = first if estimates else server.counter
                    if (server.counter - first) * FRAME_S > flags.seconds:
                        break
            finally:
                last = server.counter
                daemon.terminate()

    dropped = sum(first < counter <= last for counter in server.dropped)
    early = sum(counter <= first for counter in server.dropped)
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    bearings = sorted(round(source["theta_deg"] % 360, 2) for source in estimates[-1]["sources"])
    print(f"frames made {last}, dropped {early} while starting and {dropped} after")
    print(f"frames_lost in status {statuses[-1]['frames_lost']}, estimates {len(estimates)}")
    print(f"bearings {bearings}, true {sorted(-angle % 360 for angle in ANGLES_DEG)}")
    print(f"CPU {usage.ru_utime + usage.ru_stime:.1f} s with start-up, {usage.ru_maxrss >> 10} MB")
    sys.exit(bool(dropped or statuses[-1]["frames_lost"]))


if __name__ == "__main__":
    main()
