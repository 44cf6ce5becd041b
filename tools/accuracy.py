"""The figures in docs/accuracy.md that the scoreboard's own commands do not print.

    python -m tools.accuracy [--scoreboard FOLDER] [--seed N] [TABLE...]

It takes the scoreboard's scenes and its scoring as they are, but pushes the samples through a
`Pipeline` in this process, so that stages which no option reaches can be left out too.
"""

import argparse
import importlib
import sys
from dataclasses import asdict
from itertools import groupby, product
from pathlib import Path
from unittest.mock import patch

import numpy as np
import soundfile
from scipy.signal import lfilter
from threadpoolctl import threadpool_limits

from rtloc import Array, Pipeline
from rtloc.pipeline import wideband
from rtloc.track.reach import reach_m
from rtloc.wideband.features import FEATURES, ONSET
from rtloc.wideband.refine import PASSES
from tests.rooms import apart_deg, circle, diffuse, noisy, open_air, point, replay
from tools.fans import fan_scenes
from tools.other_arrays import other_arrays

ABLATED = {"score": ("office", "tabletop", "hall", "line-rooms"), "field": ("over-a-fan", "echoic")}
SHAPES = ("circle:8x0.05", "line:4x0.05", "circle:8x0.1", "line:8x0.04", "line:5x0.08")
SHAPES += ("line:8x0.08", "circle:8x0.25", "line:8x0.12", "line:16x0.13")


def with_classifiers(change):
    """A patch that passes each detector's classifier through `change`."""
    judges = wideband.judges()
    changed = tuple(change(*pair) for pair in enumerate(judges.classifiers))
    return patch.object(wideband, "judges", lambda: judges._replace(classifiers=changed))


def trusting(detector, classifier):
    """Every peak of the onsets is a varying source."""
    third = np.zeros_like(classifier.classes.third)
    third[-1, 2] = 10
    classes = classifier.classes._replace(third=third)
    return classifier._replace(classes=classes) if detector == ONSET else classifier


def without_areg(_, classifier):
    """The feature that holds AREG's verdict stays half-way between no and yes."""
    first, row = classifier.classes.first.copy(), FEATURES.names.index("above_gap")
    first[-1] += first[row] / 2
    first[row] = 0
    return classifier._replace(classes=classifier.classes._replace(first=first))


def variants():
    """(name, options, a patch) for the default, and for each method swapped or left out."""
    nothing = patch.dict({})
    yield "Default", {}, nothing
    yield "Without AREG's feature", {}, with_classifiers(without_areg)
    even = wideband.judges()._replace(proof=0.5)
    yield "A threshold of 0.5, not T-GANE's", {}, patch.object(wideband, "judges", lambda: even)
    for name in ("AREG", "T-GANE"):
        options = {"counter": name.lower().replace("-", "")}
        yield f"{name}'s gap in place of the classifier", options, with_classifiers(trusting)
    yield "No PCA-MSVR", {}, patch.dict(PASSES, auto=(0, 1))
    yield "Two more Gauss-Newton steps in its place", {}, patch.dict(PASSES, auto=(0, 3))
    yield "Neither: the grid point", {}, patch.dict(PASSES, auto=(0, 0))


def run(scene, **options):
    pipeline = Pipeline(Array(scene.positions_m), scene.rate, **options)
    return pipeline.push(scene.samples * scene.gain)


def scored(board, scenes, script="score", **options):
    tally = board[script].tally
    return board["score"].figures(tally(s, [*map(asdict, run(s, **options))]) for s in scenes)


def scenes_of(board, script, name, seed):
    return board[script].SETS[name](np.random.default_rng([seed, *name.encode()]))


def ablation(board, seed):
    sets = {
        name: (script, list(scenes_of(board, script, name, seed)))
        for script, names in ABLATED.items()
        for name in names
    }
    print(f"| | {' | '.join(sets)} | Errors in line-rooms |\n" + "|---" * (len(sets) + 2) + "|")
    for name, options, change in variants():
        with change:
            rows = {k: scored(board, made, script, **options) for k, (script, made) in sets.items()}
        cells = [f"{row['count']:.2f} / {row['found']:.2f}" for row in rows.values()]
        cells.append("{angle:.2f}°, {range:.1%}".format(**rows["line-rooms"]))
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def arrays(board, seed):
    print("| Array | Count | Found | Ghosts | Angle | Covered |\n|---|---|---|---|---|---|")
    scenes = other_arrays(board["scenes"], np.random.default_rng(seed))
    for name, group in groupby(scenes, lambda scene: scene.name):
        cells = "{count:.2f} | {found:.2f} | {ghosts:.2f} | {angle:.1f}° | {covered:.2f}"
        print(f"| {name} | {cells.format(**scored(board, group))} |")


def fans(board, seed):
    print("| Fans | Count | Found | Misled | Angle | Honest |\n|---|---|---|---|---|---|")
    scenes = fan_scenes(board["field"], np.random.default_rng(seed))
    for name, group in groupby(scenes, lambda scene: scene.name):
        cells = "{count:.2f} | {found:.2f} | {misled:.2f} | {angle:.1f}° | {honest:.2f}"
        print(f"| {name} | {cells.format(**scored(board, group, 'field'))} |", flush=True)


def wiring(board, seed):
    """Every correctly wired recording of the scoreboard, and any that is accused."""
    recordings = 0
    for script in ("score", "field"):
        for name in board[script].SETS.keys() - {"miswired"}:
            for scene in scenes_of(board, script, name, seed):
                array, said = Array(scene.positions_m), set()
                pipeline = Pipeline(array, scene.rate, carrier_hz=scene.carrier_hz)
                samples = scene.samples * (1 if scene.carrier_hz else scene.gain)
                for block in np.array_split(samples, round(10 * len(samples) / scene.rate)):
                    pipeline.push(block)
                    said |= {pipeline.fault, *(channel.health for channel in pipeline.channels)}
                recordings += 1
                if accusations := said - {None, "ok", "silent"}:
                    print(name, scene.name, accusations)
    print(f"Wiring: {recordings} recordings; any that were accused are above")


def one_bearing(board, seed):
    """`office` positions 5 and 8, which are 0.5° and 30 cm apart, with ten pairs of sentences."""
    scenes = board["scenes"]
    truth = {5: scenes.Truth(-2.10, 0.538), 8: scenes.Truth(-1.65, 0.836)}
    files = {k: scenes.DATA / "office" / f"rir_source_{k}.wav" for k in truth}
    responses = {k: soundfile.read(path)[0] for k, path in files.items()}
    rng, channels = np.random.default_rng(seed), list(range(2, 32, 4))
    takes = scenes.office_scenes(rng, responses, truth, [(5, 8)] * 10, channels)
    estimates = [estimate for take in takes for estimate in run(take)[30:]]
    pairs_m = [sorted(s.range_m or np.inf for s in e.sources) for e in estimates if e.count == 2]
    shares = np.bincount([estimate.count for estimate in estimates]) / len(estimates)
    error = np.median(np.abs(np.array(pairs_m) / [0.538, 0.836] - 1))
    print(f"One bearing: counts from 0 up {shares.round(2)}; median range error {error:.1%}")


def drones(_, seed):
    """Steady noise that circles three boards in the open, 10, 20 and 30 dB over diffuse noise."""
    print("| Degrees a second | Found | Angle | Runs with one id |\n|---|---|---|---|")
    rng = np.random.default_rng(seed)
    boards_m = circle(4, 0.032), circle(6, 0.045), circle(8, 0.1)
    for turn_deg_s in (5, 10, 20, 40):
        misses_deg, ids = [], []
        for positions_m, snr_db in product(boards_m, (10, 20, 30)):
            path_deg = rng.uniform(0, 360) + turn_deg_s * np.arange(128_000) / 16_000
            sound = lfilter([1], [1, -0.7], rng.standard_normal(len(path_deg)))
            heard = open_air(positions_m, point(path_deg, 3), sound)
            around = diffuse(positions_m, 8)
            samples = heard / heard.std() + around / around.std() * 10 ** (-snr_db / 20)
            estimates = replay(positions_m, noisy(samples, 50) / 30)[30:]
            for estimate in estimates:
                true_deg = path_deg[0] + turn_deg_s * estimate.time_s
                said_deg = [source.theta_deg for source in estimate.sources]
                misses_deg.append(min((apart_deg(s, true_deg) for s in said_deg), default=180))
            ids.append(len({source.id for each in estimates for source in each.sources}))
        cells = f"{np.mean(np.less(misses_deg, 10)):.2f} | {np.median(misses_deg):.1f}°"
        print(f"| {turn_deg_s} | {cells} | {ids.count(1)} of {len(ids)} |")


def reaches(*_):
    print("| Array | Aperture | Reach |\n|---|---|---|")
    for name in SHAPES:
        array = Array.load(name)
        print(f"| `{name}` | {100 * array.geometry.aperture_m:.0f} cm | {reach_m(array):.1f} m |")


def main():
    every = ablation, arrays, fans, wiring, one_bearing, drones, reaches
    tables = {table.__name__: table for table in every}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help=f"default: {', '.join(tables)}")
    parser.add_argument("--scoreboard", type=Path, default=Path("../shared/scoreboard"))
    parser.add_argument("--seed", type=int, default=21)
    args = parser.parse_args()
    sys.path.insert(0, str(args.scoreboard))
    sys.dont_write_bytecode = True
    board = {name: importlib.import_module(name) for name in ("score", "field", "scenes")}
    for name in args.tables or tables:
        tables[name](board, args.seed)
        print()


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
