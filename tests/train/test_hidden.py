"""Training the classifier of hidden sources, from that of the steady detector."""

import numpy as np
import pytest

from rtloc.pipeline.wideband import judges
from rtloc.train.adam import standardised, unstandardised
from rtloc.train.hidden import MACHINE, examples
from rtloc.train.machines import machine_rooms
from rtloc.train.perceptron import fit_perceptron
from rtloc.wideband.classifier import Perceptron, forward


def test_standardising_a_layer_is_undone():
    rng = np.random.default_rng(0)
    layer, mean, std = rng.standard_normal((5, 3)), rng.standard_normal(4), rng.uniform(1, 9, 4)
    assert unstandardised(standardised(layer, mean, std), mean, std) == pytest.approx(layer)


def test_a_perceptron_with_nothing_to_learn_stays_as_it_started():
    rng = np.random.default_rng(0)
    start = Perceptron(*(rng.standard_normal(n, np.float32) for n in [(4, 8), (9, 8), (9, 2)]))
    inputs = rng.normal(3, 5, (600, 3)).astype(np.float32)
    fitted = fit_perceptron(inputs, (8, 8, 2), lambda outputs, _: 0 * outputs, start, epochs=1)
    assert forward(fitted, inputs) == pytest.approx(forward(start, inputs), rel=0.01, abs=0.1)


def test_only_a_scene_with_several_machines_has_a_hidden_one():
    hidden = {False: 0, True: 0}
    for scape in (scape for room in range(3) for scape in machine_rooms(room)):
        places = {sound.point_m[0] for sound in scape.sounds if sound.kind == "steady"}
        looks = examples(scape, 0, judges())
        hidden[len(places) > 1] += sum(np.sum(made["label"] == MACHINE) for made in looks)
    assert hidden[False] == 0 < hidden[True]
