"""The figures in docs/accuracy.md that the scoreboard's own command does not print.

    python -m tools.accuracy [--scoreboard FOLDER]

It takes the scoreboard's scenes and its scoring as they are, but pushes the samples through a
`Pipeline` in this process, so that stages which no option reaches can be left out too.
"""

import argparse
import importlib
import sys
from dataclasses import asdict
from itertools import groupby
from pathlib import Path
from unittest.mock import patch

import numpy as np
import soundfile
from threadpoolctl import threadpool_limits

from rtloc import Array, Pipeline
from rtloc.track.reach import reach_m
from rtloc.wideband.count.strengths import StrengthCounter
from rtloc.wideband.locate.locator import PASSES
from tests.rooms import apart_deg, nearest
from tools.other_arrays import other_arrays

SETS = ("office", "tabletop", "hall", "line-rooms", "circle-rooms", "moving", "turns")
RECORDED = ("tabletop", "hall")  # these are the same for every seed
SEEDS = 4
SHAPES = ("circle:8x0.05", "line:4x0.05", "circle:8x0.1", "line:8x0.04", "line:5x0.08")
SHAPES += ("line:8x0.08", "circle:8x0.25", "line:8x0.12", "line:16x0.13")


def variants():
    """(name, options, a patch) for the default, and for each stage swapped or left out."""
    nothing = patch.dict({})
    yield "Default", {}, nothing
    for counter in ("areg", "aic", "mdl", "sorte"):
        yield f"`--counter {counter}`", {"counter": counter}, nothing
    every_peak = patch.object(StrengthCounter, "_by_rule", lambda _, peaks: len(peaks))
    yield "No counter: presence tests only", {}, every_peak
    yield "`--locator msvr`: no refinement", {"locator": "msvr"}, nothing
    yield "`--locator music`", {"locator": "music"}, nothing
    yield "No PCA-MSVR", {}, patch.dict(PASSES, auto=(0, 0, 1))
    yield "Two Newton steps in its place", {}, patch.dict(PASSES, auto=(0, 0, 3))
    yield "Neither: the grid point", {}, patch.dict(PASSES, auto=(0, 0, 0))
    yield "`--hold 0`", {"hold": 0}, nothing


def run(scene, **options):
    return Pipeline(Array(scene.positions_m), scene.rate, **options).push(
        scene.samples * scene.gain
    )


def scored(score, scenes, **options):
    return score.figures(score.tally(s, [*map(asdict, run(s, **options))]) for s in scenes)


def stages(score, sets):
    ranged = ("office", "line-rooms")
    print(f"| | {' | '.join(sets)} | ghosts in others | {' | '.join(ranged)} |")
    print("|---" * (len(sets) + 4) + "|")
    for name, options, change in variants():
        with change:
            rows = {key: scored(score, scenes, **options) for key, scenes in sets.items()}
        cells = [f"{row['count']:.2f} / {row['found']:.2f}" for row in rows.values()]
        cells.append(f"{rows['others']['ghosts']:.3f}")
        cells += [f"{rows[key]['angle']:.2f}°, {rows[key]['range']:.1%}" for key in ranged]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def by_array(score, scenes):
    print("\n| Array | Count | Found | Ghosts | Angle | Covered |\n|---|---|---|---|---|---|")
    for name, group in groupby(scenes, lambda scene: scene.name):
        row = scored(score, group)
        cells = "{count:.2f} | {found:.2f} | {ghosts:.2f} | {angle:.1f}° | {covered:.2f}"
        print(f"| {name} | {cells.format(**row)} |")


def deviations(sets):
    print(
        "\n| Set | Median error | Median `theta_std_deg` | Errors within two |\n|---|---|---|---|"
    )
    for name, scenes in sets.items():
        pairs = [
            (apart_deg(source.theta_deg, true_deg), source.theta_std_deg)
            for scene in scenes
            for estimate in run(scene)[30:90]
            for truth in scene.sources * bool(estimate.count)
            for true_deg in [truth.theta_deg + truth.turn_deg_s * estimate.time_s]
            for source in [nearest(estimate, true_deg)]
        ]
        errors, stds = np.array([pair for pair in pairs if pair[0] < 10]).T
        within = np.mean(errors < 2 * stds)
        print(f"| {name} | {np.median(errors):.2f}° | {np.median(stds):.2f}° | {within:.0%} |")


def one_bearing(scenes):
    """`office` positions 5 and 8, which are 0.5° and 30 cm apart, with ten pairs of sentences."""
    truth = {5: scenes.Truth(-2.10, 0.538), 8: scenes.Truth(-1.65, 0.836)}
    files = {k: scenes.DATA / "office" / f"rir_source_{k}.wav" for k in truth}
    responses = {k: soundfile.read(path)[0] for k, path in files.items()}
    rng, channels = np.random.default_rng(0), list(range(2, 32, 4))
    takes = scenes.office_scenes(rng, responses, truth, [(5, 8)] * 10, channels)
    estimates = [estimate for take in takes for estimate in run(take)[30:]]
    pairs_m = [sorted(s.range_m or np.inf for s in e.sources) for e in estimates if e.count == 2]
    shares = np.bincount([estimate.count for estimate in estimates]) / len(estimates)
    error = np.median(np.abs(np.array(pairs_m) / [0.538, 0.836] - 1))
    print(f"\nOne bearing: counts from 0 up {shares.round(2)}; median range error {error:.1%}")


def reaches():
    print("\n| Array | Aperture | Reach |\n|---|---|---|")
    for name in SHAPES:
        array = Array.load(name)
        print(f"| `{name}` | {100 * array.geometry.aperture_m:.0f} cm | {reach_m(array):.1f} m |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scoreboard", type=Path, default=Path("../shared/scoreboard"))
    sys.path.insert(0, str(parser.parse_args().scoreboard))
    sys.dont_write_bytecode = True
    score, scenes = map(importlib.import_module, ("score", "scenes"))
    sets = {
        name: [
            scene
            for seed in range(1 if name in RECORDED else SEEDS)
            for scene in scenes.SETS[name](np.random.default_rng([seed, *name.encode()]))
        ]
        for name in SETS
    }
    sets["others"] = list(other_arrays(scenes, np.random.default_rng(7)))
    stages(score, sets)
    by_array(score, sets["others"])
    deviations(sets)
    one_bearing(scenes)
    reaches()


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
