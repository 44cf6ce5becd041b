import pytest

from rtloc import Array
from rtloc.track.reach import reach_m
from tests.rooms import line


def test_reach_grows_with_the_square_of_the_aperture():
    assert reach_m(Array(line(8, 0.1))) == pytest.approx(4 * reach_m(Array(line(8, 0.05))))
    assert reach_m(Array(line(2, 0.1))) == pytest.approx(0, abs=1e-9)
