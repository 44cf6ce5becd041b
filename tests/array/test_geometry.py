import numpy as np
import pytest

from rtloc import Array, InputError
from rtloc.array.wavefront import path_jacobian, paths_m
from tests.rooms import circle, grid, line, point

CUBE = 0.1 * np.array([[x, y, z] for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)])
# Each array, and a source on the side that it faces: (theta_deg, range_m, elevation_deg).
CASES = {
    "line": (line(5, 0.1), (-30, 1.0, 0)),
    "line along y": (line(5, 0.1)[::-1, [1, 0, 2]], (120, 1.0, 0)),
    "line off the origin": (line(5, 0.1) + np.array([0.3, -0.2, 0]), (50, 2.0, 0)),
    "slanted line": (np.outer(np.arange(4), [0.1, 0.1, 0]), (-80, 1.5, 0)),
    "sloping line": (np.outer([-1, 0, 1], [0.1, 0, 0.05]), (40, 1.5, 0)),
    "circle": (circle(6, 0.05), (-170, 0.8, 35)),
    "upright, facing y": (grid(3, 0.1)[:, [0, 2, 1]], (20, 1.2, -25)),
    "upright, facing x": (grid(3, 0.1)[:, [2, 0, 1]], (110, 1.2, 15)),
    "cube off the origin": (CUBE + 0.2, (180, 3.0, -40)),
}


@pytest.mark.parametrize("name", CASES)
def test_places_give_euclidean_distances_and_return_to_their_points(name):
    positions_m, source = CASES[name]
    geometry = Array(positions_m).geometry
    place = geometry.place(*source)
    distances_m = np.linalg.norm(
        point(*source) - np.vstack([positions_m, geometry.centre_m]), axis=1
    )
    assert paths_m(geometry.elements_m, place) == pytest.approx(distances_m[:-1] - distances_m[-1])
    assert point(*geometry.point(place)) == pytest.approx(point(*source))


@pytest.mark.parametrize("name", CASES)
def test_the_jacobian_is_the_paths_derivative(name):
    geometry = Array(CASES[name][0]).geometry
    elements_m, place = geometry.elements_m, geometry.place(*CASES[name][1])
    differences = [
        (paths_m(elements_m, place + step) - paths_m(elements_m, place - step)) / 2e-6
        for step in 1e-6 * np.eye(len(place))
    ]
    jacobian = path_jacobian(elements_m, place, paths_m(elements_m, place))
    assert pytest.approx(np.array(differences), abs=1e-7) == jacobian.T


def test_a_source_behind_a_line_is_reported_in_front():
    geometry = Array(line(4, 0.1)).geometry
    assert geometry.point(geometry.place(150, 2.0)) == pytest.approx((30, 2.0, 0))


def test_axes_do_not_depend_on_rounding():
    for count in range(3, 17):
        exact = circle(count, 0.0463)
        assert Array(exact.round(5)).geometry.axes == pytest.approx(np.eye(3), abs=1e-9)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"positions_m": [[0, 0, 0], [0, 0, 0.1]]}, "vertical line"),
        ({"positions_m": [[0, 0], [0.1, 0], [0, 0]]}, "elements 0 and 2"),
        ({"positions_m": [[0, 0]]}, "2 to 128"),
        ({"positions_m": [[0, 0], [np.nan, 0]]}, "finite"),
        ({"channels": [0, 0, 1]}, "its own channel"),
        ({"gain_db": [0, 1]}, "each of 3"),
        ({"channels": [0, 1, 4], "input_channels": 4}, "every channel in use"),
        ({"range_m": (3, 1)}, "nearest, farthest"),
        ({"speed_m_s": -1}, "positive"),
    ],
)
def test_an_impossible_array_is_refused_with_its_cause(keys, cause):
    with pytest.raises(InputError, match=cause):
        Array(**{"positions_m": line(3, 0.1)} | keys)
