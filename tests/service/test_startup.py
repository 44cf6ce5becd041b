"""A start's progress, and what is compiled ahead of it."""

import json
import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from rtloc.models.progress import progress_bar, steps
from rtloc.service.startup import COMPILING, Startup
from tests.daemon import Daemon, children, eventually, is_running, rtloc

# Prints the types that the second process and `rtloc compile` prepare, and then those that
# pipelines for other arrays use, while they run.
PREPARED_AND_USED = """
import json, sys, numpy as np
from rtloc import Array, Pipeline
from rtloc.jit.watch import imported_kernels
from rtloc.service import rehearsal
from tests.radio import CARRIER_HZ, KRAKEN_M, ten_stations
from tests.takes import ARRAY, RATE_HZ, take

def types():
    kernels = imported_kernels().items()
    return [f"{name}{each}" for name, kernel in kernels for each in kernel.signatures]

if sys.argv[1] == "ahead":
    for part in rehearsal.LATE_PARTS.values():
        part()
    late = types()
    rehearsal.rehearse_pipelines()
    print(json.dumps([late, types()]))
else:
    sound, radio = take(-20, 35, seconds=2), ten_stations(np.random.default_rng(0), 1_200_000)
    pipelines = (
        Pipeline(Array.load(ARRAY), RATE_HZ, audio=True),
        Pipeline(Array(KRAKEN_M), 2.4e6, carrier_hz=CARRIER_HZ),
    )
    built = types()
    for pipeline, samples in zip(pipelines, (sound, radio)):
        assert pipeline.push(samples)[-1].count
        pipeline.insight()
    print(json.dumps([[each for each in x if ".hw." not in each] for x in (built, types())]))
"""


def test_a_start_says_how_far_its_training_has_come():
    said, started = [], threading.Event()

    def train():
        started.wait()
        with progress_bar("Training a model"):
            said.extend(startup.progress() for _ in steps(range(4)))
        return "made"

    startup = Startup(train, [])
    started.set()
    assert startup.job.result() == "made"
    assert said == [("training a model", share) for share in (0, 0.25, 0.5, 0.75)]
    assert startup.progress() == ("loading", None)


def test_what_is_compiled_ahead_is_what_pipelines_use_and_none_compiles_as_it_runs():
    def ask(which):
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        command = [sys.executable, "-c", PREPARED_AND_USED, which]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return map(set, json.loads(done.stdout))

    (late, everything), (built, used) = ask("ahead"), ask("used")
    assert used - built == set()
    assert late - used == set()
    assert used - everything == set()


@pytest.mark.skipif(os.cpu_count() == 1, reason="a second process needs a second core")
def test_a_first_start_shows_progress_and_leaves_no_process_behind(tmp_path):
    cold = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    raw = "--array", "line:4x0.05", "--format", "f32", "--rate", 16_000
    with Daemon("run", "-", *raw, env=cold, stdin=subprocess.PIPE) as daemon:
        status = daemon.next("status", lambda status: status["progress"])
        assert (status["state"], status["detail"]) == ("starting", COMPILING)
        assert 0 < status["progress"] < 0.5
        (second,) = eventually(lambda: children(daemon.process.pid))
    eventually(lambda: not is_running(second))
    assert not list(tmp_path.glob("locate_peaks*"))  # it did not finish its share first


def test_compile_says_where_the_kernels_are():
    done = rtloc("compile")
    assert done.returncode == 0, done.stderr
    assert list(Path(done.stdout.split(" are in ")[1].strip()).glob("*.nbc"))


def test_compile_refuses_a_folder_that_cannot_be_made(tmp_path):
    (tmp_path / "file").touch()
    done = rtloc("compile", env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "file" / "in")})
    assert done.returncode == 2
    assert "Not a directory" in done.stderr
