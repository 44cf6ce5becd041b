import pickle
import subprocess
import sys
import threading
import time
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from rtloc import Array
from rtloc.models import store
from rtloc.models.recipe import Recipe
from rtloc.narrowband.locate.region import Region
from rtloc.train import narrowband
from tests.narrowband.scenes import PAPER

SPEC = {"elements": [0.1, 0.2]}


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("RTLOC_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(store, "_in_memory", {})
    monkeypatch.setattr(store, "_failed", set())
    return tmp_path / "cache"


def filled(value):
    return {"w": np.full(100, value)}


def restarted(value, spec=SPEC):
    """The value that a new process would get, if training gave it `value`."""
    store._in_memory.clear()
    return store.fetch(Recipe("test", partial(filled, value), spec))["w"][0]


def test_a_model_is_trained_once_with_progress_on_standard_error(capsys):
    assert [restarted(1), restarted(2), restarted(3, {"elements": [0.1, 0.201]})] == [1, 1, 3]
    printed = capsys.readouterr()
    assert (printed.out, printed.err.count("100%")) == ("", 2)


def rewritten(**changes):
    return lambda path: np.savez(path, **dict(np.load(path)) | changes)


def flip_a_weight(path):
    path.write_bytes(path.read_bytes().replace(np.int64(1).tobytes() * 9, bytes(72), 1))


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(path.read_bytes()[:700]),
        lambda path: path.write_bytes(pickle.dumps({"w": [1]})),
        flip_a_weight,
        rewritten(format_version=store.FORMAT_VERSION + 1),
        rewritten(fingerprint="test-0123456789abcdef"),
        rewritten(w=np.ones(3, int)),
        rewritten(w=np.array([{}], object)),
    ],
)
def test_a_damaged_stale_or_foreign_file_is_rebuilt(cache, damage):
    restarted(1)
    damage(*cache.iterdir())
    assert [restarted(2), restarted(3)] == [2, 2]


def test_an_unwritable_cache_costs_only_a_warning(cache, caplog):
    cache.write_text("a file where the folder should be, which stops even root")
    assert restarted(1) == 1
    assert "RTLOC_CACHE_DIR" in caplog.text


def test_processes_may_train_at_once(cache, tmp_path):
    script = """
import os, sys, time, numpy as np
from rtloc.models.recipe import Recipe
from rtloc.models.store import fetch
def train():
    os.mkdir(f"{sys.argv[1]}/{os.getpid()}")
    while len(os.listdir(sys.argv[1])) < 2:
        time.sleep(0.001)
    return {"w": np.full(2_000_000, 7)}
assert fetch(Recipe("test", train, {}))["w"].sum() == 14_000_000
"""
    (tmp_path / "ready").mkdir()
    (tmp_path / "rival.py").write_text(script)
    command = [sys.executable, tmp_path / "rival.py", tmp_path / "ready"]
    rivals = [subprocess.Popen(command) for _ in range(2)]
    assert [rival.wait(120) for rival in rivals] == [0, 0]
    (path,) = cache.iterdir()
    assert store._read(cache, path.stem)["w"][0] == 7


def test_background_training_does_not_block():
    release, calls = threading.Event(), []

    def train():
        calls.append(release.wait(60))
        return {"w": np.ones(1)}

    with store._training:  # another test's job may still be running
        pass
    recipe = Recipe("test", train, SPEC)
    assert [store.poll(recipe) for _ in range(3)] == [None] * 3
    release.set()
    while store.poll(recipe) is None:
        time.sleep(0.01)
    assert calls == [True]


def fingerprint(array, wavelength_m):
    return narrowband.recipe(array, Region.of(array, wavelength_m)).name


def test_a_narrowband_model_is_shared_by_scale_and_by_nearby_frequencies():
    circle = Array.load("kraken-circle:0.35")
    alike = [
        (circle, 1.0),
        (circle, 1.01),
        (Array.load("kraken-circle:3.5"), 10.0),
        (Array(circle.positions_m.round(6)), 1.0),
        (replace(circle, heading_deg=30), 1.0),
    ]
    assert len({fingerprint(*pair) for pair in alike}) == 1


def test_and_by_nothing_else():
    unlike = [
        (PAPER, 1.0),
        (PAPER, 1.2),
        (replace(PAPER, positions_m=PAPER.positions_m[::-1]), 1.0),
        (replace(PAPER, positions_m=PAPER.positions_m + np.eye(8, 3) / 100), 1.0),
        (replace(PAPER, range_m=(2.1, 5.0)), 1.0),
        (replace(PAPER, theta_deg=(-60, 30)), 1.0),
        (replace(PAPER, heading_deg=20), 1.0),
        (PAPER.subset(list(range(7))), 1.0),
    ]
    assert len({fingerprint(*pair) for pair in unlike}) == len(unlike)
