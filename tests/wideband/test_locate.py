"""The wideband locator's kernels, on cells made from a known wave."""

import numpy as np
import pytest

from rtloc import Array
from rtloc.array.wavefront import paths_m
from rtloc.methods.msvr import Regressor
from rtloc.train.phases import train_phase_model
from rtloc.wideband.focus import Group, covariance, focus
from rtloc.wideband.steps import (
    PhaseModel,
    features,
    linearise,
    measured_errors_m,
    music_errors_m,
    predicted_errors_m,
    take_step,
)

GEOMETRY = Array.load("line:8x0.08").geometry
ELEMENTS_M, EVERY = GEOMETRY.elements_m, np.arange(8)
TRUTH, START = np.array([0.4, 1.1]), np.array([0.415, 0.9])


@pytest.fixture
def group():
    rng = np.random.default_rng(0)
    wavenumbers = rng.uniform(20, 120, 300)
    phases = rng.uniform(0, 7, 300) - np.outer(paths_m(ELEMENTS_M, TRUTH), wavenumbers)
    phases += 0.2 * rng.standard_normal(phases.shape)
    phasors = np.array([np.cos(phases), np.sin(phases)], np.float32)
    rows = np.array([wavenumbers, rng.random(300), np.zeros(300)], np.float32)
    made = Group(phasors, *rows[:2], np.empty_like(phasors), rows[2])
    focus(made, paths_m(ELEMENTS_M, START))
    return made


def test_focusing_and_its_covariance_follow_their_formulas(group):
    turns = np.exp(1j * np.outer(paths_m(ELEMENTS_M, START), group.wavenumbers))
    turned = (group.phasors[0] + 1j * group.phasors[1]) * turns
    emphasis = group.weights * np.abs(turned.mean(axis=0) * group.wavenumbers) ** 2
    assert group.emphasis == pytest.approx(emphasis, rel=1e-2)
    matrix, wavenumber = covariance(group, EVERY)
    assert matrix == pytest.approx(emphasis * turned @ turned.conj().T / emphasis.sum(), abs=1e-3)
    assert wavenumber == pytest.approx(np.average(group.wavenumbers, weights=emphasis), rel=1e-3)


def test_features_are_the_principal_projector(group):
    matrix = covariance(group, EVERY)[0]
    vector = np.linalg.eigh(matrix).eigenvectors[:, -1]
    projector = np.outer(vector, vector.conj())[np.triu_indices(8, 1)]
    assert features(matrix).view(complex) == pytest.approx(projector, abs=1e-4)


def by_model(group):
    stored = train_phase_model(ELEMENTS_M, GEOMETRY)
    return predicted_errors_m(PhaseModel(Regressor.of(stored), stored["shapes"]), group, EVERY)


@pytest.mark.parametrize(
    "errors_m", [by_model, measured_errors_m, lambda group: music_errors_m(group, EVERY)]
)
def test_one_step_of_each_kind_goes_nearly_all_the_way(group, errors_m):
    place = START.copy()
    take_step(
        place, *linearise(ELEMENTS_M, place, paths_m(ELEMENTS_M, place)), errors_m(group), 9.0
    )
    assert np.all(np.abs(place - TRUTH) < 0.12 * np.abs(START - TRUTH))
