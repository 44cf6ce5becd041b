"""What the tracker makes of claps, and of what follows them."""

import numpy as np
import pytest

from rtloc import Array
from rtloc.fix import Fix, log_odds
from rtloc.track.tracker import Tracker
from tests.rooms import line

LINE, STD = Array(line(8, 0.1)), np.full(2, 0.01)


def clap(theta_deg, level_db=-20.0, probability=1.0, **more):
    margin = log_odds(probability) - log_odds(0.95)
    fix = Fix(LINE.geometry.place(theta_deg, 1), STD, STD, level_db, kind="impulse", last_age_s=0.0)
    return fix._replace(probability=probability, margin=margin, **more)


def counts(fixes):
    """By time, for `fixes` by time."""
    tracker = Tracker()
    times_s = [step / 20 for step in range(20, 80)]
    return {t: len(tracker.update(LINE, t, fixes.get(t, []), 1.1, None)) for t in times_s}


@pytest.mark.parametrize("later_s", [0.6, 0.9])
@pytest.mark.parametrize(("probability", "is_prolonged"), [(0.6, False), (0.99, True)])
def test_only_a_proven_sound_prolongs_a_clap(later_s, probability, is_prolonged):
    said = counts({1.0: [clap(20)], 1 + later_s: [clap(20, probability=probability, next_s=0.4)]})
    gone_s = min(time_s for time_s, count in said.items() if not count)
    assert gone_s == pytest.approx(2.15 + later_s * is_prolonged, abs=0.06)


@pytest.mark.parametrize(
    ("time_s", "second", "count"),
    [
        (1.05, clap(-40, -26.0), 1),
        (1.05, clap(-40, -21.0), 2),
        (1.15, clap(-40, -26.0), 2),
        (1.05, clap(-40, -26.0, kind="varying"), 2),
        (1.05, clap(-40, -26.0, detector=1), 2),  # whose levels are not comparable
    ],
)
def test_a_weaker_impulse_straight_after_another_is_its_echo(time_s, second, count):
    assert counts({1.0: [clap(20)], time_s: [second]})[1.5] == count
