import numpy as np
import pytest

from rtloc.health.levels import LevelMonitor


def hop(dtype=np.float32, frames=803):
    parts = 0.05 * np.random.default_rng(0).standard_normal((frames, 5, 2))
    return (parts @ [1, 1j] if dtype == np.complex64 else parts[..., 0]).astype(dtype)


def healths(samples):
    monitor = LevelMonitor(samples.shape[1])
    monitor.inspect(samples, 0.05)
    return [channel.health for channel in monitor.channels]


@pytest.mark.parametrize("dtype", [np.float32, np.complex64])
@pytest.mark.parametrize("frames", [7, 128, 803])
def test_levels_are_mean_squares(dtype, frames):
    samples, monitor = hop(dtype, frames), LevelMonitor(5)
    monitor.inspect(samples, 0.05)
    expected_db = 10 * np.log10(np.mean(np.abs(samples) ** 2, axis=0))
    assert [channel.level_db for channel in monitor.channels] == pytest.approx(
        expected_db, abs=1e-3
    )


@pytest.mark.parametrize(
    ("spoil", "health"),
    [
        (lambda x: 0 * x + 0.3, "dead"),
        (lambda x: 1e-4 * x, "dead"),
        (lambda x: np.clip(30 * x, -1, 1), "clipped"),
        (lambda x: np.where(np.arange(len(x)) == 802, np.nan, x), "invalid"),
        (lambda x: np.where(np.arange(len(x)) == 5, np.inf, x), "invalid"),
        (lambda x: 0.05 * x, "ok"),
    ],
)
def test_one_spoilt_channel_is_named(spoil, health):
    samples = hop()
    samples[:, 3] = spoil(samples[:, 3])
    assert healths(samples) == ["ok", "ok", "ok", health, "ok"]


def test_copies_and_silence_are_named():
    assert healths(hop()[:, [0, 1, 1, 2]].copy()) == ["ok", "duplicate", "duplicate", "ok"]
    assert healths(0 * hop()) == ["silent"] * 5


def test_a_sound_that_fades_below_the_last_bit_kills_no_channel():
    samples = np.round(5 * hop()) / 32768
    samples[:, 0] = 0
    assert "dead" not in healths(samples)


def test_a_recording_that_is_normalised_to_full_scale_is_not_clipped():
    assert healths(hop() / np.abs(hop()).max(axis=0)) == ["ok"] * 5
