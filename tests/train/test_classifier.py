"""The three perceptrons, on made-up examples whose answers are known."""

import numpy as np
import pytest

from rtloc.pipeline.wideband import judges
from rtloc.train.classifier import fit_classes, fit_corrections, fit_errors, inputs_of
from rtloc.train.examples import EXAMPLE, examples
from rtloc.train.soundscapes import soundscapes
from rtloc.wideband.classifier import forward, softmax


def made_up(rng, dims, count=3000):
    """Sources on the rim, which are out by twice their fourth leaning, and by 0.01 or 0.03."""
    found, angles = np.zeros(count, EXAMPLE), rng.uniform(-np.pi, np.pi, count)
    found["dims"], found["scene"], candidates = dims, np.arange(count), found["candidate"]
    found["features"]["line"] = is_rough = rng.random(count) < 0.5
    found["cosines"][:, :dims] = np.c_[np.cos(angles), np.sin(angles)][:, :dims]
    leanings = candidates["leanings"][:, :dims]
    leanings[:] = rng.normal(0, 0.02, leanings.shape)
    noise = (0.01 + 0.02 * is_rough[:, None]) * rng.standard_normal((count, dims))
    candidates["place"][:, :dims] = found["cosines"][:, :dims] + 2 * leanings[..., 3] + noise
    candidates["wavenumber"] = candidates["dilution"] = candidates["scatter"] = 1
    return found


def test_the_classes_have_the_chances_that_made_them():
    rng = np.random.default_rng(0)
    found = made_up(rng, 1)
    found["label"] = 2 * (rng.random(len(found)) < 0.2 + 0.7 * found["features"]["line"])
    chances = softmax(forward(fit_classes(found), inputs_of(found)))
    assert chances[:, 2] == pytest.approx(0.2 + 0.7 * found["features"]["line"], abs=0.04)


@pytest.mark.parametrize("dims", [1, 2])
def test_the_correction_and_the_error_that_it_leaves_are_recovered(dims):
    found = made_up(np.random.default_rng(dims), dims)
    corrections, inputs = fit_corrections(found), inputs_of(found)
    factors = forward(corrections, inputs).mean(axis=0)
    assert factors == pytest.approx(-2 * np.eye(len(factors))[3], abs=0.12)
    stated = np.exp(forward(fit_errors(found, corrections), inputs)[:, 1])
    assert stated == pytest.approx(0.01 + 0.02 * found["features"]["line"], rel=0.15)


def test_an_example_that_is_a_source_lies_near_its_truth():
    scapes = enumerate(soundscapes(2))
    found = np.concatenate([examples(scape, n, judges().appraiser) for n, scape in scapes])
    sources = found[(found["label"] > 0) & np.isfinite(found["rho"])]
    assert 0 < len(sources) < len(found)
    assert sources["is_near"].all()
    misses = sources["candidate"]["place"][:, 0] - sources["cosines"][:, 0]
    assert np.median(np.abs(misses)) < 0.05
