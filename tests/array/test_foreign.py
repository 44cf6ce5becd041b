import numpy as np
import pytest

from rtloc import Array, InputError

POSITIONS_M = [[-0.05, 0, 0], [0.05, 0, 0], [0, 0.025, 0]]
ODAS = """version = "2.1";  # a comment
raw: { fS = 44100; nBits = 16; nChannels = 6; interface: { type = "soundcard"; card = 1; } }
mapping: { map: (4, 2, 3); }
general: {
    epsilon = 1E-20;
    speedofsound: { mu = 340.0; sigma2 = 25.0; };
    mics = (
        { mu = ( -0.05, +0.000, +0.000 ); direction = ( +0.000, +0.000, +1.000 ); },
        { mu = ( +0.05, +0.000, +0.000 ); direction = ( +0.000, +0.000, +1.000 ); },
        { mu = ( 0, +0.025, 0 ); direction = ( +0.000, +0.000, +1.000 ); }
    );
};
"""


@pytest.fixture
def load(tmp_path):
    def load(content, name="a.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return Array.load(str(tmp_path / name))

    return load


@pytest.mark.parametrize(
    "content",
    [
        "-0.05,0\n0.05,0\n0,0.025",
        "-0.05, 0, 0\n0.05, 0, 0\n0, 0.025, 0\n",
        "\ufeffx,y,z\r\n-0.05,0,0\r\n\r\n0.05,0,0\r\n,,\r\n0,0.025,0\r\n",
        "-0,05;0;\n0,05;0;\n;;\n0;0,025;\n",
        'Y,X\n0,"-0,05"\n0,"0,05"\n"0,025",0',
        "Meine Größen;;\nMikro;X (mm);Y in cm\nA;-50;0\nB;50,0;0\nC;0;2,5".encode("cp1252"),
        "sep=;\nmic;x_m;y_m\n1;−0,05;0\n2;0,05;0\n3;0;0,025",
        "# x y z\n-5.0e-02 0 0\n5.0e-02  0 0\n0 2.5E-02 0\n",
        "#,x,y\n1,-0.05,0\n2,0.05,0\n3,0,0.025",
        "x,y,z\n-0.05,0,\n0.05,0,\n0,0.025,",
        ",x,y\n0,-0.05,0\n1,0.05,0\n2,0,0.025",
        "My array\nleft\t-0.05\t0\nright\t0.05\t0\nfront\t0\t0.025\r",
    ],
)
def test_positions_read_the_same_however_the_table_was_saved(load, content):
    array = load(content)
    assert array.positions_m == pytest.approx(np.array(POSITIONS_M))
    assert array.channels is None


def test_a_column_may_number_the_rows(load):
    assert load("x,y,channel\n-0.05,0,2\n0,0.025,3\n0.05,0,1").channels == (1, 2, 0)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("x,y\n-0,05,0\n0,05,0", "line 2 has more cells.*semicolons"),
        ("x,y\n0,0\n0.1,O", "line 3 has 'O' in column 2"),
        ("x,y\n0,0\n0.1", "line 3 has '' in column 2"),
        ("x (ell),y\n0,0\n1,0", "unit 'ell'"),
        ("x,y,channel\n0,0,2\n1,0,5", "from 0 or from 1"),
        ("1,0,0\n2,0.1,0\n3,0,0.1", "may number the rows"),
        ("mic,east,north\n7,0,0\n9,0.1,0", "line 1 is not x, y"),
        ("0,0,0\n0.1,,0\n0,0.1,0", "line 2 is not x, y"),
        ("0,0.1,0.2,0.3\n0,0,0,0", "a row for each element"),
        ("x,y\n0,0\n1,0".encode("utf-16"), "CSV UTF-8"),
        ("", "2 to 128 elements"),
    ],
)
def test_a_doubtful_table_is_refused_with_the_cause(load, content, cause):
    with pytest.raises(InputError, match=f"a.csv.*{cause}"):
        load(content)


def test_an_odas_configuration_gives_its_channel_map_and_side(load):
    array = load("\ufeff" + ODAS.replace("\n", "\r\n"), "odas.CFG")
    assert array.positions_m.tolist() == POSITIONS_M
    assert (array.channels, array.input_channels, array.facing) == ((3, 1, 2), 6, None)
    assert (array.sample_rate_hz, array.speed_m_s) == (44100, 340)
    assert load(ODAS.replace("+1.000", "-1.000"), "a.cfg").geometry.facing == (0, 0, -1)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("(4, 2, 3)", "(4, 2)", "3 microphones but 2 channels"),
        ("(4, 2, 3)", "(0, 1, 2)", ">= 1.*mapping.map"),
        ("mics = (", "mics = ((", "not a valid ODAS configuration"),
        ("fS", "rate", "missing.*fS"),
    ],
)
def test_a_bad_odas_configuration_is_refused_with_the_cause(load, old, new, cause):
    with pytest.raises(InputError, match=cause):
        load(ODAS.replace(old, new), "a.cfg")


def test_toml_goes_by_any_name_and_other_formats_are_refused_by_theirs(load):
    assert [len(load('preset = "line:4x0.1"', name)) for name in ("a.cfg", "a.txt")] == [4, 4]
    with pytest.raises(InputError, match=r"is a spreadsheet.*as a \.csv"):
        load(b"PK\3\4\xff", "a.xlsx")
