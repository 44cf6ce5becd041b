import numpy as np
import pytest

from tools.papers import counting, enumeration


def test_section_5_1():
    covariances = counting.fixed_sources(np.random.default_rng(0), 10_000)
    assert counting.accuracy("areg", covariances, 3) >= 99.9
    assert counting.accuracy("aic", covariances, 3) == pytest.approx(90, abs=1)


def test_the_snr_needed_is_read_from_the_last_crossing():
    assert counting.snr_for(70, np.arange(4), np.array([75, 60, 80, 90])) == 1.5
    assert np.isnan(counting.snr_for(70, np.arange(2), np.array([10, 60])))


def test_a_quick_run_draws_every_figure(tmp_path):
    tables = enumeration.run(tmp_path, quick=True)
    assert "| Threshold, trained on -20 to 10 dB | 0.0113 | 0.01" in tables
    drawn = {path.stem.removeprefix("enumeration-") for path in tmp_path.glob("*.png")}
    assert drawn == {"2", "4-6", "7", "8-9", "10"}
