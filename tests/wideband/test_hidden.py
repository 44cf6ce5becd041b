"""A steady source that another's echoes hide is found, and a lone one's echoes are not."""

import numpy as np
import pytest

from rtloc.fix import Fix
from rtloc.wideband.hidden import without_echoes
from tests.rooms import circle, line, replay, room, share_right

SECONDS, SETTLED_S = 8, 5


def heard(positions_m, theta_deg):
    """White noises at these bearings, well beyond the critical distance."""
    noises = np.random.default_rng(0).standard_normal((len(theta_deg), SECONDS * 16_000))
    places = [(theta, 2.3, 10) for theta in theta_deg]
    return replay(positions_m, room(positions_m, places, SECONDS, rt60_s=0.6, signals=list(noises)))


@pytest.mark.parametrize("positions_m", [circle(8, 0.1), circle(6, 0.045)], ids=["20cm", "9cm"])
def test_two_noises_in_a_live_room_are_two(positions_m):
    assert share_right(heard(positions_m, [-50, 35]), [-50, 35], 8, SETTLED_S) > 0.9


@pytest.mark.parametrize("positions_m", [circle(8, 0.1), line(8, 0.04)], ids=["circle", "line"])
def test_one_noise_in_a_live_room_is_one(positions_m):
    assert share_right(heard(positions_m, [-50]), [-50], 8, SETTLED_S) > 0.9


def fix(cosine, margin):
    return Fix(np.array([cosine, 0.0]), np.ones(2), np.ones(2), 0.0, margin=margin)


@pytest.mark.parametrize(("sources", "kept"), [([], [0.5, 0.1, -0.6]), ([0.12], [0.1, -0.6])])
def test_sources_that_explain_everything_leave_no_other_unproven_fix(sources, kept):
    fixes = [fix(0.5, -1), fix(0.1, -2), fix(-0.6, 1)]
    left = without_echoes(fixes, [fix(cosine, 0) for cosine in sources])
    assert [each.place[0] for each in left] == kept
