"""Time the daemon's reactions to a failing sound card and to signals, in wall time.

    python -m tools.faults

It needs PulseAudio, for the virtual card. The exit status is 1 if any reaction was too slow.
"""

import os
import sys
import tempfile
import time

from tests.daemon import Daemon
from tests.soundcard import VirtualCard
from tests.takes import ARRAY

NOTICE_S, RESUME_S, STOP_S = 2, 5, 2


def timed(*steps):
    began_s = time.monotonic()
    for step in steps:
        step()
    return time.monotonic() - began_s


def card_rows():
    run = ("run", "mic:array", "--array", ARRAY, "--rate", 48_000)
    with VirtualCard(start=False) as card, Daemon(*run, env=card.env) as daemon:

        def absent():
            daemon.state("no_input")

        def estimate():
            daemon.next("estimate")

        absent()
        yield "card appears: estimates", timed(card.start, estimate), RESUME_S
        for fault, fail, mend in [
            ("killed", card.kill, card.start),
            ("frozen", card.freeze, card.thaw),
        ]:
            yield f"card {fault}: no_input", timed(fail, absent), NOTICE_S
            time.sleep(10)
            yield "card returns: estimates", timed(mend, estimate), RESUME_S
        timed(card.freeze, absent)
        yield "SIGTERM, card frozen", timed(lambda: stop(daemon)), STOP_S


def first_run_rows():
    for work, cache, array, waits_s in [
        ("compiling", "NUMBA_CACHE_DIR", ARRAY, (0, 1.5, 3, 6)),
        ("training", "RTLOC_CACHE_DIR", "circle:48x0.3", (0, 0.5, 1)),
    ]:
        slowest_s = 0.0
        for wait_s in waits_s:
            with (
                tempfile.TemporaryDirectory() as cold,
                Daemon("run", "sim", "--array", array, env=os.environ | {cache: cold}) as daemon,
            ):
                daemon.state("starting")
                time.sleep(wait_s)
                slowest_s = max(slowest_s, timed(lambda: stop(daemon)))
        yield f"SIGTERM, {work} (slowest of {len(waits_s)})", slowest_s, STOP_S


def stop(daemon):
    assert daemon.stop() == 0, daemon.stderr


if __name__ == "__main__":
    slow = False
    for rows in (card_rows, first_run_rows):
        for event, took_s, limit_s in rows():
            print(f"{event:36} {took_s:5.2f} s  (limit {limit_s} s)", flush=True)
            slow |= took_s > limit_s
    sys.exit(slow)
