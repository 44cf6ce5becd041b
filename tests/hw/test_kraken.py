import itertools
import struct
import time
import tracemalloc

import numpy as np
import pytest

from rtloc.errors import InputError
from rtloc.hw.hints import Hints
from rtloc.hw.open import open_live
from rtloc.hw.radio import heimdall
from rtloc.hw.radio import kraken as client
from rtloc.hw.source import Outage
from tests.hw.reading import (
    blocks_of,
    collect,
    iq_noise,
    joined,
    read_until_refused,
    take_blocks,
)
from tools.heimdall import Heimdall, Server, frame, header

IQ = iq_noise(2400, 5)
KEPT = [frame(7 * IQ, counter=900)] * 2  # what a new connection gets first
# Each frame lasts a millisecond. (What is sent; its block's lost, skipped and restart.)
STORY = [
    (frame(IQ, counter=1, end_ms=5000), (0, 0, False)),
    (frame(IQ, counter=2, overload=0b1010), (0, 0, False)),
    (frame(IQ, counter=5), (4800, 0, False)),
    (header(5, 0, counter=6, kind=1, rate_hz=0), None),
    (frame(9 * IQ, counter=7, kind=3), None),
    (frame(9 * IQ, counter=8, noise_source=1), None),
    (frame(9 * IQ, counter=9, aligned=0), None),
    (frame(9 * IQ, counter=10, calibrated=0), None),
    (frame(IQ, counter=11), (0, 9600, True)),
    (frame(IQ, counter=12, gain=197), (0, 0, True)),
    (frame(IQ, counter=13, gain=197, carrier_hz=868_000_000), (0, 0, True)),
    (frame(IQ, counter=0, gain=197, carrier_hz=868_000_000), (0, 0, True)),
]
EVENTS = [events for _, events in STORY if events]
FAULTS = [
    (frame(IQ, sync=0x12345678), "wrong sync word"),
    (header(5, 2**32 - 1), "absurd frame size"),
    (header(2**31, 1), "absurd frame size"),
    (frame(IQ, rate_hz=0), "no sample rate"),
    (frame(IQ, bits=8), "8-bit"),
]


@pytest.fixture
def patient(monkeypatch):
    """A scripted frame is never too old, however busy the machine is."""
    monkeypatch.setattr(client, "TOO_OLD_S", 60)
    monkeypatch.setattr(heimdall, "MAX_BACKLOG_S", 60)


def check_story(blocks):
    assert [(b.lost_frames, b.skipped_frames, b.restart) for b in blocks] == EVENTS
    assert all(np.array_equal(block.samples, IQ) for block in blocks)
    assert [block.unix_s for block in blocks[:2]] == [4.999, None]
    assert blocks[1].warning.startswith("overload on channel 1, 3")
    assert (blocks[0].carrier_hz, blocks[-1].carrier_hz) == (433e6, 868e6)


def test_the_stream_gives_only_usable_frames_and_sends_no_commands(patient):
    frames = KEPT + [sent for sent, _ in STORY]
    with Server(iter(frames)) as server, open_live(server.url, Hints()) as kraken:
        check_story(take_blocks(kraken, len(EVENTS)))
    assert server.requests[:3] == [b"streaming", b"IQDownload", b"IQDownload"]
    assert not server.commands


def test_iqf_files_are_one_stream_in_numeric_order(tmp_path):
    for n, (sent, _) in enumerate(STORY):
        (tmp_path / f"take_{n}.iqf").write_bytes(sent + bytes(262_144 * (n % 2)))
    check_story(blocks_of(tmp_path))
    check_story(blocks_of(*sorted(tmp_path.iterdir())))


def test_a_long_frame_is_handed_on_in_pieces(tmp_path):
    samples = iq_noise(150_000, 2)
    (tmp_path / "a.IQF").write_bytes(frame(samples, end_ms=9000, rate_hz=100_000))
    blocks = blocks_of(tmp_path / "a.IQF")
    assert np.array_equal(joined(blocks), samples)
    assert [block.unix_s for block in blocks] == pytest.approx([7.5, 8.15536, 8.81072])


@pytest.mark.parametrize(
    ("sent", "cause"),
    [
        *FAULTS,
        (b"", "cut off"),
        (frame(IQ)[:500], "cut off"),
        (header(5, 2**22) + bytes(99), "cut off"),
        (frame(IQ, kind=3), "only calibration"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_no_large_allocation(tmp_path, sent, cause):
    (tmp_path / "a_0.iqf").write_bytes(sent)
    tracemalloc.start()
    message = read_until_refused(tmp_path)[1]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert cause in message
    assert peak < 20e6


@pytest.mark.parametrize(("sent", "cause"), FAULTS, ids=[cause for _, cause in FAULTS])
def test_a_server_that_makes_no_sense_is_an_error(sent, cause):
    with (
        Server(iter([sent])) as server,
        open_live(server.url, Hints()) as kraken,
        pytest.raises(InputError, match=cause),
    ):
        take_blocks(kraken, 1)


def test_a_later_fault_is_an_outage_and_the_stream_resumes(patient):
    frames = [*KEPT, frame(IQ), frame(IQ, sync=1), *KEPT, frame(2 * IQ, counter=1)]
    with Server(iter(frames)) as server, open_live(server.url, Hints()) as kraken:
        items = iter(kraken)
        take_blocks(items, 1)
        collect(items, lambda got: "wrong sync word" in got[-1].reason)
        assert np.array_equal(take_blocks(items, 1)[0].samples, 2 * IQ)


def test_a_receiver_that_goes_away_in_mid_frame_is_reconnected(patient):
    first = Server(iter([*KEPT, frame(IQ, counter=50), frame(IQ)[:5000]]))
    with open_live(first.url, Hints()) as kraken:
        with first:
            take_blocks(items := iter(kraken), 1)
            collect(items, lambda got: len(first.requests) == 4)
        collect(items, lambda got: "cut off" in got[-1].reason)
        collect(items, lambda got: "refused" in got[-1].reason)
        with Server(iter([*KEPT, frame(2 * IQ)]), first.port):
            [block] = take_blocks(items, 1)
    assert np.array_equal(block.samples, 2 * IQ)
    assert block.restart
    assert block.lost_frames > 2.4e6  # it was away for over a second


def test_a_receiver_that_only_calibrates_is_an_outage():
    frames = itertools.repeat(frame(IQ, kind=3))
    with Server(frames) as server, open_live(server.url, Hints()) as kraken:
        got = collect(kraken, lambda got: "calibrating" in got[-1].reason)
    assert all(isinstance(item, Outage) for item in got)


@pytest.mark.parametrize(
    ("carrier_hz", "gain", "words"),
    [
        (700_000_000, 0, [b"INIT", b"GAIN", b"FREQ"]),
        (868_300_000, 0, [b"INIT", b"GAIN"]),
        (700_000_000, 197, [b"INIT", b"FREQ"]),
        (868_300_000, 197, []),
    ],
)
def test_only_the_settings_that_differ_are_sent(carrier_hz, gain, words):
    with (
        Heimdall(IQ, 120_000, carrier_hz, gain) as server,
        open_live(server.url, Hints(tune_hz=868.3e6, gain_db=20)) as kraken,
    ):
        assert take_blocks(kraken, 1)[0].carrier_hz == 868.3e6
    bodies = {b"INIT": b"", b"GAIN": b"\xc5\0\0\0" * 5, b"FREQ": struct.pack("<Q", 868_300_000)}
    sent = [command for command in server.commands if not command.startswith(b"EXIT")]
    assert sent == [(word + bodies[word]).ljust(128, b"\0") for word in words]
    assert server.requests.count(b"streaming") == 1


def test_frames_from_before_a_connection_or_a_stall_are_never_given():
    with Heimdall(IQ, 24_000) as server, open_live(server.url, Hints()) as kraken:
        collect(itertools.count(), lambda _: time.sleep(0.05) or len(server.dropped) > 2)
        asked_s, items = time.time(), iter(kraken)
        [first] = take_blocks(items, 1)
        time.sleep(2)
        resumed_s = time.time()
        blocks = take_blocks(items, 4)
    assert first.unix_s > asked_s - 0.3
    assert "--gain" in first.warning
    assert all(block.unix_s > resumed_s - client.TOO_OLD_S - 0.4 for block in blocks)
    frames = sum(block.lost_frames + len(block.samples) for block in blocks)
    assert frames / 24_000 == pytest.approx(blocks[-1].unix_s - first.unix_s, abs=0.01)


@pytest.mark.parametrize(
    ("spec", "hints", "cause"),
    [
        ("kraken://", {}, "not a valid address"),
        ("kraken://127.0.0.1:99999", {}, "not a valid address"),
        ("kraken://127.0.0.1?contrl=1", {}, "not a valid address"),
        ("kraken://127.0.0.1", {"tune_hz": 433.92}, "in Hz"),
        ("kraken://127.0.0.1", {"gain_db": 99}, "49.6"),
        ("gnuradio://127.0.0.1", {}, "HOST:PORT"),
        ("gnuradio://127.0.0.1:1", {"channel_count": 4}, "--rate"),
        ("sim", {"gain_db": 10}, "kraken:// source only"),
        ("take.wav", {}, "rtloc replay"),
    ],
)
def test_bad_usage_is_refused_before_anything_connects(spec, hints, cause):
    with pytest.raises(InputError, match=cause):
        open_live(spec, Hints(**hints))
