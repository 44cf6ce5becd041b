import pickle
import subprocess
import sys
import threading
import time
from dataclasses import replace

import numpy as np
import pytest

from rtloc import Array
from rtloc.models import store
from rtloc.narrowband.locate import model
from rtloc.narrowband.locate.region import Region
from tests.narrowband.scenes import PAPER

SPEC = {"elements": [0.1, 0.2]}


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("RTLOC_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(store, "_in_memory", {})
    monkeypatch.setattr(store, "_failed", set())
    return tmp_path / "cache"


def restarted(value, spec=SPEC):
    """The value that a new process would get, if training gave it `value`."""
    store._in_memory.clear()
    return store.obtain("test", spec, lambda: {"w": np.full(100, value)})["w"][0]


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
from rtloc.models.store import obtain
def train():
    os.mkdir(f"{sys.argv[1]}/{os.getpid()}")
    while len(os.listdir(sys.argv[1])) < 2:
        time.sleep(0.001)
    return {"w": np.full(2_000_000, 7)}
assert obtain("test", {"elements": [0.1, 0.2]}, train)["w"].sum() == 14_000_000
"""
    (tmp_path / "ready").mkdir()
    rivals = [
        subprocess.Popen([sys.executable, "-c", script, tmp_path / "ready"]) for _ in range(2)
    ]
    assert [rival.wait(120) for rival in rivals] == [0, 0]
    assert (len(list(cache.iterdir())), restarted(0)) == (1, 7)


def test_background_training_does_not_block():
    release, calls = threading.Event(), []

    def train():
        calls.append(release.wait(60))
        return {"w": np.ones(1)}

    with store._training:  # another test's job may still be running
        pass
    assert [store.obtain("test", SPEC, train, background=True) for _ in range(3)] == [None] * 3
    release.set()
    while store.obtain("test", SPEC, train, background=True) is None:
        time.sleep(0.01)
    assert calls == [True]


def fingerprint(monkeypatch, array, wavelength_m=1.0):
    names = []
    monkeypatch.setattr(model, "obtain", lambda _, spec, *__: names.append(store.fingerprint(spec)))
    model.guessers(array, Region.of(array, wavelength_m))
    return names[0]


def test_a_narrowband_model_is_shared_by_scale_and_by_nearby_frequencies(monkeypatch):
    circle = Array.load("kraken-circle:0.35")
    alike = [
        (circle, 1.0),
        (circle, 1.01),
        (Array.load("kraken-circle:3.5"), 10.0),
        (Array(circle.positions_m.round(6)), 1.0),
        (replace(circle, heading_deg=30), 1.0),
    ]
    assert len({fingerprint(monkeypatch, *pair) for pair in alike}) == 1


def test_and_by_nothing_else(monkeypatch):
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
    assert len({fingerprint(monkeypatch, *pair) for pair in unlike}) == len(unlike)
