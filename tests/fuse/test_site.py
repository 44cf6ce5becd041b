"""Site files, right and wrong."""

import re

import numpy as np
import pytest

from rtloc.errors import InputError
from rtloc.fuse.live import addresses, posed_array
from rtloc.fuse.site import Site, corrected_file
from rtloc.fuse.takes import named_files

DESK = '[[arrays]]\nname = "desk"\narray = "circle:6x0.05"\nposition_m = [1, 2, 0.8]\n'
DOOR = DESK.replace("desk", "door").replace("[1, 2, 0.8]", "[4, 2]")
MAST = '[[arrays]]\nname = "mast"\narray = "kraken-circle:0.25"\n'
DEGREES = "latitude_deg = 52.2\nlongitude_deg = 0.1\n"


def load(tmp_path, text, **keys):
    (tmp_path / "site.toml").write_text(text)
    return Site.load(tmp_path / "site.toml", **keys)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "there are 0 arrays"),
        (DESK * 65, "give 1 to 64"),
        (DESK + DESK.replace("[1,", "[3,"), "two arrays are named 'desk'"),
        (DESK + DESK.replace("desk", "door"), "'desk' and 'door' are in one place"),
        (DESK + MAST + DEGREES, "'desk' is placed in metres but 'mast' in degrees"),
        (DESK + DEGREES, "both in metres and in degrees"),
        (MAST + "latitude_deg = 52.2\n", "needs both"),
        (MAST, "'mast' has no place"),
        (
            MAST + DEGREES + MAST.replace("mast", "b") + "latitude_deg=0.1\nlongitude_deg=52",
            "apart",
        ),
        (MAST + DEGREES.replace("52.2", "122"), "latitude_deg"),
        (DESK.replace("0.8", "nan"), "position_m"),
        (DESK.replace("position_m", "postion_m"), "did you mean `position_m`"),
        (DESK + "height_m = [1, 2]\n", "move it above"),
        ("height_m = [2, 1]\n" + DESK, "[lowest, highest]"),
        (DESK.replace("circle:6x0.05", "gone.toml"), "the array of 'desk': cannot read"),
        (DESK.replace('"desk"', '"a=b"'), "cannot be a name"),
        (f'{DESK}address = "5556"\n{DOOR}address = "localhost:5556"', "both have the address"),
    ],
    ids=lambda value: value[-24:],
)
def test_a_wrong_site_file_is_explained(tmp_path, text, said):
    with pytest.raises(InputError, match=re.escape(said)) as error:
        load(tmp_path, text)
    assert "site.toml" in str(error.value)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["desk=site.toml"], "no recording for 'door'"),
        (["desk=site.toml", "door=none.wav"], "none.wav, given for 'door', does not exist"),
        (["site.toml"], "write NAME=FILE"),
        (["dusk=site.toml"], "one of desk, door"),
        (["desk=site.toml", "desk=site.toml"], "given two files"),
        (["desk=site.toml", "door=./site.toml"], "the same recording"),
    ],
)
def test_wrong_recordings_are_explained(tmp_path, monkeypatch, words, said):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=re.escape(said)):
        named_files(load(tmp_path, DESK + DOOR), words)


def test_live_fusion_needs_addresses_and_to_know_which_array_moves(tmp_path):
    with pytest.raises(InputError, match="no `address` for 'desk', 'door'"):
        addresses(load(tmp_path, DESK + DOOR))
    with pytest.raises(InputError, match="`moving = true`"):
        posed_array(load(tmp_path, DESK + DOOR))
    assert (
        posed_array(load(tmp_path, MAST + DEGREES + MAST.replace("mast", "car"), posed=True))
        == "car"
    )


def test_a_corrected_file_finds_its_arrays_from_another_folder(tmp_path):
    (tmp_path / "desk.toml").write_text('preset = "line:4x0.05"\nheading_deg = 10\n')
    text = DESK.replace("circle:6x0.05", "desk.toml") + 'address = "5000"\nheading_deg = 5\n' + DOOR
    site, new = load(tmp_path, "height_m = [1, 2]\n" + text), tmp_path / "new"
    new.mkdir()
    again = load(new, corrected_file(tmp_path / "site.toml", site.stations, new))
    assert (again.height_m, again.stations[0].address, again.stations[0].turn_deg) == (
        (1, 2),
        "5000",
        15,
    )
    np.testing.assert_array_equal(again.stations[1].position_m, [4, 2, 0])
