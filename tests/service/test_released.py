"""Files that rtloc 0.1.0 read or wrote open as they are. Its run heard noise at 30°."""

import csv
import json
import shutil
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
import pytest
import soundfile

from rtloc import Array
from rtloc.hw.hints import Hints
from rtloc.hw.open import open_recordings
from rtloc.hw.sim.scene import Scene
from rtloc.hw.sim.simulator import Simulator
from rtloc.messages import Estimate
from rtloc.service.batch import Replayer
from rtloc.service.options import Options
from tests.service.test_log import SOURCE, append, estimate

RELEASED = Path(__file__).with_name("released")


def test_a_settings_file():
    options = Options.from_flags({"config": RELEASED / "settings.toml", "out": None})
    assert options.processing() == {"band": (300, 2000), "updates": 10, "locator": "music"}
    assert (options.source, options.array, options.rate) == ("-", "line:3x0.08", 8000)
    assert (options.record, options.out) == (str(RELEASED / "raw"), str(RELEASED / "log.csv"))


def test_a_scene_gives_the_samples_that_it_gave():
    scene, (then, rate_hz) = (
        Scene.load(RELEASED / "scene.toml"),
        soundfile.read(RELEASED / "scene.wav"),
    )
    simulator = Simulator(scene, Hints.of(Array.load(scene.array)))
    assert (simulator.sample_rate_hz, simulator.total_frames) == (rate_hz, len(then))
    np.testing.assert_allclose(simulator.render(0, len(then)), then, atol=1e-5)


@pytest.mark.parametrize("lost", [None, "*.json"])
def test_a_recording(tmp_path, lost):
    folder = shutil.copytree(
        RELEASED / "raw", tmp_path / "raw", ignore=lost and shutil.ignore_patterns(lost)
    )
    (recording,) = open_recordings([str(folder)], Hints.of(None))
    now = [m for topic, m in Replayer(None, Options()).play(recording) if topic == "estimate"]
    then = msgspec.json.Decoder(Estimate).decode_lines((RELEASED / "log.jsonl").read_bytes())
    assert [(e.run, e.seq, e.time_s) for e in now] == [(e.run, e.seq, e.time_s) for e in then]
    assert [source.theta_deg for source in now[-1].sources] == pytest.approx([30], abs=1)


def test_a_csv_log_is_added_to_in_its_own_columns(tmp_path):
    path = Path(shutil.copy(RELEASED / "log.csv", tmp_path))
    append("csv", path, estimate(replace(SOURCE, kind="steady", label="fan")))
    assert path.read_bytes().startswith((RELEASED / "log.csv").read_bytes())
    header, *rows = csv.reader(path.read_text().splitlines())
    assert {len(row) for row in rows} == {len(header)} == {17}
    assert dict(zip(header, rows[-1], strict=True))["level_db"] == "-31.0"


def test_a_json_lines_log_is_added_to(tmp_path):
    path = Path(shutil.copy(RELEASED / "log.jsonl", tmp_path))
    append("jsonl", path, estimate(SOURCE))
    assert [json.loads(line)["seq"] for line in path.read_text().splitlines()] == [*range(5), 41]
