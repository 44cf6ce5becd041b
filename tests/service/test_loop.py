"""What a receiver's events do to the estimates and the status."""

import numpy as np
import pytest

from rtloc.array.array import Array
from rtloc.hw.source import Block, Outage, SampleSource
from rtloc.service.loop import Loop
from rtloc.service.options import Options
from tests.takes import ARRAY, RATE_HZ, take


class Scripted(SampleSource):
    def __init__(self, *items):
        self._items = items

    def __iter__(self):
        return iter(self._items)


def follow(array, *items, **options):
    events = list(Loop(Array.load(array), Options(**options)).follow(Scripted(*items), "test"))
    assert {topic for topic, _ in events} == {"opened", "estimate", "status"}  # all that is wanted
    return ([message for topic, message in events if topic == t] for t in ("estimate", "status"))


def test_no_window_spans_a_gap_and_the_clock_stays_true():
    estimates, statuses = follow(
        ARRAY,
        Block(take(-40, seconds=1), RATE_HZ, unix_s=100.0),
        Outage("unplugged"),
        Block(take(30, seconds=1), RATE_HZ, lost_frames=2 * RATE_HZ, skipped_frames=RATE_HZ),
        window=10,
    )
    after = [estimate for estimate in estimates if estimate.time_s > 1]
    assert (after[0].seq, after[0].time_s, after[0].unix_s) == pytest.approx((20, 4.05, 104.05))
    assert {round(s.theta_deg / 5) * 5 for e in after for s in e.sources if s.active} == {30}
    assert [status.detail for status in statuses if status.state == "no_input"] == ["unplugged"]
    assert statuses[-1].frames_lost == 2 * RATE_HZ


def test_a_receiver_tuned_away_from_the_band_is_a_fault_until_it_returns():
    noise = np.random.default_rng(0).normal(0, 0.01, (120_000, 10)).astype("f4").view("c8")
    blocks = [Block(noise, 240e3, hz, warning="overload") for hz in (433.9e6, 868e6, 433.95e6)]
    estimates, statuses = follow("kraken-circle:0.25", *blocks, band="433.91e6:433.93e6")
    assert not [estimate for estimate in estimates if 0.51 < estimate.time_s < 1.01]
    assert estimates[-1].time_s == pytest.approx(1.5)
    (fault,) = [status for status in statuses if status.state == "fault"]
    assert all(words in fault.detail for words in ("band", "retuned to 868 MHz", "overload"))
    assert [status.state for status in statuses[-2:]] == ["running", "ended"]


def test_a_dead_channel_is_named_by_the_inputs_number(tmp_path, caplog):
    (path := tmp_path / "a.toml").write_text(f'preset = "{ARRAY}"\nchannels = {[*range(1, 9)]}')
    samples = np.pad(take(20, seconds=1.5), ((0, 0), (1, 0)))
    samples[:, 3] = 0
    _, statuses = follow(path, Block(samples, RATE_HZ), locator="music")
    said = "channel 3 is dead; carrying on with 7 of 8 microphones"
    assert said in statuses[-2].detail
    assert said in caplog.text


@pytest.mark.parametrize(("unix_s", "first_s"), [(100.0, 0.55), (None, 0.05)])
def test_a_receivers_block_that_waited_for_the_start_is_not_shown(monkeypatch, unix_s, first_s):
    monkeypatch.setattr(Scripted, "live", True)
    monkeypatch.setattr("rtloc.service.loop.MAX_BACKLOG_S", 0)
    estimates, statuses = follow(ARRAY, *[Block(take(0, seconds=0.5), RATE_HZ, unix_s=unix_s)] * 2)
    assert estimates[0].time_s == pytest.approx(first_s)
    assert statuses[-1].frames_lost == (RATE_HZ // 2 if unix_s else 0)
    assert not any("lost" in (status.detail or "") for status in statuses)
