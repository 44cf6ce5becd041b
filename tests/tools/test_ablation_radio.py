"""A patch that no longer reaches its stage would make that stage look needless."""

from contextlib import ExitStack

import numpy as np

from rtloc import Array, Pipeline
from tests.radio import CARRIER_HZ, KRAKEN_M, emitter, noise
from tools.ablation_radio import counted_searches, variants

PATCHES = {name: patches for name, _, patches in variants()}


def heard(*names):
    """The sources of two equal emitters with these variants, and how many fits searched."""
    rng = np.random.default_rng(0)
    samples = noise(rng, 4800) + sum(emitter(3 * noise(rng, 4800, 1), one) for one in (-70, 40))
    pipeline = Pipeline(Array(KRAKEN_M), 48_000, carrier_hz=CARRIER_HZ)
    with ExitStack() as stack:
        for change in (change for name in names for change in PATCHES[name]):
            stack.enter_context(change)
        with counted_searches() as calls:
            return pipeline.push(samples)[-1].sources, calls["searches"]


def test_each_patch_takes_effect():
    sources, searches = heard("Default")
    assert (len(sources), searches) == (2, 0)
    assert len(heard("AREG's first gap only")[0]) == 2
    assert len(heard("AREG's first gap only", "AREG always answers 1")[0]) == 1
    assert heard("No PCA-MSVR: search")[1] == 2
    assert heard("PCA-MSVR alone")[0] != sources
