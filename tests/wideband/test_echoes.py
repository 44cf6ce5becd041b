"""What two steady peaks' beams share."""

import numpy as np
import pytest

from rtloc import Array
from rtloc.wideband.echoes import Echograms, of_echoes
from rtloc.wideband.features import FEATURES
from rtloc.wideband.grid import make_grid
from tests.rooms import circle

GRID = make_grid(Array(circle(6, 0.1)), (300.0, 7000.0), 16_000, 512)
HZ = GRID.bin_hz * (GRID.first_bin + np.arange(len(GRID.resolution)))
EARLY, LATE = 0, 1


def waves(*theta_deg):
    """Shape (peaks, K, V)."""
    towards = np.c_[np.sin(np.radians(theta_deg)), np.cos(np.radians(theta_deg))]
    leads_s = towards @ GRID.voters_m[:, :2].T / 343
    return np.exp(2j * np.pi * HZ[:, None] * leads_s[:, None])


def outer(wave):
    return wave[:, :, None] * wave[:, None].conj()


def described(covariance, ideals, beams):
    def parts(values, order):
        return np.array([values.real, values.imag], np.float32).transpose(order).copy()

    features = np.zeros(len(ideals), FEATURES)
    aims = parts(ideals, (1, 0, 3, 2)), parts(beams, (1, 0, 3, 2))
    of_echoes(features, Echograms.of(GRID), parts(covariance, (0, 2, 3, 1)), *aims)
    return features


def test_the_features_are_their_formula():
    rng = np.random.default_rng(0)
    ideals, mixing = waves(0, 70, 200), rng.standard_normal((len(HZ), 6, 16)).view(complex)
    covariance, beams = mixing @ mixing.conj().mT, ideals * rng.uniform(1, 3, ideals.shape)
    w = beams / np.vecdot(beams, ideals)[..., None]
    coherent = np.einsum("kuv,qkv->qku", covariance, w)
    shared = np.vecdot(w[:, None], coherent / np.vecdot(w, coherent)[..., None] - ideals)
    echograms = 256 * np.fft.ifft(shared * GRID.resolution / GRID.resolution.sum(), 256)
    energies = np.abs(echograms) ** 2 * ~np.eye(3, dtype=bool)[..., None]
    spans = np.r_[8:32], np.r_[32:128], np.r_[128:224], np.r_[224:248], np.r_[-8:8]
    features = described(covariance, ideals, beams)
    for name, axis in (("log_heard", 1), ("log_echoed", 0)):
        sums = [energies.max(axis)[:, span].sum(axis=1) for span in spans]
        assert features[name] == pytest.approx(np.log(np.transpose(sums) + 1e-4), abs=1e-3)


@pytest.mark.parametrize(("lag_s", "span"), [(0.002, EARLY), (0.009, LATE)])
def test_an_echo_shows_at_its_lag_and_a_second_machine_does_not(lag_s, span):
    first, second = ideals = waves(0, 120)
    delayed = 0.5 * second * np.exp(-2j * np.pi * HZ * lag_s)[:, None]
    echo, machine = (
        described(covariance + 0.1 * np.eye(6), ideals, ideals)[1]["log_heard"]
        for covariance in (outer(first + delayed), outer(first) + outer(delayed))
    )
    assert echo.argmax() == span
    assert 0.5**2 / 2 < np.exp(echo[span]) < 0.5**2  # low down, the two beams are one
    assert echo[span] > machine[span] + 5
