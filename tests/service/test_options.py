import inspect

import pytest

from rtloc.cli.replay import replay
from rtloc.cli.run import run
from rtloc.errors import InputError
from rtloc.service.options import Options


@pytest.mark.parametrize("command", [run, replay])
def test_a_settings_file_can_hold_every_flag(command):
    assert set(inspect.signature(command).parameters) - {"files"} <= set(Options.__struct_fields__)


def test_flags_win_over_the_file(tmp_path):
    (path := tmp_path / "s.toml").write_bytes(
        b"\xef\xbb\xbfupdates = 10\r\nhold = 2\r\nband = [400, 3000]\r\njsonl = true\r\niq = true"
    )
    flags = {"config": path, "hold": 0.0, "updates": None, "csv": True, "jsonl": False, "iq": False}
    options = Options.from_flags(flags)
    assert options.processing() == {"updates": 10, "hold": 0, "band": (400, 3000)}
    assert (options.csv, options.jsonl, options.iq) == (True, False, True)


@pytest.mark.parametrize(("array", "beside"), [("desk.toml", True), ("line:8x0.04", False)])
def test_paths_are_relative_to_the_file(tmp_path, array, beside):
    (tmp_path / "desk.toml").touch()
    (path := tmp_path / "s.toml").write_text(f'array = "{array}"\nrecord = "raw"')
    options = Options.read(path)
    assert options.record == str(tmp_path / "raw")
    assert options.array == (str(tmp_path / array) if beside else array)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("input-channels = 8", "did you mean `input_channels`"),
        ('band = "400-7000"', "LOW:HIGH"),
        ("band = [1, 2, 3]", "LOW:HIGH"),
        ("band = []", "LOW:HIGH"),
        ('config = "s.toml"', "another settings file"),
        ("window = 1e9", "window is 1e"),
        ("jsonl = true\ncsv = true", "choose one"),
        ("keep_gb = 0", "more than 0"),
        ("keep_days = nan", "more than 0"),
        ("jobs = 0", "1 or more"),
        (f'name = "{"n" * 300}"', "too long"),
    ],
)
def test_bad_settings_are_explained(tmp_path, text, complaint):
    (path := tmp_path / "s.toml").write_text(text)
    with pytest.raises(InputError, match=complaint):
        Options.from_flags({"config": path})


@pytest.mark.parametrize(
    ("text", "band"),
    [
        ('"1e3:2e3"', (1000, 2000)),
        ("[1000, 2e3]", (1000, 2000)),
        ("[[1, 2]]", (1, 2)),
        ('["1:2", [3, 4.5]]', [(1, 2), (3, 4.5)]),
    ],
)
def test_a_file_may_give_one_band_or_several(tmp_path, text, band):
    (path := tmp_path / "s.toml").write_text(f"band = {text}")
    assert Options.read(path).processing() == {"band": band}
