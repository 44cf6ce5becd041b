"""The daemon, as a real process heard over real sockets."""

import fcntl
import json
import os
import resource
import shutil
import signal
import subprocess
import time
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest

from rtloc import stream
from rtloc.service.options import Options
from tests.daemon import Daemon, eventually, free_address, rtloc
from tests.service.test_pose import robot
from tests.service.test_released import RELEASED
from tests.takes import ARRAY, RATE_HZ, shows, take

DEPLOY = Path(__file__).parents[2] / "deploy"
RAW = ("--array", ARRAY, "--format", "f32", "--rate", RATE_HZ)


def test_a_plain_subscriber_gets_twenty_estimates_a_second():
    topics = ("estimate", "status", "scene", "insight", "truth")
    with Daemon(
        "run", "sim", "--name", "[red]\x1b", topics=topics, stdout=subprocess.PIPE
    ) as daemon:
        first = daemon.next("estimate")
        last = daemon.next(
            "estimate", lambda estimate: estimate["time_s"] >= first["time_s"] + 2.01
        )
        status = daemon.state("running")
        rival = rtloc("run", "sim", "--publish", daemon.address)
        assert daemon.stop(signal.SIGINT) == 0
        shown = daemon.process.stdout.read().decode()
        assert "Traceback" not in daemon.stderr

    estimates = daemon.heard["estimate"]
    assert set(np.diff([estimate["seq"] for estimate in estimates])) == {1}
    if not status["frames_lost"]:  # as it may be, on a machine that is overloaded
        assert np.allclose(np.diff([estimate["time_s"] for estimate in estimates]), 1 / 20)
    assert shows(last, -30)
    assert last["unix_s"] - first["unix_s"] == pytest.approx(last["time_s"] - first["time_s"])
    assert [channel["health"] for channel in status["channels"]] == ["ok"] * 8
    assert status["load"] > 0
    assert daemon.heard["truth"][0]["sources"][0]["theta_deg"] == pytest.approx(-30)
    assert len(daemon.heard["scene"][0]["positions_m"]) == 8
    assert max(insight["count"] for insight in daemon.heard["insight"]) >= 1
    assert shown.startswith("[red]\\x1b\n")
    assert rival.returncode == 2
    assert "already in use" in rival.stderr


def test_sigterm_does_not_wait_for_the_compiler(tmp_path):
    cold = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    with Daemon("run", "-", *RAW, env=cold, stdin=subprocess.PIPE) as daemon:
        daemon.state("starting")
        daemon.state("starting")
        compiled = len(list(tmp_path.rglob("*.nbc")))
        assert daemon.stop() == 0
        assert len(list(tmp_path.rglob("*.nbc"))) < compiled + 10  # of some dozens
        assert "Traceback" not in daemon.stderr


def test_broken_samples_leave_no_trace(tmp_path):
    clean = take(-20, 35, seconds=3)
    faults = [
        np.where(np.arange(8) == 2, np.nan, clean[:1600]),
        np.full((1600, 8), np.inf),
        np.sign(clean[:1600]),
        np.zeros((3 * RATE_HZ, 8)),
        take(70, seconds=0.1) * 1e5,
    ]
    pieces = [piece for fault in faults for piece in (fault, clean)]
    ends_s = np.cumsum([len(piece) for piece in pieces]) / RATE_HZ
    with Daemon("run", "-", *RAW, stdin=subprocess.PIPE) as daemon:
        daemon.state("no_input")
        for piece, end_s in zip(pieces, ends_s, strict=True):
            daemon.process.stdin.write(piece.astype("<f4").tobytes())
            daemon.process.stdin.flush()
            if piece is clean or not piece.any():
                estimate = daemon.next(
                    "estimate", lambda e, end_s=end_s: e["time_s"] > end_s - 0.01
                )
                assert shows(estimate, *((-20, 35) if piece is clean else ()))
        daemon.process.stdin.close()
        assert daemon.process.wait(60) == 0
    assert "fault" in {status["state"] for status in daemon.heard["status"]}
    values = [v for e in daemon.heard["estimate"] for s in e["sources"] for v in s.values()]
    assert np.isfinite([value for value in values if isinstance(value, float)]).all()


def test_a_killed_daemons_recording_gives_its_estimates_again(tmp_path):
    with Daemon("run", "sim", "--record", tmp_path, "--updates", 10, "--hold", 0.3) as daemon:
        daemon.next("estimate", lambda estimate: estimate["count"])
        daemon.process.send_signal(signal.SIGSTOP)
        time.sleep(0.8)
        daemon.process.send_signal(signal.SIGCONT)
        assert "lost" in daemon.next("status", lambda status: status["frames_lost"])["detail"]
        resumed_s = daemon.next("estimate")["time_s"]
        last = daemon.next("estimate", lambda estimate: estimate["time_s"] > resumed_s + 1.5)
        daemon.process.kill()
    again = [json.loads(line) for line in rtloc("replay", tmp_path, "--jsonl").stdout.splitlines()]
    assert again[-1]["time_s"] > last["time_s"] - 1
    for live in daemon.heard["estimate"]:
        if live["seq"] < len(again):
            expected = live | {
                "stream": str(tmp_path),
                "unix_s": pytest.approx(live["unix_s"], abs=1e-3),
            }
            assert again[live["seq"]] == expected


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux's prlimit")
def test_a_full_disk_stops_only_the_recording_and_the_log(tmp_path):
    with Daemon("run", "sim", "--record", tmp_path / "raw", "--out", tmp_path / "log") as daemon:
        daemon.next("estimate", lambda estimate: estimate["count"])
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (2000, 2000))
        status = daemon.next("status", lambda status: "recording in" in (status["detail"] or ""))
        eventually(lambda: "localisation goes on" in daemon.stderr)
        assert status["state"] == "running"
        daemon.next("estimate", lambda estimate: shows(estimate, -30))
        assert daemon.stop() == 0


def test_pipes_that_nobody_reads_hold_nothing_up():
    unread, full = os.pipe()
    os.write(full, bytes(fcntl.fcntl(full, fcntl.F_SETPIPE_SZ, 4096)))
    with Daemon(
        "run", "-", *RAW, "--jsonl", stdin=subprocess.PIPE, stdout=full, stderr=full
    ) as run:
        run.state("no_input")  # which is also said on standard error
        run.process.stdin.write(take(-20).astype("<f4").tobytes())
        run.process.stdin.flush()
        run.next("estimate", lambda estimate: estimate["seq"] == 39)
        assert run.stop() == 0
    for end in (unread, full):
        os.close(end)


def test_bearings_wait_for_a_pose_and_a_recording_keeps_it(tmp_path):
    samples = take(-20, seconds=1).astype("<f4").tobytes()
    with (
        robot() as (address, send),
        Daemon(
            "run", "-", *RAW, "--pose", address, "--record", tmp_path, stdin=subprocess.PIPE
        ) as daemon,
    ):
        daemon.state("no_input")
        daemon.process.stdin.write(samples)
        assert "no pose has come" in daemon.state("fault")["detail"]
        assert not daemon.heard["estimate"]
        send(heading_deg=90, latitude_deg=52.5, longitude_deg=13.4)
        while not (daemon.heard["estimate"] and daemon.heard["estimate"][-1]["count"]):
            daemon.process.stdin.write(samples)
            daemon.next("status")
        daemon.process.stdin.close()
        daemon.state("ended")
        assert daemon.process.wait(60) == 0
    last = daemon.heard["estimate"][-1]
    assert shows(last, 70)
    assert (last["heading_deg"], last["latitude_deg"], last["longitude_deg"]) == (90, 52.5, 13.4)
    again = [asdict(each) for each in stream(tmp_path, ARRAY, name=last["stream"])]
    assert again == [live | {"run": 0} for live in daemon.heard["estimate"]]


def test_a_restarted_daemon_adds_to_its_log(tmp_path):
    (raw := tmp_path / "raw").write_bytes(take(-20, seconds=0.5).astype("<f4").tobytes())
    log = Path(shutil.copy(RELEASED / "log.jsonl", tmp_path))
    with raw.open("rb") as samples:
        done = rtloc("run", "-", *RAW, "--out", log, "--publish", free_address(), stdin=samples)
    assert done.returncode == 0
    assert [json.loads(line)["seq"] for line in log.read_text().splitlines()] == [
        *range(5),
        *range(10),
    ]


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [((), "SOURCE is sim"), (("mic",), "give --array"), (("sim", "--counter", "x"), "choose from")],
)
def test_bad_usage_exits_2_with_one_line(arguments, complaint):
    done = rtloc("run", *arguments, "--publish", free_address())
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert complaint in done.stderr


def test_help_loads_nothing_heavy():
    done = rtloc("--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "numba", "zmq", "rich"}


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")
def test_the_unit_and_its_settings_are_valid():
    verify = ["systemd-analyze", "verify", DEPLOY / "rtloc.service"]
    done = subprocess.run(verify, capture_output=True, text=True)
    assert done.returncode == 0
    assert "rtloc.service" not in done.stderr
    assert Options.read(DEPLOY / "rtloc.toml").array == "respeaker-usb-v2"
