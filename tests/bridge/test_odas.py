import json
import socket

import numpy as np
import pytest

from rtloc.bridge.mixer import Mixer
from rtloc.bridge.odas import assign
from rtloc.bridge.odas_config import Outputs, Sound
from rtloc.messages import Audio
from tests.bridge.speaker import HEAD, estimate, scene, source, speaking
from tests.daemon import PATIENCE_S, Process

CFG = """
ssl: {{ nPots = 2; potential: {{ format = "json"; interface: {{ type = "terminal"; }}; }}; }};
sst: {{ N_inactive = (150, 200);
       tracked: {{ interface: {{ type = "socket"; ip = "127.0.0.1"; port = {0}; }}; }}; }}
sss: {{ separated: {{ fS = 44100; hopSize = 256; nBits = 32;
                    interface: {{ type = "socket"; ip = "127.0.0.1"; port = {1}; }} }}; }}
"""


def tone(times_s):
    return 0.5 * np.sin(2 * np.pi * 440 * times_s)


def piece(id, start_s, end_s):
    samples = tone(np.arange(round(16000 * start_s), round(16000 * end_s)) / 16000).astype("<f4")
    return Audio(id=id, time_s=start_s, rate_hz=16000.0, samples=samples.tobytes(), **HEAD)


def test_a_source_keeps_its_slot_unless_it_is_silent_and_another_needs_one():
    def step(slots, active, silent=()):
        return assign(slots, {id: source(id, 0, active=id in active) for id in (*active, *silent)})

    assert step([None, None], [7, 8, 9]) == [7, 8]
    assert step([7, 8], [8]) == [None, 8]
    assert step([7, 8], [7], silent=[8]) == [7, 8]
    assert step([7, 8], [9, 7], silent=[8]) == [7, 9]


@pytest.mark.parametrize(
    ("rate_hz", "bits", "tolerance"),
    [(None, 16, 2e-5), (None, 8, 4e-3), (44100, 32, 2e-3), (8000, 16, 2e-3)],
)
def test_pieces_become_one_stream_of_whole_hops_at_any_rate(rate_hz, bits, tolerance):
    mixer, hops = Mixer(Sound(("", 0), rate_hz, 256, bits)), []
    for step in range(1, 41):
        mixer.add(piece(1, 5 + (step - 1) / 20, 5 + step / 20), 0, 3)
        if step == 30:  # a new source, whose sound reaches back
            mixer.add(piece(2, 6.0, 6.5), 2, 3)
        hops += mixer.until(5 + step / 20)
    hops += mixer.rest()
    assert {len(hop) for hop in hops} == {256 * 3 * bits // 8}
    samples = np.frombuffer(b"".join(hops), f"<i{bits // 8}").reshape(-1, 3) / 2 ** (bits - 1)
    times_s = 5 + np.arange(len(samples)) / (rate_hz or 16000)
    assert 7 <= times_s[-1] < 7.1
    for channel, (start_s, end_s) in enumerate([(5, 7), (0, 0), (6, 6.5)]):
        expected = tone(times_s) * (times_s >= start_s) * (times_s < end_s)
        settled = np.minimum(abs(times_s - start_s), abs(times_s - end_s)) > 0.002
        assert abs(samples[:, channel] - expected)[settled].max() < tolerance


def test_a_long_break_is_not_filled_with_silence():
    mixer = Mixer(Sound(("", 0)))
    mixer.add(piece(1, 0, 0.1), 0, 4)
    assert len(mixer.until(36000)) < 6


def test_an_odas_configuration_gives_the_sockets_and_formats(tmp_path):
    (path := tmp_path / "a.cfg").write_text(CFG.format(1, 2))
    sound = Sound(("127.0.0.1", 2), 44100, 256, 32)
    assert Outputs.read(path) == Outputs(("127.0.0.1", 1), None, (sound,), 2, 2)


def answer(server):
    server.settimeout(PATIENCE_S)
    with server.accept()[0] as link:
        link.settimeout(PATIENCE_S)
        return link.makefile("rb")


def frames(stream):
    """Each message, which ends with a brace on a line of its own."""
    while True:
        yield json.loads(b"".join(iter(stream.readline, b"}\n")) + b"}")


def test_the_command_feeds_all_three_streams_and_calls_again(tmp_path):
    def messages_at(time_s):
        heard = source(4, 120, -36, elevation_deg=60), source(5, 0, -30)
        now = estimate(*heard, time_s=time_s, heading_deg=10)
        return scene(20), piece(5, time_s - 0.05, time_s), now

    with (
        socket.create_server(("127.0.0.1", 0)) as tracks,
        socket.create_server(("127.0.0.1", 0)) as pots,
        socket.create_server(("127.0.0.1", 0)) as sound,
        speaking(messages_at) as address,
    ):
        ports = [each.getsockname()[1] for each in (tracks, sound, pots)]
        (cfg := tmp_path / "a.cfg").write_text(CFG.format(*ports))
        with Process("bridge", "odas", address, "--cfg", cfg, "--candidates", ports[2]) as bridge:
            for _ in range(2):
                with answer(tracks) as stream:
                    first = next(each for each in frames(stream) if each["src"][0]["id"])
                    assert next(frames(stream))["timeStamp"] == first["timeStamp"] + 1
            with answer(pots) as stream:
                candidates = next(each for each in frames(stream) if each["src"][0]["E"])["src"]
            with answer(sound) as stream:
                samples = np.frombuffer(stream.read(8 * 8820), "<i4").reshape(-1, 2) / 2**31
            assert bridge.stop() == 0
    high, level = {"x": 0.5, "y": 0, "z": 0.866}, {"x": -0.5, "y": 0.866, "z": 0}
    live = {"tag": "dynamic", "activity": 1}
    assert first["src"] == [{"id": 4} | high | live, {"id": 5} | level | live]
    assert candidates == [level | {"E": 1}, high | {"E": 0.501}]
    assert samples.std(axis=0) == pytest.approx([0, 0.5**1.5], abs=0.01)
    assert abs(np.fft.rfft(samples[:, 1])).argmax() * 5 == 440
