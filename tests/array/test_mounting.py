from dataclasses import replace

import numpy as np
import pytest

from rtloc import Array, InputError
from rtloc.array.file import dumps
from rtloc.cli.arrays import arrays
from tests.rooms import noisy, open_air, point, replay, voice

BOARD = Array.load("circle:8x0.05").positions_m
LINE = Array.load("line:8x0.08").positions_m
X, Y, _ = BOARD.T
COS, SIN = np.cos(np.radians(51)), np.sin(np.radians(51))
# What the file says, where the elements then really are, and a source: (theta_deg, elevation_deg).
CASES = {
    "upside down": (BOARD, {"tilt_deg": 180}, np.c_[X, -Y, 0 * X], (-35, -40)),
    "floor plan": (BOARD, {"facing": [0, 0, -1]}, BOARD, (-35, -40)),
    "both": (BOARD, {"facing": [0, 0, -1], "tilt_deg": 180}, np.c_[X, -Y, 0 * X], (125, -20)),
    "wall": (BOARD, {"tilt_deg": 90}, np.c_[X, 0 * X, -Y], (25, -15)),
    "other wall": (BOARD, {"tilt_deg": -90}, np.c_[X, 0 * X, Y], (160, 10)),
    "tilted": (BOARD, {"tilt_deg": 51}, np.c_[X, COS * Y, -SIN * Y], (30, 0)),
    "tilted past level": (BOARD, {"tilt_deg": 129}, np.c_[X, -COS * Y, -SIN * Y], (30, -10)),
    "sloping": (slope := np.c_[X, COS * Y, SIN * Y], {"facing": [0, 1, 0]}, slope, (30, 0)),
    "line, behind": (LINE, {"facing": [0, -1, 0]}, LINE, (150, 0)),
    "line, upside down": (LINE, {"tilt_deg": 180}, LINE, (-140, 0)),
    "line, on a wall": (LINE, {"tilt_deg": 90}, LINE, (40, 0)),
    "line, looking up": (LINE, {"tilt_deg": -30}, LINE, (40, 0)),
}


def located(array, elements_m, theta_deg, elevation_deg):
    """The direction that `array` gives for a plane wave's true paths to `elements_m`."""
    theta, elevation = np.radians([theta_deg, elevation_deg])
    towards = np.r_[np.cos(elevation) * np.r_[np.sin(theta), np.cos(theta)], np.sin(elevation)]
    ahead_m, geometry = (elements_m - elements_m.mean(axis=0)) @ towards, array.geometry
    cosines = np.linalg.lstsq(geometry.elements_m[:, : geometry.dims], ahead_m)[0]
    return geometry.point(np.append(cosines, 0))[::2]


@pytest.mark.parametrize("name", CASES)
def test_a_mounted_array_reports_the_true_direction(name, tmp_path):
    positions_m, keys, mounted_m, source = CASES[name]
    array = Array(positions_m, **keys)
    (path := tmp_path / "a.toml").write_text(dumps(array))
    for same in (array, replace(array, heading_deg=10), Array.load(path)):
        assert same.positions_m == pytest.approx(mounted_m)
        assert located(same, mounted_m, *source) == pytest.approx(source, abs=1e-6)
    part = array.subset([0, 1, 3])
    assert located(part, mounted_m[[0, 1, 3]], *source) == pytest.approx(source, abs=1e-6)


def test_a_file_keeps_the_positions_of_the_board():
    text = dumps(Array([[0, 0.1], [0.1, 0], [0, 0]], tilt_deg=51))
    assert "[0.0, 0.1, 0.0]" in text and "tilt_deg = 51" in text


def test_two_elements_of_a_ceiling_board_are_still_an_array():
    assert Array(BOARD, facing=(0, 0, -1)).subset([0, 1]).geometry.dims == 1


@pytest.mark.parametrize(
    ("positions_m", "keys", "cause"),
    [
        (BOARD, {"facing": [0, 1, 0]}, r"neither side.*\[0.0, 0.0, -1.0\]"),
        (LINE, {"facing": [0, 0, -1]}, r"neither side.*\[0.0, -1.0, 0.0\]"),
        (BOARD, {"facing": [0, 0, 0]}, "a direction"),
        (BOARD, {"facing": [0, -1]}, "a direction"),
        (BOARD, {"tilt_deg": np.nan}, "finite"),
        (LINE[:, [1, 0, 2]], {"tilt_deg": 90}, "vertical line"),
    ],
)
def test_an_impossible_mounting_is_refused(positions_m, keys, cause):
    with pytest.raises(InputError, match=cause):
        Array(positions_m, **keys)


@pytest.mark.parametrize(
    ("keys", "said"),
    [("tilt_deg = 180", "down"), ("tilt_deg = 51\nheading_deg = 20", "towards 20°, and 39° up")],
)
def test_the_arrays_command_says_where_it_faces(keys, said, tmp_path, capsys):
    (path := tmp_path / "a.toml").write_text(f'preset = "respeaker-4-hat"\n{keys}')
    arrays(name=str(path), carrier=None, toml=True)
    path.write_text(capsys.readouterr().out)
    arrays(name=str(path), carrier=None)
    assert f"Faces       {said}\n" in capsys.readouterr().out


@pytest.mark.parametrize("name", ["upside down", "tilted", "line, behind"])
def test_a_talker_is_located_through_the_whole_pipeline(name):
    positions_m, keys, mounted_m, (theta_deg, elevation_deg) = CASES[name]
    heard = open_air(mounted_m, point(theta_deg, 2.0, elevation_deg), voice(1, 1.5))
    estimates = replay(Array(positions_m, **keys), noisy(heard))
    [source] = estimates[-1].sources
    assert source.theta_deg == pytest.approx(theta_deg, abs=2)
    assert (source.elevation_deg or 0) == pytest.approx(elevation_deg, abs=5)
