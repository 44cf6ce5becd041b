import socket
import struct
import time

import numpy as np
import pytest

from rtloc.errors import InputError
from rtloc.hw.hints import Hints
from rtloc.hw.open import open_live
from rtloc.hw.radio import heimdall, heimdall2
from rtloc.hw.radio import kraken as client
from rtloc.hw.source import Outage
from tests.hw.reading import collect, iq_noise, take_blocks
from tools.heimdall2 import Server2, packet

IQ = iq_noise(2400, 5) / 2  # a millisecond


@pytest.fixture(autouse=True)
def quick_and_patient(monkeypatch):
    monkeypatch.setattr(heimdall2, "AFTER_RETUNE_S", 0.0035)
    monkeypatch.setattr(heimdall2, "AFTER_NOISE_S", 0.0015)
    monkeypatch.setattr(client, "TOO_OLD_S", 60)


def paced(make):
    while True:
        yield make()
        time.sleep(0.01)


def test_it_is_found_on_its_own_port_and_gives_only_settled_packets(monkeypatch):
    bad = [{"state": 1}, {"state": 0x304}, {"carrier_hz": 1e8 + np.arange(5) * 2e6}]
    packets = [packet(IQ), packet(IQ, noise_source=1), packet(IQ), packet(IQ, state=0x104)]
    packets += [packet(IQ, **each) for each in bad] + [packet(IQ, 145.5251e6)] * 5
    with Server2(iter(packets)) as server, socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        monkeypatch.setattr(heimdall, "PORT", refusing.getsockname()[1])
        monkeypatch.setattr(heimdall2, "PORT", server.port)
        with open_live("kraken://127.0.0.1", Hints()) as kraken:
            blocks = take_blocks(kraken, 3)
    assert [(b.carrier_hz, b.skipped_frames, b.restart) for b in blocks] == [
        (433e6, 0, False),
        (433e6, 2 * 2400, True),
        (145.5251e6, 7 * 2400, True),
    ]
    assert all(np.allclose(block.samples, IQ, atol=0.012) for block in blocks)
    assert not server.commands


def test_tune_and_gain_use_its_control_port():
    packets = paced(lambda: packet(IQ, 868.3e6 if len(server.commands) == 2 else 1e8, -1))
    hints = Hints(tune_hz=868.3e6, gain_db=20)
    with Server2(packets) as server, open_live(server.url, hints) as kraken:
        assert take_blocks(kraken, 1)[0].carrier_hz == 868.3e6
    assert server.commands == [
        {"command": "set_gain", "gain": 19.7},
        {"command": "set_frequency", "frequency": 868_300_000},
    ]


@pytest.mark.parametrize(
    ("fields", "hints", "reason"),
    [
        ({}, {"tune_hz": 1e8}, "did not take --tune or --gain (retry shortly)"),
        ({"carrier_hz": 1e8 + np.arange(5) * 2e6}, {}, "wideband scan"),
        ({"state": 0x304}, {}, "Recalibrate"),
    ],
)
def test_what_keeps_it_from_working_is_said(fields, hints, reason):
    with (
        Server2(paced(lambda: packet(IQ, **fields))) as server,
        open_live(server.url, Hints(**hints)) as kraken,
    ):
        server.answer = b'{"status":"error","message":"retry shortly"}\n'
        got = collect(kraken, lambda got: reason in got[-1].reason)
    assert all(isinstance(item, Outage) for item in got)


def test_a_slow_reader_loses_packets_but_never_holds_the_server_up():
    sent, long = [], packet(np.tile(IQ, (10, 1)))
    packets = (sent.append(n) or long for n in range(400))  # far more than any socket holds
    with Server2(packets) as server, open_live(server.url, Hints()) as kraken:
        take_blocks(items := iter(kraken), 1)
        collect(paced(list), lambda _: len(sent) == 400)
        got = collect(items, lambda got: isinstance(got[-1], Outage))
    assert 1 < len(got) < 200


@pytest.mark.parametrize(
    ("sent", "cause"),
    [
        (b"MCHQ" + struct.pack(">7I", 5, 2**31, 4, 0, 0, 0, 0), "absurd frame size"),
        (b"MCHQ" + struct.pack(">7I", 2**31, 0, 4, 0, 0, 0, 0), "absurd frame size"),
        (packet(IQ, np.nan), "no centre frequency"),
        (b"MQTT" + bytes(99), "wrong sync word"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_server_that_makes_no_sense_is_an_error(sent, cause):
    with (
        Server2(iter([sent])) as server,
        open_live(server.url, Hints()) as kraken,
        pytest.raises(InputError, match=cause),
    ):
        take_blocks(kraken, 1)
