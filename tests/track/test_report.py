import numpy as np
import pytest

from rtloc import Array
from rtloc.track.report import describe
from tests.rooms import circle, line

LINE, CIRCLE = Array(line(8, 0.1)), Array(circle(6, 0.05))


def described(place, std, **keys):
    return describe(Array(LINE.positions_m, **keys), np.array(place), np.array(std), -20.0)


def test_the_interval_is_90_percent_in_inverse_range():
    source = described([0.5, 1.0], [0.01, 0.1], heading_deg=170)
    assert (source.theta_deg, source.range_m) == pytest.approx((-160, 1.0))
    assert (source.range_low_m, source.range_high_m) == pytest.approx((1 / 1.1645, 1 / 0.8355))
    assert source.theta_std_deg == pytest.approx(np.degrees(0.01 / np.cos(np.pi / 6)), rel=0.01)


def test_a_source_that_may_be_distant_is_at_least_so_far():
    source = described([0.0, 0.1], [0.01, 0.1])
    assert (source.range_m, source.range_high_m, source.elevation_deg) == (None, None, None)
    assert source.range_low_m == pytest.approx(1 / 0.2645)


def test_a_source_clearly_outside_the_limits_is_left_out():
    assert described([0.5, 1.0], [0.01, 0.1], theta_deg=(-20, 20)) is None
    assert described([0.5, 1.0], [0.01, 0.1], theta_deg=(170, 40)).theta_deg == pytest.approx(30)
    assert described([0.5, 1.0], [0.01, 0.1], range_m=(2, 5)) is None
    assert described([0.5, 1.0], [0.01, 9.0], range_m=(2, 5)).range_m is None


@pytest.mark.parametrize("array", [LINE, CIRCLE])
@pytest.mark.parametrize("theta_deg", [0, 50, 85])
def test_a_bearing_that_could_be_anything_has_the_deviation_of_a_uniform_one(array, theta_deg):
    place = array.geometry.place(theta_deg, np.inf)
    source = describe(array, place, np.full(len(place), 3.0), -20.0)
    assert source.theta_std_deg >= 0.999 * np.linspace(-180, 180, 10_000).std()
