import numpy as np
import pytest

from rtloc import Array
from rtloc.wideband.count.mirrors import mirrors
from rtloc.wideband.count.peaks import CHANCE, DIRECTION, STRENGTH, explain_away
from rtloc.wideband.front.votes import FULL_WEIGHT, UNIT, VoteWindow
from tests.rooms import circle, line, point, room


def test_each_peak_holds_the_votes_of_the_cells_that_no_stronger_one_explains():
    array = Array(line(8, 0.08))
    window = VoteWindow(array, 16_000, None, 1.0, 0.05)
    window.push(room(array.positions_m, [(-40, 1.0), (5, 1.0), (35, 1.0)], seconds=1))
    cast = window.votes.cast[: window.head]
    weights = (window.cells.weight[: window.head] * FULL_WEIGHT).astype(int)
    peaks = explain_away(window.ballot, window.cells, window.votes, 0, window.head, 1.5)
    directions = peaks[:3, DIRECTION].astype(int)
    for peak, direction in zip(peaks, directions, strict=False):
        assert peak[STRENGTH] + peak[CHANCE] == pytest.approx(weights @ cast[:, direction] / UNIT)
        weights = weights * (cast[:, direction] == 0)
    found = np.sort(window.ballot.directions[directions, 0])
    assert found == pytest.approx(np.sin(np.radians([-40, 5, 35])), abs=0.04)
    assert peaks[3:, STRENGTH].sum() < 0.2 * peaks[2, STRENGTH]


@pytest.mark.parametrize("positions_m", [line(8, 0.1), circle(6, 0.1)])
def test_an_image_in_the_floor_is_a_mirror_and_another_talker_is_not(positions_m):
    geometry = Array(positions_m).geometry
    x, y, z = point(35, 1.2, 10) * [1, 1, -1] - [0, 0, 2.0]
    image = geometry.place(35, np.linalg.norm([x, y, z]), np.degrees(np.arctan2(z, np.hypot(x, y))))
    source, other = geometry.place(35, 1.2, 10), geometry.place(-20, 2.4, 50)
    assert mirrors(geometry.axes, source, image, 0.05)
    assert not mirrors(geometry.axes, image, source, 0.05)
    assert not mirrors(geometry.axes, source, other, 0.05)
