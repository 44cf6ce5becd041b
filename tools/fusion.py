"""The figures of fusion and of the survey: `python -m tools.fusion [PART...] [--seeds N...]`.

walker  one talker walks for a minute in a room made by pyroomacoustics, heard by three boards
survey  that walk corrects a rough site, and a second walk is then followed with it
town    three simulated KrakenSDRs, each turned by 2° at random, hear four emitters
speed   the CPU that `fuse` takes as a process, subscribed to ever more arrays

It exits 1 if a target is missed.
"""

import argparse
import json
import math
import sys
import tempfile
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyroomacoustics as pra
import tomli_w
from scipy.signal import fftconvolve

from rtloc import InputError, Pipeline
from rtloc.fuse.fuser import Fuser
from rtloc.fuse.playback import play
from rtloc.fuse.simulate import SimulatedSite
from rtloc.fuse.survey import instants, survey
from rtloc.fuse.takes import Timed
from rtloc.service.options import Options
from rtloc.service.publisher import Publisher
from tests.daemon import Daemon, free_address
from tests.fuse.sites import BOARD, estimate, heard, is_inside, misses_m, onset_of, site_of
from tests.rooms import voice

ROOM_M, RT60_S, SNR_DB, RATE_HZ = np.array([6.0, 5.0, 2.8]), 0.4, 25, 16_000
BOARDS_M = [(0.8, 0.7, 0.8), (5.2, 0.9, 1.0), (2.8, 4.4, 0.9)]
WALK_M_S, STEP_S = 0.7, 0.2  # the room's response is computed afresh at each step
COUNTS = (4, 8, 16, 32)
TOWN = Path(__file__).parents[1] / "examples/town/emitters.toml"


def walk(rng, site, seconds):
    """(where the talker is at a time, what the arrays say)."""
    corners_m = [np.array([3, 2.5, 1.6])]
    while len(corners_m) < seconds:
        corner_m = np.r_[rng.uniform([1.0, 1.2], [5.0, 3.9]), 1.6]
        corners_m += [corner_m] if math.dist(corner_m, corners_m[-1]) > 2 else []
    times_s = np.cumsum([0, *np.linalg.norm(np.diff(corners_m, axis=0), axis=1)]) / WALK_M_S

    def where_m(time_s):
        return np.array([np.interp(time_s, times_s, each) for each in np.transpose(corners_m)])

    microphones_m = np.vstack(
        [
            station.position_m + BOARD.positions_m @ _clockwise(station.heading_deg)
            for station in site.stations
        ]
    )
    hop, speech = round(STEP_S * RATE_HZ), voice(int(rng.integers(1000)), seconds)
    samples = np.zeros((len(speech) + 2 * RATE_HZ, len(microphones_m)))
    absorption, _ = pra.inverse_sabine(RT60_S, ROOM_M)
    for start in range(0, len(speech) - hop + 1, hop):
        room = pra.ShoeBox(ROOM_M, fs=RATE_HZ, materials=pra.Material(absorption), max_order=8)
        room.add_microphone_array(microphones_m.T).add_source(where_m((start + hop / 2) / RATE_HZ))
        room.compute_rir()
        for channel, [response] in enumerate(room.rir):
            piece = fftconvolve(speech[start : start + hop], response)
            samples[start : start + len(piece), channel] += piece
    samples = samples[: len(speech)] / samples.std()
    samples += rng.standard_normal(samples.shape) * 10 ** (-SNR_DB / 20)
    said = [
        Timed(each.time_s, station.name, each)
        for station, own in zip(site.stations, np.split(samples, 3, axis=1), strict=True)
        for each in Pipeline(BOARD, RATE_HZ).push((0.03 * own).astype(np.float32))
    ]
    return where_m, sorted(said, key=lambda timed: timed.time_s)


def _clockwise(heading_deg):
    cos, sin = math.cos(math.radians(heading_deg)), math.sin(math.radians(heading_deg))
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])


def positions(site, said):
    events = play(Fuser(site, "benchmark"), said, None, False)
    return [message for topic, message in events if topic == "positions" and message.time_s > 1]


def follow(site, where_m, said):
    """(each update's error, the ids that had a place)."""
    messages = positions(site, said)
    errors_m = [misses_m(each.sources, [where_m(each.time_s)])[0] for each in messages]
    return errors_m, {s.id for each in messages for s in each.sources if s.x_m is not None}


def room(seeds, parts):
    for seed in seeds:
        rng = np.random.default_rng(seed)
        site = site_of(BOARDS_M, BOARD, rng.uniform(-180, 180, 3).tolist())
        where_m, said = walk(rng, site, 60)
        errors_m, ids = follow(site, where_m, said)
        median_m, most_m = np.median(errors_m), np.quantile(errors_m, 0.95, method="higher")
        if "walker" in parts:
            result = f"median {median_m:.2f} m, 95% within {most_m:.2f} m, {len(ids)} id"
            yield f"walker {seed}", result, most_m <= 0.25 and len(ids) == 1
        if "survey" in parts:
            yield f"survey {seed}", *_survey(rng, site, said)


def _survey(rng, site, said):
    turn = rng.uniform(0, math.tau)
    stations = [
        replace(
            station,
            position_m=station.position_m
            + (n > 1) * 0.3 * np.array([np.cos(turn), np.sin(turn), 0]),
            heading_deg=station.heading_deg + rng.choice([-20, 20]),
        )
        for n, station in enumerate(site.stations)
    ]
    rough = replace(site, stations=tuple(stations))
    try:
        found = survey(rough, instants(rough, said)).stations
    except InputError as error:
        return str(error), False
    second = walk(rng, site, 20)
    true_m, found_m = (
        np.median(follow(each, *second)[0]) for each in (site, replace(site, stations=found))
    )
    headings = ", ".join(
        f"{(new.heading_deg - old.heading_deg + 180) % 360 - 180:+.1f} ± {new.heading_std_deg:.1f}"
        for new, old in zip(found, site.stations, strict=True)
    )
    off_m = math.dist(found[2].position_m, site.stations[2].position_m)
    result = f"{found_m:.3f} m against {true_m:.3f} m; headings {headings}°; "
    return f"{result}place {off_m:.2f} ± {found[2].position_std_m:.2f} m", found_m <= 1.5 * true_m


def town():
    simulated = SimulatedSite.load(TOWN)
    simulated.scene.duration_s = 2.0
    said, site = list(simulated.timeline(Options())), simulated.site
    truth_m = [(each["x_m"], each["y_m"]) for each in simulated.truth(1.0)]
    inside, errors_m = [], []
    for turns_deg in np.random.default_rng(0).normal(0, 2, (100, 3)):
        stations = [
            replace(station, heading_deg=station.heading_deg + turn_deg)
            for station, turn_deg in zip(site.stations, turns_deg, strict=True)
        ]
        sources = positions(replace(site, stations=stations), said)[-1].sources
        errors_m += misses_m(sources, truth_m)
        placed = [source for source in sources if source.x_m is not None]
        inside += [any(is_inside(source, *point_m) for source in placed) for point_m in truth_m]
    result = f"{np.mean(inside):.0%} within their 95% regions, median {np.median(errors_m):.0f} m"
    yield "town", result, np.mean(inside) >= 0.92


def speed(seconds=15):
    for count in COUNTS:
        turns = np.arange(count) * math.tau / count
        site = site_of(np.c_[3 + 4 * np.sin(turns), 2.5 + 4 * np.cos(turns), np.full(count, 0.9)])
        share, counts = _load(site, seconds)
        result = (
            f"{share:.1%} of a core, 3 sources in {np.mean(np.equal(counts, 3)):.0%} of updates"
        )
        yield f"{count} arrays", result, count != 16 or share < 0.1


def _load(site, seconds):
    """The arrays' messages are made up, and sent over real sockets. One onset in five is noise."""
    rng, talkers_m = np.random.default_rng(0), [(2, 3.2, 1.5), (4.1, 2, 1.2), (2.2, 1.4, 1.7)]
    with ExitStack() as held:
        publishers = [held.enter_context(Publisher(free_address())) for _ in site.stations]
        arrays = [
            {"name": s.name, "array": "circle:6x0.05", "position_m": s.position_m.tolist()}
            | {"address": publisher.address}
            for s, publisher in zip(site.stations, publishers, strict=True)
        ]
        folder = Path(held.enter_context(tempfile.TemporaryDirectory()))
        (folder / "site.toml").write_text(tomli_w.dumps({"arrays": arrays}))
        fuse = held.enter_context(Daemon("fuse", folder / "site.toml", "--out", folder / "log"))
        fuse.next("status")
        began_s, used_s = time.monotonic(), _cpu_s(fuse.process.pid)
        for step in range(20 * seconds):
            time.sleep(max(began_s + step / 20 - time.monotonic(), 0))
            talker = rng.integers(3)
            for station, publisher in zip(site.stations, publishers, strict=True):
                sources = [
                    heard(station, p, n, rng.normal(0, 0.5)) for n, p in enumerate(talkers_m)
                ]
                error_deg = rng.normal(0, 3) if rng.random() < 0.8 else rng.uniform(0, 360)
                onset = onset_of(sources[talker], error_deg, 10 ** rng.uniform(-0.5, 1))
                publisher.send("estimate", estimate(step / 20, sources, onsets=[onset]))
        share = (_cpu_s(fuse.process.pid) - used_s) / (time.monotonic() - began_s)
        lines = (folder / "log").read_text().splitlines()[20:-1]
        return share, [json.loads(line)["count"] for line in lines]


def _cpu_s(pid):
    """Of all of a process's threads, on Linux."""
    tasks = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(path.read_text().split()[0]) for path in tasks) / 1e9


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("parts", nargs="*", default=["walker", "survey", "town", "speed"])
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    args = parser.parse_args()
    parts = [room(args.seeds, args.parts)] if {"walker", "survey"} & set(args.parts) else []
    parts += [part() for part in (town, speed) if part.__name__ in args.parts]
    missed = False
    for name, result, met in (row for part in parts for row in part):
        print(f"{name:10} {result}{'' if met else ', missed'}", flush=True)
        missed |= not met
    sys.exit(missed)


if __name__ == "__main__":
    main()
