"""A quick subset of `python -m tools.papers`."""

import numpy as np
import pytest

from tools.papers import near_field_scenes as scenes
from tools.papers.near_field import BOUND, against_bound
from tools.papers.near_field_baselines import two_step_music
from tools.papers.near_field_study import RTLOC, Study


@pytest.mark.parametrize(
    ("count", "limits"),
    [(1, {"msvr": 1.5, "auto": 1.15}), (2, {"msvr": 1.5, "auto": 1.15}), (3, {"auto": 1.4})],
)
def test_errors_are_near_the_bound(count, limits):
    results = against_bound(count, 10, 600, list(limits))
    for method, limit in limits.items():
        assert (results[method] / results[BOUND]).max() < limit


def test_an_uneven_line_trains_its_own_model():
    results = against_bound(2, 10, 300, ["regressor"], scenes.UNEVEN)
    assert (results["regressor"] / results[BOUND]).max() < 1.5


def test_two_step_music_is_right_where_its_assumptions_hold():
    scene = np.array([[-10.0, 2.9], [45.0, 2.6]])
    waves = scenes.waves(scene, spreading=False)
    found = two_step_music(waves @ waves.conj().T + np.eye(8), 2, 1.0)
    assert (np.abs(found - scene) < [2.0, 0.4]).all()


def test_the_papers_fit_holds_in_its_own_setting(tmp_path):
    study = Study.of(scenes.Setting(independent=False), [10], 1)
    assert study.components(0.99) <= 8
    for trial in (*study.tones, *study.coherent):
        assert (trial.rms("PCA-MSVR") < [1.0, 0.01]).all()
    study.draw(tmp_path / "figure.png")
    assert (tmp_path / "figure.png").read_bytes().startswith(b"\x89PNG")


def test_but_not_on_unseen_scenes_where_rtloc_does():
    study = Study.of(scenes.Setting(independent=True), [10], 1)
    for trial in (*study.tones, *study.coherent):
        assert trial.rms("PCA-MSVR")[1] > 0.25  # guessing gives 0.29
        assert (trial.rms(RTLOC) < [1.0, 0.15]).all()
