"""Run the service's loop through hours of stream at full speed, with a fault every minute.

    python -m tools.soak [--hours 24]       memory and accuracy, hour by hour
    python -m tools.soak --lengths          `rtloc replay`'s peak memory on 1 and 60 minutes
    python -m tools.soak --lengths --audio  the same, writing each source's sound

The built-in scene repeats, and the messages go to a log and to a subscriber that never reads.
Estimates are scored from `RECOVERY_S` after each fault. The exit status is 1 if memory grew or
accuracy fell.
"""

import argparse
import contextlib
import itertools
import logging
import os
import sys
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import soundfile
from threadpoolctl import threadpool_limits

from rtloc.array.array import Array
from rtloc.hw.hints import Hints
from rtloc.hw.sim.scene import BUILT_IN, Scene
from rtloc.hw.sim.simulator import Simulator
from rtloc.hw.source import Block, Outage, SampleSource
from rtloc.service.log import Log
from rtloc.service.loop import Loop
from rtloc.service.options import Options
from rtloc.service.publisher import Publisher
from rtloc.service.subscriber import Subscriber
from tests.daemon import Process, resident_mb

FAULTS = ("gap", "outage", "nan", "infinity", "clipping", "silence", "burst", "dead channel")
FAULT_EVERY_S = 61  # shares no factor with the scene's length, so faults fall all over it
FAULT_S = 2
RECOVERY_S = 3
ONSET_S, RELEASE_S = 0.3, 1.2
MAX_GROWTH_MB = 5


class Faulty(SampleSource):
    """One pass of the scene, over and over in blocks of a second, with each fault in turn."""

    def __init__(self, seconds, faults):
        scene = Scene.load(BUILT_IN)
        self.array = Array.load(scene.array)
        self.simulator = Simulator(scene, Hints.of(self.array))
        self.sample_rate_hz, self.channel_count = self.simulator.sample_rate_hz, len(self.array)
        self.period_s = round(scene.repeat_s)
        samples = self.simulator.render(0, round(self.period_s * self.sample_rate_hz))
        self.pieces = np.split(samples, self.period_s)
        self._seconds, self._faults = seconds, faults
        self.injected = Counter()

    def __iter__(self):
        rng, lost_frames = np.random.default_rng(0), 0
        for second in range(self._seconds):
            samples, (number, since_s) = (
                self.pieces[second % self.period_s],
                divmod(second, FAULT_EVERY_S),
            )
            fault = (
                FAULTS[number % len(FAULTS)]
                if self._faults and number and since_s < FAULT_S
                else None
            )
            self.injected[fault] += since_s == 0
            if fault in ("gap", "outage"):
                lost_frames += len(samples)
                yield from [Outage("unplugged")] * (fault == "outage")
                continue
            yield Block(spoil(samples, fault, rng), self.sample_rate_hz, lost_frames=lost_frames)
            lost_frames = 0


def spoil(samples, fault, rng):
    if fault in ("nan", "infinity"):
        spoilt = samples.copy()
        spoilt.flat[rng.integers(samples.size, size=5)] = np.nan if fault == "nan" else np.inf
        return spoilt
    if fault == "dead channel":
        return samples * (np.arange(samples.shape[1]) != 3)
    gain = {"clipping": 1e3, "silence": 0, "burst": 1e5}.get(fault, 1)
    return np.clip(samples * gain, -1, 1) if fault == "clipping" else samples * gain


def steady_truth(source):
    """The true bearings at each update of one pass, or None just after a source starts or stops."""
    truths = [source.simulator.truth(step / 20) for step in range(20 * source.period_s)]
    ids = [{each["id"] for each in truth} for truth in truths]
    return [
        [each["theta_deg"] for each in truth]
        if ids[step] <= ids[step - round(20 * ONSET_S)]
        and all(ids[step - back] <= ids[step] for back in range(round(20 * RELEASE_S) + 1))
        else None
        for step, truth in enumerate(truths)
    ]


def hours(source):
    """(resident MB, share of right counts, mean bearing error in degrees) after each hour."""
    truths, tally, hour = steady_truth(source), defaultdict(float), 1
    log = Log("jsonl", Path(os.devnull))
    with Publisher("tcp://127.0.0.1:*") as publisher, Subscriber([publisher.address]):
        publisher.await_subscriber("estimate")
        for topic, message in Loop(source.array, Options(), 0, publisher.wanted).follow(
            source, "soak"
        ):
            publisher.send(topic, message)
            if topic != "estimate":
                continue
            log.send(topic, message)
            truth = truths[round(20 * message.time_s) % len(truths)]
            if truth is not None and message.time_s % FAULT_EVERY_S > FAULT_S + RECOVERY_S:
                tally["scored"] += 1
                if message.count == len(truth):
                    found = sorted(each.theta_deg for each in message.sources)
                    tally["right"] += 1
                    tally["sources"] += len(truth)
                    tally["error"] += sum(
                        abs(a - b) for a, b in zip(found, sorted(truth), strict=True)
                    )
            if message.time_s >= 3600 * hour - FAULT_S - RECOVERY_S:
                yield (
                    resident_mb(),
                    tally["right"] / tally["scored"],
                    tally["error"] / tally["sources"],
                )
                tally, hour = defaultdict(float), hour + 1


def soak(count):
    print("hour   resident MB  count right  bearing error °")
    (clean,) = hours(Faulty(3600, faults=False))
    print("clean  {:11.1f}  {:11.4f}  {:15.3f}".format(*clean), flush=True)
    source, results = Faulty(3600 * count, faults=True), []
    for hour, result in enumerate(hours(source), 1):
        print("{:5}  {:11.1f}  {:11.4f}  {:15.3f}".format(hour, *result), flush=True)
        results.append(result)
    print("faults:", ", ".join(f"{source.injected[fault]} {fault}" for fault in FAULTS))
    memory_mb, right, error_deg = np.transpose(results)
    flat = memory_mb[-1] - memory_mb[0] < MAX_GROWTH_MB
    return flat and right.min() > clean[1] - 0.01 and error_deg.max() < 1.1 * clean[2]


def lengths(audio):
    source, peaks_mb = Faulty(0, faults=False), []
    for minutes in (1, 1, 60):  # the first warms the caches
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "long.wav")
            with soundfile.SoundFile(
                path, "w", round(source.sample_rate_hz), len(source.array)
            ) as wav:
                for piece in itertools.islice(itertools.cycle(source.pieces), 60 * minutes):
                    wav.write(piece)
            clips = ("--audio", Path(folder, "clips"), "--keep-gb", 0.1) if audio else ()
            array = Scene.load(BUILT_IN).array
            peaks_mb.append(peak_mb("replay", path, "--array", array, "--jsonl", *clips))
    print("peak resident memory: {:.1f} MB for 1 minute, {:.1f} MB for 60".format(*peaks_mb[1:]))
    return peaks_mb[2] - peaks_mb[1] < MAX_GROWTH_MB


def peak_mb(*arguments):
    """Sampled, because the kernel's own peak for a child starts from its parent's size."""
    peak = 0.0
    with Process(*arguments) as command:
        while command.process.poll() is None:
            with contextlib.suppress(IndexError):  # it has just ended
                peak = max(peak, resident_mb(command.process.pid))
            time.sleep(0.01)
        assert command.process.returncode == 0, command.stderr
    return peak


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--hours", type=int, default=24)
    parser.add_argument("--lengths", action="store_true")
    parser.add_argument("--audio", action="store_true")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)  # each fault would be announced
    with threadpool_limits(1):
        sys.exit(not (lengths(arguments.audio) if arguments.lengths else soak(arguments.hours)))
