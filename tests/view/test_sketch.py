import re

import pytest

from rtloc import Array
from rtloc.array.presets import presets
from rtloc.view.sketch import sketch


def layout(array):
    """The channel numbers in each row of the drawing."""
    rows = [re.findall(r"●(\d+)", line) for line in sketch(array).splitlines()]
    return [list(map(int, row)) for row in rows if row]


@pytest.mark.parametrize("name", [*presets(), "line:64x0.02", "circle:32x0.1"])
def test_every_channel_is_drawn_once(name):
    array = Array.load(name)
    drawn = [channel for row in layout(array) for channel in row]
    assert sorted(drawn) == list(array.channels or range(len(array)))


def test_plus_y_is_up_and_plus_x_is_right():
    assert layout(Array.load("respeaker-usb-v2")) == [[4], [1, 3], [2]]


def test_an_upright_array_is_seen_from_behind():
    array = Array([[-1, 0, 0], [1, 0, 0], [0, 0, 1]])
    assert layout(array) == [[2], [0, 1]]
    assert "looking towards 0°" in sketch(array)
