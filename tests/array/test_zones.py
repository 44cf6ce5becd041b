import pytest

from rtloc import Array, InputError
from rtloc.array.file import dumps

ZONES = """preset = "circle:6x0.2"
heading_deg = 90
[[zones]]
name = 'Zoë "the chair" / <b>'
theta_deg = [170, -170]
range_m = [0.5, 2]
[[zones]]
name = "Fan"
elevation_deg = [60, 90]
ignore = true
[[zones]]
name = "back"
theta_deg = [160, 200]
range_m = [1, inf]
"""


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "a.toml").write_text(text, encoding="utf-8")
        return Array.load(tmp_path / "a.toml")

    return load


@pytest.mark.parametrize(
    ("source", "number"),
    [
        ((180, 1.5, 0), 0),
        ((-170, 2, None), 0),
        ((-169, 1.5, 0), 2),
        ((180, None, None), 2),
        ((180, 0.3, 0), None),
        ((10, None, 75), 1),
        ((90, 1.5, 0), None),
    ],
)
def test_the_first_zone_that_holds_a_source_is_its_zone(load, source, number):
    array = load(ZONES)
    assert array.zone_at(*source) == (None if number is None else array.zones[number])


def test_zones_survive_writing_and_a_dead_element(load):
    array = load(ZONES)
    assert [zone.ignore for zone in array.zones] == [False, True, False]
    assert load(dumps(array)).zones == array.subset([0, 1, 2]).zones == array.zones


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("theta_deg = [0, 9]", "missing.*`name`"),
        ('name = "a"', "'a' would hold every source; give it [^;]*$"),
        ('name = "a\\nb"\ntheta_deg = [0, 9]', "one line"),
        ('name = "a"\ntheta_deg = [5, 5]', "'a': `theta_deg`"),
        ('name = "a"\nrange_m = [2, 1]', "'a': `range_m`"),
        ('name = "a"\nelevation_deg = [0, nan]', "'a': `elevation_deg`"),
        ('name = "a"\ntheta_deg = [0, 9]\nignored = true', "did you mean `ignore`"),
        ('name = "a"\ntheta_deg = [0, 9]\nheading_deg = 3', "`heading_deg`.*above"),
    ],
)
def test_a_bad_zone_gets_its_cause(load, table, cause):
    with pytest.raises(InputError, match=cause):
        load(f'preset = "line:4x0.1"\n[[zones]]\n{table}')
