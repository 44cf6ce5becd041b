import numpy as np
import pytest

from rtloc.hw.pacing import Pacing

RATE_HZ, FRAMES = 16_000, 400
CHUNK_S = FRAMES / RATE_HZ


def deliver(numbers, arrivals_s, overflow_at=None):
    """Chunks with their true numbers, counted by a device that does not know of any loss."""
    pacing = Pacing(RATE_HZ)
    return [
        timed
        for counted, (number, arrived_s) in enumerate(zip(numbers, arrivals_s, strict=True))
        for timed in pacing.take(number, counted * FRAMES, FRAMES, arrived_s, number == overflow_at)
    ]


def errors_s(placed):
    return np.array([timed.first_frame / RATE_HZ - timed.item * CHUNK_S for timed in placed])


@pytest.mark.parametrize("drift", [-0.002, 0, 0.002])
def test_jitter_and_drift_are_not_losses(drift):
    numbers = np.arange(8000)
    jitter_s = np.random.default_rng(0).uniform(0, 0.06, len(numbers))
    arrivals_s = np.maximum.accumulate((numbers + 1) * CHUNK_S * (1 + drift) + jitter_s)
    placed = deliver(numbers, arrivals_s)
    assert [timed.first_frame for timed in placed] == list(numbers * FRAMES)
    assert placed[-1].time_s == pytest.approx(numbers[-1] * CHUNK_S * (1 + drift), abs=0.03)


def test_samples_that_are_only_late_are_all_kept():
    numbers = np.arange(200)
    arrivals_s = (numbers + 1) * CHUNK_S
    arrivals_s[40:120] = arrivals_s[120]
    assert [timed.first_frame for timed in deliver(numbers, arrivals_s)] == list(numbers * FRAMES)


@pytest.mark.parametrize("seed", range(20))
def test_an_unflagged_loss_inside_a_stall_never_misplaces_a_chunk(seed):
    rng = np.random.default_rng(seed)
    before, lost, after = rng.integers([0, 5, 0], [100, 100, 100])
    numbers = np.delete(np.arange(500), np.arange(lost) + 40 + before)
    stall_ends_s = (40 + before + lost + after) * CHUNK_S
    arrivals_s = np.maximum((numbers + 1) * CHUNK_S, np.where(numbers >= 40, stall_ends_s, 0))
    placed = deliver(numbers, arrivals_s)
    assert placed[-1].item == 499
    assert np.abs(errors_s(placed)).max() < 0.001


def test_an_overflow_too_short_to_time_is_still_a_gap():
    numbers = np.delete(np.arange(100), 40)
    placed = deliver(numbers, (numbers + 1) * CHUNK_S, overflow_at=41)
    assert len(placed) == 99
    assert np.abs(errors_s(placed)).max() < 0.001


def test_a_reopened_device_carries_on_the_clock():
    pacing = Pacing(RATE_HZ)
    for n in range(40):
        pacing.take(n, n * FRAMES, FRAMES, (n + 1) * CHUNK_S)
    pacing.reopen()
    placed = [
        t for n in range(40) for t in pacing.take(400 + n, n * FRAMES, FRAMES, (401 + n) * CHUNK_S)
    ]
    assert len(placed) == 40
    assert np.abs(errors_s(placed)).max() < 0.001
