"""Each counter against its published formula, written out plainly."""

import numpy as np
import pytest

from rtloc.methods import counters


def plain_areg(spectrum):
    gaps, size = np.diff(spectrum), len(spectrum)
    return size - 2 - np.argmax([gaps[i] / gaps[:i].mean() for i in range(1, size - 1)])


def plain_tgane(spectrum):
    above = np.flatnonzero(np.diff(spectrum / spectrum.sum()) > 0.0113)
    return len(spectrum) - 1 - above[0] if len(above) else 0


def wax_kailath(spectrum, weight, penalty):
    size, criteria = len(spectrum), []
    for k in range(size):
        noise = spectrum[: size - k]
        ratio = np.prod(noise ** (1 / len(noise))) / noise.mean()
        criteria.append(-weight * 200 * (size - k) * np.log(ratio) + penalty * k * (2 * size - k))
    return np.argmin(criteria)


def plain_sorte(spectrum):
    gaps = -np.diff(spectrum[::-1])
    return 1 + np.argmin([gaps[k + 1 :].var() / gaps[k:].var() for k in range(len(spectrum) - 3)])


PLAIN = {
    "areg": plain_areg,
    "tgane": plain_tgane,
    "aic": lambda spectrum: wax_kailath(spectrum, 2, 2),
    "mdl": lambda spectrum: wax_kailath(spectrum, 1, np.log(200) / 2),
    "sorte": plain_sorte,
}


@pytest.mark.parametrize("method", PLAIN)
def test_matches_its_formula_at_any_level(method):
    rng = np.random.default_rng(0)
    for _ in range(300):
        size = rng.integers(4, 12)
        sources = rng.exponential(1, size) * (rng.random(size) < 0.4)
        spectrum = np.sort(1 + 0.1 * rng.standard_normal(size) + sources)
        level = 10 ** rng.uniform(-20, 20)
        assert counters.by_name(method, level * spectrum, 200, 0.0113) == PLAIN[method](spectrum)


@pytest.mark.parametrize("method", PLAIN)
@pytest.mark.parametrize("noise", [0.0, 1.0])
def test_an_exact_covariance_has_only_rounding_between_its_noise_values(method, noise):
    waves = np.exp(1j * np.pi * np.outer(np.arange(7), [-0.5, 0.1, 0.7]))
    spectrum = np.linalg.eigvalsh(waves @ waves.conj().T + noise * np.eye(7))
    assert counters.by_name(method, spectrum, 1000, 0.0113) == 3
