import csv
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
import soundfile

import rtloc as library
from tests.daemon import Daemon, Process, children, eventually, free_address, is_running, rtloc
from tests.takes import ARRAY, RATE_HZ, shows, take


@pytest.fixture(scope="module")
def takes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("takes")
    soundfile.write(folder / "take1.wav", take(-20, 35), RATE_HZ)
    soundfile.write(folder / "take2.wav", take(0)[:, :4], RATE_HZ)
    soundfile.write(folder / "take10.wav", take(50, seconds=1), RATE_HZ)
    soundfile.write(folder / "take3.wav", take(0) * float("nan"), RATE_HZ, "FLOAT")
    soundfile.write(folder / "take4.wav", take(0, seconds=0.01), RATE_HZ)
    shutil.copy(folder / "take1.wav", folder / "take11.wav")
    return folder


def test_a_batch_outlasts_a_bad_file_and_keeps_its_order_on_any_number_of_cores(takes):
    alone, spread = (
        rtloc("replay", takes, "--array", ARRAY, "--jsonl", "--jobs", n) for n in (1, 2)
    )
    assert (alone.returncode, spread.returncode) == (1, 1)
    assert "take2.wav: the input has 4 channels" in alone.stderr
    assert "take3.wav: no estimates: its input is at fault" in spread.stderr
    assert "take4.wav: no estimates: it is shorter" in spread.stderr
    assert alone.stdout == spread.stdout
    estimates = [json.loads(line) for line in alone.stdout.splitlines()]
    names = [os.path.relpath(estimate.pop("stream"), takes) for estimate in estimates]
    assert names == ["take1.wav"] * 40 + ["take10.wav"] * 20 + ["take11.wav"] * 40
    assert estimates[:40] == estimates[60:]
    assert shows(estimates[39], -20, 35)
    assert shows(estimates[59], 50)


@pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="needs Linux's /proc")
def test_workers_end_with_a_replay_that_is_killed(tmp_path):
    os.mkfifo(endless := tmp_path / "endless.wav")  # its reader waits for ever
    env = os.environ | {"TMPDIR": str(tmp_path)}
    with Process("replay", endless, endless, "--array", ARRAY, "--jobs", 2, env=env) as replay:
        eventually(lambda: list(tmp_path.glob("*/1")))
        workers = children(replay.process.pid)
    assert len(workers) >= 2
    eventually(lambda: not any(map(is_running, workers)))
    assert list(tmp_path.iterdir()) == [endless]


def test_a_published_replay_waits_and_loses_nothing(takes, tmp_path):
    plot, summary = tmp_path / "plot.png", tmp_path / "summary.csv"
    reports = ("--summary", "--out", summary, "--plot", plot, "--turns", tmp_path / "t.rttm")
    with Daemon("replay", takes / "take1.wav", "--array", ARRAY, *reports) as replay:
        replay.state("ended")
        assert replay.process.wait(120) == 0
    assert [estimate["seq"] for estimate in replay.heard["estimate"]] == list(range(40))
    rows = list(csv.DictReader(summary.read_text().splitlines()))
    assert sorted(float(row["theta_deg"]) for row in rows) == pytest.approx([-20, 35], abs=1)
    assert all(1.5 < float(row["active_s"]) <= float(row["end_s"]) == 2 for row in rows)
    assert (tmp_path / "t.rttm").read_text() == ""  # both are steady, so nobody spoke
    assert plot.read_bytes().startswith(b"\x89PNG")


def test_a_pipe_in_real_time_gives_rows_and_a_summary(takes):
    with (takes / "take10.wav").open("rb") as wav:
        done = rtloc("replay", "-", "--array", ARRAY, "--realtime", stdin=wav)
    rows, summary = done.stdout.split("Summary")
    assert float(rows.strip().splitlines()[-1].split()[3]) == pytest.approx(50, abs=1)
    assert float(summary.splitlines()[-1].split()[4]) == pytest.approx(50, abs=1)


def test_nothing_is_overwritten_unasked_or_for_nothing(takes, tmp_path):
    (out := tmp_path / "out.jsonl").write_text("precious")
    wav = shutil.copy(takes / "take1.wav", tmp_path)
    for arguments, complaint in [
        ((wav, "--out", out), "--force"),
        ((wav, "--out", wav, "--force"), "already an input"),
        ((tmp_path / "absent.wav", "--out", out, "--force"), "absent.wav"),
        ((takes / "take2.wav", "--publish", free_address()), "4 channels"),
    ]:
        done = rtloc("replay", *arguments, "--array", ARRAY)
        assert (done.returncode, done.stderr.count("\n")) == (2, 1)
        assert complaint in done.stderr
    assert out.read_text() == "precious"


def test_rivals_train_at_once_and_a_damaged_model_is_rebuilt(takes, tmp_path):
    env = os.environ | {"RTLOC_CACHE_DIR": str(tmp_path)}
    replay = ("replay", takes / "take10.wav", "--array", "line:8x0.081", "--jsonl")
    with Process(*replay, env=env, stdout=subprocess.PIPE) as rival:
        fresh = rtloc(*replay, env=env)
        assert rival.process.communicate()[0].decode() == fresh.stdout != ""
    sizes = {path: path.stat().st_size for path in tmp_path.iterdir()}
    assert sizes
    for path, size in sizes.items():
        os.truncate(path, size // 2)
    assert rtloc(*replay, env=env).stdout == fresh.stdout
    assert {path: path.stat().st_size for path in tmp_path.iterdir()} == sizes


def test_stream_captures_in_this_process(takes):
    *_, last = library.stream(takes / "take10.wav", ARRAY, updates=10)
    assert (last.seq, last.sources[0].theta_deg) == (9, pytest.approx(50, abs=1))
    first = next(estimate for estimate in library.stream("sim") if estimate.count)
    assert first.sources[0].theta_deg == pytest.approx(-30, abs=3)
