import tomllib
from pathlib import Path

import numpy as np
import pytest

from rtloc import Array, InputError
from rtloc.array.file import dumps
from rtloc.array.presets import presets, resembling
from rtloc.array.scale import doubt_about_scale

PLAIN = "positions_m = [[-1.0, 0.0], [0.0, 0.0], [1.0, 0.0]]\nheading_deg = 10.0\n"
XML = """<?xml version="1.1" encoding="utf-8"?>
<MicArray name="pair"> <!-- a comment -->
  <pos Name="2" x="\t0.05\t" y="0" z="0"/>
  <group><pos Name="1" x="-0.05" y="1e-2" z="0"/></group>
</MicArray>"""


@pytest.fixture
def load(tmp_path):
    def load(text, name="array.toml"):
        (tmp_path / name).write_bytes(text.encode())
        return Array.load(str(tmp_path / name))

    return load


@pytest.mark.parametrize(
    "text", [PLAIN, "\ufeff" + PLAIN, PLAIN.replace("\n", "\r\n"), PLAIN.replace(".0", "")]
)
def test_a_file_reads_the_same_however_it_was_saved(load, text):
    array = load(text)
    assert array.positions_m.tolist() == [[-1, 0, 0], [0, 0, 0], [1, 0, 0]]
    assert array.heading_deg == 10


def test_keys_override_a_preset(load):
    array = load('preset = "respeaker-usb-v2"\nchannels = [2, 1, 3, 4]')
    assert (array.channels, array.input_channels, array.sample_rate_hz) == ((2, 1, 3, 4), 6, 16000)
    assert array.positions_m[0].tolist() == [-0.032, 0, 0]


@pytest.mark.parametrize(
    ("name", "first_two"),
    [
        ("line:4x0.04", [[-0.06, 0], [-0.02, 0]]),
        ("Circle:4X.05", [[0, 0.05], [0.05, 0]]),
        ("kraken-line:0.3", [[-0.6, 0], [-0.3, 0]]),
        ("kraken-circle:1", [[0, 1], [0.951057, 0.309017]]),
        ("kraken-circle:4x1", [[0, 1], [1, 0]]),
    ],
)
def test_shapes(name, first_two):
    assert Array.load(name).positions_m[:2, :2] == pytest.approx(np.array(first_two), abs=1e-6)


@pytest.mark.parametrize("prefix", ["", "\ufeff"])
def test_acoular_xml_is_read_in_document_order(load, prefix):
    assert load(prefix + XML, "A.XML").positions_m.tolist() == [[0.05, 0, 0], [-0.05, 0.01, 0]]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("respeaker-usb-2", "did you mean respeaker-usb-v2"),
        ("respeaker-usb-v2.0", "did you mean respeaker-usb-v2"),
        ("cirle:6x0.05", "did you mean circle:6x0.05"),
        ("line:8x4cm", "write it as line:8x0.04"),
        ("line:8x0", "write it as line:8x0.04"),
        ("kraken-circle", "write it as kraken-circle:0.25"),
        ("line:999999999x0.04", "2 to 128 elements"),
        ("missing.toml", "cannot read missing.toml"),
        ("missing.xml", "cannot read missing.xml"),
    ],
)
def test_bad_names_get_a_remedy(name, message):
    with pytest.raises(InputError, match=message):
        Array.load(name)


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        ("position_m = [[0, 0], [1, 0]]", "a.toml", "did you mean `positions_m`"),
        ('preset = "matrix-creater"', "a.toml", "a.toml: .*did you mean matrix-creator"),
        ("heading_deg = 3", "a.toml", "give `positions_m` or `preset`"),
        ("positions_m = [[0, 0], [0, 0], [1, 0]]", "a.toml", "same place"),
        ('<MicArray><pos x="0,1" y="0"/></MicArray>', "a.xml", "microphone 0"),
        ('preset = "line:2x1"\nchannels = [0, 99999999999999999999]', "a.toml", "1023.*channels"),
        ('preset = "line:2x1"\ndelay_s = [0, 300]', "a.toml", "<= 10.*delay_s"),
        ("<MicArray/>", "a.xml", "no microphones"),
        ("<MicArray>", "a.xml", "not valid XML"),
    ],
)
def test_bad_files_get_a_remedy(load, text, name, message):
    with pytest.raises(InputError, match=message):
        load(text, name)


def test_dumps_loses_nothing(load):
    rng = np.random.default_rng(0)
    array = Array(
        rng.normal(size=(3, 3)),
        channels=(2, 0, 1),
        carrier_hz=np.float64(433.92e6),
        delay_s=tuple(rng.normal(size=3) * 1e-7),
        gain_db=(0.0, 0.0, 0.0),
        range_m=(0.0, np.inf),
    )
    again = load(dumps(array))
    assert np.array_equal(again.positions_m, array.positions_m)
    for key in ("channels", "carrier_hz", "delay_s", "gain_db", "range_m", "theta_deg"):
        assert getattr(again, key) == getattr(array, key)


def test_files_from_version_0_1_open_whole_and_are_written_alike():
    for path in sorted((Path(__file__).parent / "released").iterdir()):
        assert tomllib.loads(dumps(Array.load(path))) == tomllib.loads(path.read_text())
    Array.load(path.with_name("hat.toml")).check_input(6)  # as recorded with --input-channels 6


def test_a_model_is_found_beside_its_array_file(load, tmp_path):
    array = load('preset = "line:2x1"\nmodel = "Learnt.npz"')
    assert array.model == tmp_path / "Learnt.npz" == load(dumps(array)).model
    assert 'model = "../Learnt.npz"' in dumps(array, tmp_path / "elsewhere")


def test_a_channel_count_that_contradicts_a_preset_must_be_stated(load):
    hat, text = Array.load("respeaker-4-hat"), 'preset = "respeaker-4-hat"\n'
    for array in (hat, load(text + "heading_deg = 5"), load(dumps(hat))):
        array.check_input(4)
        with pytest.raises(InputError, match=r"has 6 channels.*has 4.*--input-channels 6"):
            array.check_input(6)
    for array in (
        hat.with_input_channels(6),
        load(dumps(hat.with_input_channels(6))),
        load(text + "input_channels = 6"),
        load(text + "channels = [0, 1, 2, 3]"),
    ):
        array.check_input(6)


@pytest.mark.parametrize("name", presets())
def test_a_preset_passes_in_metres_and_is_questioned_in_centimetres(name):
    array = Array.load(name)
    assert doubt_about_scale(array, None) is None
    assert "centimetres" in doubt_about_scale(Array(array.positions_m * 100), None)


@pytest.mark.parametrize(
    ("name", "carrier_hz", "doubted"),
    [
        ("line:2x2", None, False),
        ("line:32x0.25", None, False),
        ("line:4x0.00004", None, True),
        ("circle:8x60", 3.5e6, False),
        ("kraken-circle:0.25", 433e6, False),
        ("kraken-circle:25", 433e6, True),
    ],
)
def test_scale_is_judged_against_the_wave(name, carrier_hz, doubted):
    assert bool(doubt_about_scale(Array.load(name), carrier_hz)) == doubted


def test_a_file_can_insist_on_its_size(load):
    assert doubt_about_scale(load('preset = "line:4x5"\nlarge = true'), None) is None


def test_devices_resemble_presets():
    name = "ReSpeaker 4 Mic Array (UAC1.0): USB Audio (hw:1,0)"
    assert resembling(name, 6) == ["respeaker-usb-v2"]
    assert resembling(name, 1) == resembling("HDA Intel PCH", 8) == []
