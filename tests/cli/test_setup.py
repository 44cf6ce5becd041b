"""`arrays`, `check` and `calibrate` as users type them."""

import numpy as np
import pytest
import soundfile

from rtloc import Array, InputError
from rtloc.cli.calibrate import calibrate
from rtloc.service.options import Options
from tests.daemon import rtloc
from tests.diagnose.waves import open_air
from tests.soundcard import VirtualCard, needs_sound_card

NAME = "line:8x0.08"
SWAP = [0, 1, 5, 3, 4, 2, 6, 7]


def record(path, *places, order=slice(None), **keys):
    samples = open_air(Array.load(NAME), *places, **keys).samples[:, order]
    soundfile.write(path, samples, 16_000, "PCM_24")
    return path


def test_arrays_draws_a_preset_and_marks_what_is_unverified():
    shown = rtloc("arrays", "respeaker-xvf3800").stdout
    for part in ("●5", "midway between", "2, 3, 4, 5 of 6", "Unverified", "Range"):
        assert part in shown


def test_check_finds_the_source_after_a_long_silence_and_writes_the_mend(tmp_path):
    samples = open_air(Array.load(NAME), (30, 1.5)).samples[:, SWAP]
    soundfile.write(
        take := tmp_path / "take.wav", np.pad(samples, ((21 * 16_000, 0), (0, 0))), 16_000
    )
    result = rtloc("check", take, "--array", NAME, "--out", mended := tmp_path / "array.toml")
    assert result.returncode == 1
    assert "channels 2 and 5 are swapped" in result.stdout
    assert f"channels = {SWAP}" in result.stdout
    result = rtloc("check", take, "--array", mended, "--at", 30)
    assert (result.returncode, "a source at 30°" in result.stdout) == (0, True)


@needs_sound_card
def test_check_hears_a_sound_card(tmp_path):
    samples = open_air(Array.load(NAME), (30, 1.5)).samples[:, SWAP]
    soundfile.write(take := tmp_path / "take.wav", np.tile(samples, (60, 1)), 16_000)
    with VirtualCard(8, 16_000) as card:
        card.play(take)
        options = "--array", NAME, "--rate", 16_000, "--seconds", 1.5
        result = rtloc("check", "mic:array", *options, env=card.env)
    assert f"channels = {SWAP}" in result.stdout


def test_calibrate_writes_a_file_and_never_replaces_one_unasked(tmp_path):
    delay_s = np.linspace(-1, 1, 8)[SWAP] / 16_000
    take = record(tmp_path / "a=b.wav", (-20, 1.0), errors=(0, 0, delay_s))
    command = "calibrate", "--array", NAME, "--at", f"{take}=-20,1", "--out", tmp_path / "new.toml"
    assert rtloc(*command).returncode == 0
    assert Array.load(tmp_path / "new.toml").delay_s == pytest.approx(delay_s, abs=3e-7)
    again = rtloc(*command)
    assert (again.returncode, "--force" in again.stderr) == (2, True)


@pytest.mark.parametrize("at", ["take.wav", "take.wav=left", "take.wav=10,0", "take.wav=1,2,3,4"])
def test_a_bad_place_gets_an_example(at):
    with pytest.raises(InputError, match="such as --at"):
        calibrate.__wrapped__(Options(out="new.toml"), [at])
