"""A lone tone among its echoes."""

import numpy as np
import pytest

from rtloc import Array
from rtloc.array.wavefront import all_paths_m
from rtloc.wideband.grid import make_grid
from rtloc.wideband.tones import RICE, Tone, mode, posterior
from rtloc.wideband.tuning import LOADING, NEAR_M
from tests.rooms import apart_deg, circle, line, noisy, replay, room

LINE, BOARD = line(8, 0.08), circle(4, 0.032)
TIME_S = np.arange(40_000) / 16_000


def test_the_stated_chance_is_how_often_the_place_is_right():
    """On draws from the model itself, at any level: the posterior must be calibrated."""
    rng, array, frequency_hz = np.random.default_rng(0), Array(circle(6, 0.05)), 1500.0
    grid, wavenumber = make_grid(array, (300.0, 7000.0), 16_000, 512), 2 * np.pi * 1500 / 343
    gaps_m = np.linalg.norm(grid.voters_m[:, None] - grid.voters_m, axis=2)
    echoes = np.linalg.cholesky(np.sinc(wavenumber * gaps_m / np.pi) + LOADING * np.eye(6))
    prior, stated, came_true = 1 / (1 + (NEAR_M * grid.places[:, -1]) ** 2), [], []
    for truth in rng.choice(grid.places, 400, p=prior / prior.sum()):
        direct = np.exp(-1j * wavenumber * all_paths_m(grid.voters_m, truth[None])[0])
        draws = rng.standard_normal((7, 2)) @ [1, 1j]
        wave = 10 ** rng.uniform(-3, 3) * (
            rng.choice(RICE[:, 0]) ** 0.5 * draws[0] * direct + echoes @ draws[1:]
        )
        chances = posterior(Tone(frequency_hz, 1.0, np.outer(wave, wave.conj())), grid)
        place, _ = mode(chances, grid.places)
        is_near = np.linalg.norm(np.vstack([grid.places, truth])[:, :2] - place[:2], axis=1) < 0.3
        stated.append(chances @ is_near[:-1])
        came_true.append(is_near[-1])
    for quarter in np.split(np.argsort(stated), 4):
        share = np.take(came_true, quarter).mean()
        assert share == pytest.approx(np.take(stated, quarter).mean(), abs=0.1)
    assert np.mean(came_true) > 0.6  # a guess is right 0.09 of the time


@pytest.mark.parametrize(
    ("positions_m", "frequency_hz"), [(LINE, 500), (LINE, 1000), (BOARD, 700), (BOARD, 1900)]
)
def test_a_tone_in_a_room_is_a_standing_wave_and_gets_no_confident_place(positions_m, frequency_hz):
    tone = np.sin(2 * np.pi * frequency_hz * TIME_S)
    samples = room(positions_m, [(40, 0.8 if positions_m is LINE else 1.8)], signals=[tone])
    (source,) = replay(positions_m, samples)[-1].sources
    assert apart_deg(source.theta_deg, 40) < 2 * source.theta_std_deg
    assert source.range_m is None or source.range_high_m > 1.5 * source.range_low_m
    assert (source.kind, source.centre_hz) == ("steady", pytest.approx(frequency_hz, abs=10))


def test_a_tone_that_fits_no_place_is_unplaced_but_hum_is_not():
    tone = np.exp(2j * np.pi * 700 * TIME_S)[:, None]
    standing, hum = (noisy((tone * wave).real) for wave in ([1, -1, 1, -1], [1, 0.8, 1.2, 1]))
    last = replay(BOARD, standing)[-1]
    assert (last.count, last.unplaced) == (0, True)
    assert not any(estimate.count or estimate.unplaced for estimate in replay(BOARD, hum))
