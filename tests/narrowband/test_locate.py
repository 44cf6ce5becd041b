"""`rtloc.locate` and the narrowband locator, on scenes whose truth is known."""

import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import rtloc
from rtloc import Array, InputError
from rtloc.narrowband.locate import locator
from rtloc.narrowband.locate.locator import NarrowbandLocator
from rtloc.narrowband.locate.solver import solve
from rtloc.pipeline import snapshot
from tests.narrowband.scenes import (
    FAR_M,
    HZ,
    KRAKEN,
    PAPER,
    SNAPSHOTS,
    apart_deg,
    measured,
    roughened,
    waves,
)

LINE = Array.load("line:9x0.5")
CUBE = Array(0.2 * (2 * np.indices((2, 2, 2)).reshape(3, -1).T - 1))
UPRIGHT = Array([(0.45 * i, 0, 0.45 * j) for i in range(-2, 2) for j in range(-1, 2)])
SPARSE = Array(np.random.default_rng(3).uniform(-8, 8, (12, 2)))
ALONG_Y = Array(np.c_[np.zeros(7), [0, 0.4, 1.1, 1.5, 2.6, 3.3, 4.5]])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def untrained(monkeypatch):
    """As if the model were still training, so that everything is found by search."""
    monkeypatch.setattr(snapshot, "trained_locator", NarrowbandLocator)
    yield
    snapshot._prepared.cache_clear()


def locate(covariance, array, count, method="auto", snapshots=SNAPSHOTS):
    return rtloc.locate(covariance, array, HZ, count, snapshots, method)


def bearings(sources):
    return np.array([source.theta_deg for source in sources])


@pytest.mark.parametrize("method", ["auto", "msvr", "music"])
@pytest.mark.parametrize("count", [1, 2, 3, 4])
def test_the_papers_array(rng, method, count):
    theta_deg, range_m = [-30, -2, 24, 52][:count], [2.3, 2.9, 2.5, 2.7][:count]
    sources = locate(measured(rng, waves(PAPER, theta_deg, range_m), 20), PAPER, count, method)
    assert bearings(sources) == pytest.approx(theta_deg, abs=1.5)
    assert [source.range_m for source in sources] == pytest.approx(range_m, abs=0.25)
    assert [source.id for source in sources] == list(range(count))


def test_msvr_is_the_model_alone_and_auto_improves_on_it():
    mixing = waves(PAPER, [-20, 25], [2.3, 2.9])
    exact = 10 * mixing @ mixing.conj().T + np.eye(8)
    alone, refined = (
        abs(bearings(locate(exact, PAPER, 2, m)) - [-20, 25]) for m in ("msvr", "auto")
    )
    assert refined.max() < 0.005 < alone.max() < 0.5


@pytest.mark.parametrize(
    ("array", "theta_deg", "range_m", "elevation_deg"),
    [
        (ALONG_Y, [40, 85, 130], [7, 12, 9], [0, 0, 0]),
        (CUBE, [-170, -60, 100], [2, 3, 2.5], [-40, 10, 45]),
        (UPRIGHT, [-40, 5, 45], [4, 6, 5], [-20, 25, 0]),
        (SPARSE, [-120, 10, 140], [40, 80, 60], [10, 30, 20]),
        (Array.load("line:64x0.5"), [-50, -30, 0, 3, 45], [60, 200, 90, 40, 70], [0] * 5),
        (Array.load("circle:64x4"), [-90, 178], [12, 30], [15, 35]),
    ],
)
@pytest.mark.parametrize("method", ["auto", "music"])
def test_any_geometry_by_search(rng, untrained, array, theta_deg, range_m, elevation_deg, method):
    covariance = measured(rng, waves(array, theta_deg, range_m, elevation_deg), 20)
    sources = locate(covariance, array, len(theta_deg), method)
    assert bearings(sources) == pytest.approx(theta_deg, abs=0.5)
    assert [source.range_m for source in sources] == pytest.approx(range_m, rel=0.1)
    assert [source.elevation_deg or 0 for source in sources] == pytest.approx(elevation_deg, abs=1)


def test_two_elements_give_a_bearing_and_no_range_however_unequal(rng, untrained):
    array = Array.load("line:2x0.4")
    (source,) = locate(measured(rng, waves(array, [35], FAR_M) * [[1], [1.4]]), array, 1)
    assert (source.theta_deg, source.range_m) == (pytest.approx(35, abs=1), None)


def test_three_far_emitters_on_a_kraken_circle(rng):
    for _ in range(50):
        theta_deg = rng.uniform(0, 360) + np.cumsum([0, *rng.uniform(40, 160, 2)])
        covariance = measured(rng, waves(KRAKEN, theta_deg, FAR_M), snapshots=8192)
        sources = locate(covariance, KRAKEN, 3, snapshots=8192)
        assert apart_deg(bearings(sources), theta_deg[:, None]).min(axis=1).max() < 1
        assert [source.range_m for source in sources] == [None] * 3


def test_a_rough_kraken_invents_no_range(rng):
    for count in [1, 2] * 40:
        theta_deg = rng.uniform(0, 360) + np.array([0, 100])[:count]
        covariance = measured(rng, roughened(rng, waves(KRAKEN, theta_deg, FAR_M)), snapshots=50000)
        assert not any(s.range_m for s in locate(covariance, KRAKEN, count, snapshots=50000))


@pytest.mark.parametrize("count", [1, 2])
def test_the_models_answer_stands_on_a_kraken_with_channel_errors(rng, monkeypatch, count):
    searches, errors_deg = [], []
    locate(np.eye(5), KRAKEN, 1)  # making the locator searches too
    monkeypatch.setattr(locator, "solve", lambda *given: searches.append(1) or solve(*given))
    for _ in range(100):
        theta_deg = rng.uniform(0, 360) + np.array([0, rng.uniform(30, 330)])[:count]
        flaws = np.exp(rng.standard_normal((5, 1, 2)) @ [0.5 / 8.686, 1j * np.radians(4)])
        found = locate(measured(rng, flaws * waves(KRAKEN, theta_deg, FAR_M)), KRAKEN, count)
        errors_deg.append(apart_deg(bearings(found), theta_deg[:, None]).min(axis=1).max())
    assert len(searches) <= 10
    assert np.quantile(errors_deg, 0.9) < 5


def test_deep_in_noise_a_sidelobe_is_not_taken_for_the_source(rng):
    for _ in range(300):
        covariance = measured(rng, waves(KRAKEN, [40], FAR_M), -16, 9600)
        (source,) = locate(covariance, KRAKEN, 1, snapshots=9600)
        assert apart_deg(source.theta_deg, 40) < 30


def test_intervals_hold_on_a_rough_array_and_stay_tight(rng, untrained):
    covered, widths = [], []
    for _ in range(100):
        theta_deg, range_m = rng.uniform(10, 50, 2) * [-1, 1], rng.uniform(3, 10, 2)
        covariance = measured(rng, roughened(rng, waves(LINE, theta_deg, range_m)), 15, 20000)
        for source, true_m in zip(
            locate(covariance, LINE, 2, snapshots=20000), range_m, strict=True
        ):
            covered.append(source.range_low_m <= true_m <= (source.range_high_m or np.inf))
            widths.append(((source.range_high_m or np.inf) - source.range_low_m) / true_m)
    assert np.mean(covered) > 0.9
    assert np.median(widths) < 0.3


def test_a_weak_source_beside_a_strong_one_on_a_rough_array(rng, untrained):
    for _ in range(20):
        mixing = roughened(rng, waves(LINE, [-20, 30], [5, 7]))
        sources = locate(measured(rng, mixing, [35, 5]), LINE, 2)
        assert bearings(sources) == pytest.approx([-20, 30], abs=2)
        assert sources[0].level_db == pytest.approx(35, abs=1)


@pytest.mark.parametrize("method", ["auto", "msvr"])
@pytest.mark.parametrize("theta_deg", [[-20, 25], [4, 36], [-35, 11], [20, 40]])
def test_coherent_sources_at_any_phase(rng, method, theta_deg):
    for phase in np.linspace(0, 2 * np.pi, 12, endpoint=False):
        mixed = waves(PAPER, theta_deg, [2.9, 2.2]) @ [[1], [np.exp(1j * phase)]]
        sources = locate(measured(rng, mixed, 20), PAPER, 2, method)
        assert bearings(sources) == pytest.approx(theta_deg, abs=1.5)


@pytest.mark.parametrize("method", ["auto", "msvr", "music"])
@pytest.mark.parametrize(("theta_deg", "range_m"), [(75, 2.5), (10, 6.0), (10, 1.3)])
def test_a_source_outside_the_limits_is_left_out(rng, method, theta_deg, range_m):
    covariance = measured(rng, waves(PAPER, [-25, theta_deg], [2.5, range_m]))
    assert bearings(locate(covariance, PAPER, 2, method)) == pytest.approx([-25], abs=1)


@pytest.mark.parametrize("method", ["auto", "music"])
def test_the_sector_chooses_between_grating_lobes(rng, untrained, method):
    array = replace(Array.load("line:6x1"), theta_deg=(20, 60))
    sources = locate(measured(rng, waves(array, [28, 52], FAR_M)), array, 2, method)
    assert bearings(sources) == pytest.approx([28, 52], abs=0.3)


def test_a_half_wave_line_tells_its_two_ends_apart(rng, untrained):
    for theta_deg in (-84, 84):
        sources = locate(measured(rng, waves(LINE, [10, theta_deg], FAR_M), 20), LINE, 2)
        assert bearings(sources) == pytest.approx(sorted([10, theta_deg]), abs=1)


@pytest.mark.parametrize("scale", [1e-20, 1e20])
def test_level_changes_nothing_but_the_level(rng, scale):
    covariance = measured(rng, waves(PAPER, [-20, 25], [2.3, 2.9]))
    for one, other in zip(*(locate(covariance * s, PAPER, 2) for s in (1, scale)), strict=True):
        assert (other.theta_deg, other.range_m) == pytest.approx((one.theta_deg, one.range_m))
        assert other.level_db - one.level_db == pytest.approx(10 * np.log10(scale))


@pytest.mark.parametrize("method", ["auto", "msvr", "music"])
@pytest.mark.parametrize("array", [PAPER, KRAKEN])
def test_degenerate_input_gives_finite_answers(rng, array, method):
    size, wave = len(array), waves(array, [10], 2.5)
    assert locate(np.zeros((size, size)), array, 2, method) == []
    for covariance in (np.eye(size), np.ones((size, size)), wave @ wave.conj().T):
        for count in range(size):
            for source in locate(covariance, array, count, method, rng.choice([1, 1e9])):
                assert np.isfinite(
                    [source.theta_deg, source.theta_std_deg, source.range_low_m]
                ).all()


def test_wiring_heading_and_measured_errors_are_applied(rng):
    gain_db, phase_deg = rng.uniform(-2, 2, 5), rng.uniform(-40, 40, 5)
    channels = [5, 0, 3, 1, 2]
    array = replace(KRAKEN, gain_db=gain_db, phase_deg=phase_deg, channels=channels, heading_deg=90)
    mixing = np.zeros((6, 1), complex)
    errors = 10 ** (gain_db / 20) * np.exp(1j * np.radians(phase_deg))
    mixing[channels] = waves(KRAKEN, [120], FAR_M) * errors[:, None]
    assert bearings(locate(measured(rng, mixing, 20), array, 1)) == pytest.approx([-150], abs=0.3)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"covariance": np.eye(7)}, "7 channels"),
        ({"covariance": np.ones((8, 100))}, "shape"),
        ({"covariance": np.full((8, 8), np.nan)}, "finite"),
        ({"count": 8}, "0 to 7"),
        ({"count": 1.5}, "0 to 7"),
        ({"frequency_hz": 0}, "frequency"),
        ({"frequency_hz": 9e4}, "wavelengths"),
        ({"snapshots": 0}, "snapshots"),
        ({"method": "esprit"}, "auto, msvr, music"),
    ],
)
def test_bad_input_names_its_cause(change, cause):
    good = {"covariance": np.eye(8), "frequency_hz": HZ, "count": 1, "snapshots": 100}
    with pytest.raises(InputError, match=cause):
        rtloc.locate(array=PAPER, **good | change)


def test_the_spectrum_peaks_at_the_sources(rng):
    locator = NarrowbandLocator(KRAKEN, 1.0)
    covariance = measured(rng, waves(KRAKEN, [-100], FAR_M))
    for count in (0, 1):
        theta_deg, heights = locator.spectrum(covariance, count)
        assert theta_deg[np.argmax(heights)] == pytest.approx(-100, abs=1)
        assert max(heights) == 1


WARM_UP = """
import sys, numpy as np
from numba.core.registry import CPUDispatcher
from rtloc.pipeline.narrowband import trained_locator
from tests.narrowband.scenes import *

def compiled():
    modules = [module for name, module in sys.modules.items() if name.startswith("rtloc.")]
    found = {k for m in modules for k in vars(m).values() if isinstance(k, CPUDispatcher)}
    return {(k.__name__, str(signature)) for k in found for signature in k.signatures}

rng = np.random.default_rng(0)
for method in ("music", "auto", "msvr"):
    locator = trained_locator(KRAKEN, 1.0, method)
    before = compiled()
    for count in (1, 2, 3, 4):
        mixing = waves(KRAKEN, [10, 80, 170, -70][:count], 3.0, 20)
        for columns in (mixing, roughened(rng, mixing), mixing.sum(axis=1, keepdims=True)):
            locator.locate(measured(rng, columns), count, 1024)
            locator.spectrum(measured(rng, columns), count)
    assert compiled() == before, (method, compiled() - before)
assert "sklearn" not in sys.modules
"""


def test_making_a_locator_compiles_all_that_it_needs():
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run([sys.executable, "-c", WARM_UP], env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
