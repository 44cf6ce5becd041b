import numpy as np
import pytest

from rtloc.methods.elementary import cis, log


def test_the_logarithm_is_numpys_from_the_least_normal_number_to_the_greatest():
    values = np.exp(np.random.default_rng(0).uniform(-87, 88, 2000)).astype(np.float32)
    values = np.r_[values, np.float32([1, 0.5**0.5, 2**0.5, 2, 1 + 1e-3])]
    assert [log(value) for value in values] == pytest.approx(np.log(values), abs=1e-5)


def test_cis_is_eulers_formula():
    phases = np.random.default_rng(0).uniform(-200, 200, 2000).astype(np.float32)
    found = [complex(*cis(phase)) for phase in phases]
    assert found == pytest.approx(np.exp(1j * phases.astype(float)), abs=1e-4)
