"""When the whole window is looked at, and when a glance does."""

import pytest

from rtloc.wideband.pacing import REVISIT, Pacing
from rtloc.wideband.tuning import LONGEST_HURRY, MEMORY_FRAMES, MOVING


def looks(pacing, frames, is_clear):
    """The frames at which the whole window is looked at."""
    taken = []
    for frame in frames:
        if pacing.wants_window(frame, can_wait=False):
            pacing.looked(is_glance=False, is_clear=is_clear)
            taken.append(frame)
    return taken


def test_a_scene_in_doubt_is_looked_at_twice_as_often_as_a_settled_one():
    doubtful, clear = (looks(Pacing(), range(1201), is_clear) for is_clear in (False, True))
    assert len(doubtful) == 1200 // REVISIT
    assert clear == doubtful[::2]


def test_a_doubtful_glance_unsettles_a_scene():
    pacing = Pacing()
    last = looks(pacing, range(200), is_clear=True)[-1]
    pacing.looked(is_glance=True, is_clear=False)
    assert looks(pacing, range(last, 300), is_clear=True)[0] == last + REVISIT


@pytest.mark.parametrize(("walked", "hurried"), [(1, MEMORY_FRAMES), (3000, LONGEST_HURRY)])
def test_a_long_walk_is_expected_to_go_on_for_longer(walked, hurried):
    pacing = Pacing()
    for frame in range(walked, -1, -3)[::-1]:
        pacing.follow(frame, 2 * MOVING, has_steady=False)
    assert looks(pacing, range(walked, 5000), is_clear=True)[0] == walked + hurried


def test_glances_alone_follow_a_source_that_moves():
    pacing, frames = Pacing(), range(1, 61)
    pacing.follow(0, 2 * MOVING, has_steady=False)
    assert looks(pacing, frames, is_clear=True) == []
    assert sum(pacing.wants_glance(frame, 0.0, 1.0) for frame in frames) == 2 * 60 // REVISIT
