"""What AREG, T-GANE and PCA-MSVR each decide in the narrowband chain.

    python -m tools.ablation_radio [--scoreboard FOLDER] [--seed N]

The scoreboard's radio scenes go through a `Pipeline` in this process, with one stage at a time
swapped or left out. A second table gives how often PCA-MSVR's answer stands on a rough KrakenSDR.
"""

import argparse
import importlib
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
from threadpoolctl import threadpool_limits

from rtloc import Array, Pipeline
from rtloc.narrowband.count import auto, counter
from rtloc.narrowband.locate import locator
from rtloc.narrowband.locate.locator import NarrowbandLocator
from rtloc.pipeline.narrowband import trained_locator
from rtloc.train.narrowband import GAIN_ERROR_DB, PHASE_ERROR_DEG
from tests.narrowband.scenes import FAR_M, SNAPSHOTS, apart_deg, measured, waves

KRAKENS = {"kraken-circle:0.35": 180, "kraken-line:0.4": 60}  # in wavelengths; widest bearing
FITS = 1000


def variants():
    """(name, options, patches) for the default, and for each stage swapped or left out."""
    in_python = patch.object(counter, "areg_counts", auto.areg_counts.py_func)
    always_one = patch.object(auto, "areg", lambda *_: 1)
    first_only = patch.object(counter.EigenvalueCounter, "counts", _first_of_counts)
    no_more = patch.object(counter.EigenvalueCounter, "is_open", False)
    yield "Default", {}, []
    yield "AREG always answers 1", {}, [in_python, always_one]
    yield "AREG's first gap only", {}, [first_only, no_more]
    for method in ("areg", "tgane", "mdl"):
        yield f"`--counter {method}`", {"counter": method}, []
    yield "No PCA-MSVR: search", {}, [patch.object(NarrowbandLocator, "fit", _without_model)]
    yield "PCA-MSVR alone", {}, [patch.object(NarrowbandLocator, "fit", _model_alone)]
    yield "`--locator music`", {"locator": "music"}, []


def _first_of_counts(self, *arguments, counts=counter.EigenvalueCounter.counts):
    return counts(self, *arguments)[:1]


def _without_model(self, *arguments, fit=NarrowbandLocator.fit):
    self.predictors = {}
    return fit(self, *arguments)


def _model_alone(self, region, eigen, count, snapshots, is_trial, fit=NarrowbandLocator.fit):
    """With no test and no refinement. More sources than it was trained for are searched for."""
    if count not in self.predictors:
        return fit(self, region, eigen, count, snapshots, is_trial)
    subspace = locator.signal_subspace(*eigen, count, snapshots)
    places = locator.predict_places(region, self.predictors[count], subspace.signal)
    return locator._in_metres(region, locator._unrefined(region, subspace, places))


@contextmanager
def counted_searches():
    """A Counter of "fits", and of the "searches" among them."""
    calls = Counter()

    def counting(name, function):
        return lambda *arguments: calls.update([name]) or function(*arguments)

    with (
        patch.object(NarrowbandLocator, "fit", counting("fits", NarrowbandLocator.fit)),
        patch.object(locator, "solve", counting("searches", locator.solve)),
    ):
        yield calls


def radio_sets(seed, folder):
    """For each set: its scenes, their array, and the scoreboard's function that judges them."""
    score, field, learning = map(importlib.import_module, ("score", "field", "learning"))
    sets = {}
    for board, name in ((score, "radio"), (score, "rough-radio"), (field, "busy-band")):
        scenes = list(board.SETS[name](np.random.default_rng([seed, *name.encode()])))
        sets[name] = scenes, Array(scenes[0].positions_m), board.tally
    for name, make in learning.SETS.items():
        (survey,) = make(np.random.default_rng([seed, *name.encode()]))
        (folder / name).mkdir()
        path = learning.teach([sys.executable, "-m", "rtloc"], survey.taught, folder / name)
        sets[name] = survey.tried, Array.load(path), score.tally
    return sets


def scored(scenes, array, tally, **options):
    """The scoreboard's figures, with the share of fits that searched."""
    pipeline = Pipeline(array, scenes[0].rate, carrier_hz=scenes[0].carrier_hz, **options)
    tallies = []
    with counted_searches() as calls:
        for scene in scenes:
            pipeline.restart("")
            estimates = pipeline.push(scene.samples)
            tallies.append(tally(scene, [*map(asdict, estimates)]))
    figures = importlib.import_module("score").figures(tallies)
    return figures | {"searched": calls["searches"] / max(calls["fits"], 1)}


def stages(sets):
    print("Right counts, sources found, and the median error in bearing.\n")
    print(f"| | {' | '.join(sets)} |\n" + "|---" * (len(sets) + 1) + "|")
    for name, options, patches in variants():
        with ExitStack() as stack:
            for change in patches:
                stack.enter_context(change)
            rows = [scored(*one, **options) for one in sets.values()]
        _print_row(name, rows)
        if name == "Default":
            shares = " | ".join(f"{1 - row['searched']:.0%}" for row in rows)
            print(f"| Its fits that need no search | {shares} |")
    plain = [
        scored(scenes, replace(one, model=None), tally) for scenes, one, tally in sets.values()
    ]
    _print_row("Nothing learnt", plain)


def _print_row(name, rows):
    cells = [f"{r['count']:.2f}, {r['found']:.2f}, {r.get('angle', np.nan):.2f}°" for r in rows]
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def acceptance(rng):
    print(
        f"\nFar sources 15° or more apart, at 10 dB, with errors of {GAIN_ERROR_DB:g} dB ", end=""
    )
    print(f"and {PHASE_ERROR_DEG:g}° drawn afresh for each of {FITS} fits.\n")
    print("| Array | Sources | Accepted | Median error, over 10°, CPU | The same by search |")
    print("|---" * 5 + "|")
    for name, widest_deg in KRAKENS.items():
        array = Array.load(name)
        for count in (1, 2):
            scenes = [_rough_scene(rng, array, count, widest_deg) for _ in range(FITS)]
            locators = trained_locator(array, 1.0), NarrowbandLocator(array, 1.0)
            with counted_searches() as calls:
                modelled = _errors(array, locators[0], scenes)
            accepted = 1 - calls["searches"] / calls["fits"]
            searched = _errors(array, locators[1], scenes)
            print(f"| `{name}` | {count} | {accepted:.1%} | {modelled} | {searched} |")


def _rough_scene(rng, array, count, widest_deg):
    theta_deg = rng.uniform(-widest_deg, widest_deg, count)
    if count > 1 and apart_deg(*theta_deg) < 15:
        return _rough_scene(rng, array, count, widest_deg)
    gain_db, phase_deg = rng.normal(0, [GAIN_ERROR_DB, PHASE_ERROR_DEG], (len(array), 2)).T
    errors = 10 ** (gain_db / 20) * np.exp(1j * np.radians(phase_deg))
    return theta_deg, measured(rng, errors[:, None] * waves(array, theta_deg, FAR_M))


def _errors(array, finder, scenes):
    began_s = time.process_time()
    found = [finder.locate(covariance, len(truth), SNAPSHOTS) for truth, covariance in scenes]
    each_us, missed_deg = 1e6 * (time.process_time() - began_s) / len(scenes), []
    for (theta_deg, _), fixes in zip(scenes, found, strict=True):
        found_deg = [array.geometry.point(fix.place)[0] for fix in fixes]
        missed_deg += apart_deg(theta_deg[:, None], found_deg).min(axis=1).tolist()
    wild = np.mean(np.greater(missed_deg, 10))
    return f"{np.median(missed_deg):.2f}°, {wild:.1%}, {each_us:.0f} µs"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scoreboard", type=Path, default=Path("../shared/scoreboard"))
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    sys.path.insert(0, str(options.scoreboard))
    sys.dont_write_bytecode = True
    with tempfile.TemporaryDirectory() as folder:
        stages(radio_sets(options.seed, Path(folder)))
    acceptance(np.random.default_rng(options.seed))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
