import numpy as np
import pytest

from rtloc.train.appraiser import fit_appraiser, loss
from rtloc.train.ballots import NEAR, RANDOM, Ballot, ballots
from rtloc.train.soundscapes import soundscapes
from rtloc.wideband.appraisal import TRAITS, appraise
from rtloc.wideband.votes import FULL_VOTE


def made_up(rng, sources, cells=60):
    """Cells with a high first trait match the first source, and the rest match a wrong place."""
    traits = rng.standard_normal((cells, len(TRAITS)), np.float32)
    matches = rng.uniform(0, 0.6, (cells, NEAR * sources + 8 + RANDOM))
    matches[traits[:, 0] > 0.5, :NEAR] = 0.9
    matches[traits[:, 0] < 0.5, NEAR * sources + rng.integers(8)] = 0.9
    return Ballot(traits, np.uint8(FULL_VOTE * matches), sources)


@pytest.mark.parametrize("sources", range(3))
def test_the_slopes_are_those_of_finite_differences(sources):
    rng = np.random.default_rng(sources)
    ballot, outputs = made_up(rng, sources), rng.normal([[-2], [0]], 0.3, (2, 60))
    slopes = loss(outputs, ballot)[1]
    for row in range(2):
        step = np.zeros_like(outputs)
        step[row] = 1e-6 * rng.standard_normal(60)
        change = (loss(outputs + step, ballot)[0] - loss(outputs - step, ballot)[0]) / 2
        assert change == pytest.approx(np.sum(slopes * step), rel=0.02, abs=1e-12)


def test_training_finds_the_trait_that_marks_the_true_votes():
    rng = np.random.default_rng(0)
    appraiser = fit_appraiser([made_up(rng, 1) for _ in range(400)])
    weights = []
    for first in (-1.0, 1.5):
        traits = np.exp(np.float32([first, *[0] * (len(TRAITS) - 1)]))
        weights.append(appraise(appraiser, traits)[0])
    assert weights[1] > 5 * weights[0]


def test_a_ballots_true_places_have_more_votes_than_chance():
    rng = np.random.default_rng(0)
    found = [each for scape in soundscapes(2) for each in ballots(scape, rng) if each.sources]
    assert len(found) >= 3
    for ballot in found:
        assert ballot.matches[:, 0].mean() > ballot.matches[:, -RANDOM:].mean()
