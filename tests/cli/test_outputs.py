"""No output replaces an input, or leaves half a file in place of a whole one."""

import json
import os
import resource
import shutil
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import soundfile

from rtloc.array.array import Array
from rtloc.cli.app import app
from rtloc.cli.excerpts import destination, write_array
from rtloc.errors import InputError
from rtloc.hw.files.staging import replacing
from rtloc.service.keys import make_keys
from rtloc.service.options import Options
from tests.daemon import free_address, rtloc
from tests.service.test_released import RELEASED

SEGMENT = f"raw/{next(RELEASED.glob('raw/*.wav')).stem}"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A folder of inputs, which must all be unchanged at the end."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(RELEASED / "raw", "raw")
    soundfile.write("take.wav", np.zeros((99, 3)), 8000)
    Path("link.wav").symlink_to("take.wav")
    os.link("take.wav", "twin.wav")
    whole = {"core:datatype": "rf32_le", "core:sample_rate": 8000, "core:num_channels": 3}
    texts = {
        "x.sigmf-meta": json.dumps({"global": whole, "captures": []}),
        "x.sigmf-data": "\0" * 1200,
        "y.sigmf-meta": json.dumps({"global": whole | {"core:dataset": "y.bin"}}),
        "y.bin": "\0" * 1200,
        "a.toml": 'preset = "line:3x0.08"\nmodel = "learnt.npz"',
        "a.xml": '<m><pos x="0" y="0"/><pos x="0.08" y="0"/><pos x="0.16" y="0"/></m>',
        "learnt.npz": "learnt",
        "s.toml": "updates = 10",
        "scene.toml": 'array = "a.toml"\n[[source]]\ntheta_deg = 0\nrange_m = 1\nfile = "take.wav"',
    }
    for name, text in texts.items():
        Path(name).write_text(text)
    make_keys(Path("keys"))
    before = contents(tmp_path)
    yield tmp_path
    assert contents(tmp_path) == before


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "command",
    [
        "replay x.sigmf-meta --out x.sigmf-data",
        "replay x.sigmf-data --out x.sigmf-meta",
        "replay y.sigmf-meta --out y.bin",
        "replay . --array a.toml --out ./x.sigmf-data",
        "replay x.sigmf-meta y.sigmf-meta --merge --out y.bin",
        f"replay raw --out {SEGMENT}.wav",
        f"replay raw --out {SEGMENT}.json",
        f"replay raw --out {SEGMENT[:-7]}.array.toml",
        "replay take.wav --out link.wav",
        "replay take.wav --out twin.wav",
        "replay take.wav --array a.toml --out learnt.npz",
        "replay take.wav --config s.toml --out s.toml",
        "replay take.wav --out new.png --plot new.png",
        "replay x.sigmf-meta --array line:3x0.08 --out new.sigmf-meta --annotate new",
        "check x.sigmf-meta --out x.sigmf-data",
        "check take.wav --array a.xml --out a.xml",
        "check sim:scene.toml --out scene.toml",
        "calibrate --array a.toml --at x.sigmf-meta=0 --out x.sigmf-data",
        "run - --array a.toml --out a.toml",
        "run sim:scene.toml --out a.toml",
        "run sim:scene.toml --out take.wav",
        "run sim --keys keys --out keys/server.key_secret",
        "listen --config s.toml --out s.toml",
    ],
)
def test_not_even_force_replaces_an_input(folder, command):
    name, *words = command.split()
    own = {"run": ["--publish", free_address()], "listen": [free_address()]}.get(name, [])
    with pytest.raises(InputError, match=r"is already an (in|out)put"):
        app([name, *words, *own, "--force"], standalone_mode=False)


def test_nor_the_file_behind_standard_input(folder):
    with Path("take.wav").open("rb") as wav:
        done = rtloc("replay", "-", "--array", "a.toml", "--out", "take.wav", "--force", stdin=wav)
    assert (done.returncode, "already an input" in done.stderr) == (2, True)


@contextmanager
def full_disk():
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_an_array_file_may_be_mended_in_place_but_not_half_way(folder):
    path = destination("a.toml", True, ["take.wav"], Options(array="a.toml"))
    with pytest.raises(InputError, match=r"cannot write a\.toml: File too large"), full_disk():
        write_array(Array.load("line:3x0.09"), path)


def test_a_replaced_file_keeps_its_links_and_permissions(tmp_path):
    (real := tmp_path / "real").write_text("old")
    real.chmod(0o640)
    (link := tmp_path / "link").symlink_to(real)
    with replacing(link) as draft:
        draft.write_text("new")
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (
        True,
        "new",
        0o640,
    )
    assert len(list(tmp_path.iterdir())) == 2
