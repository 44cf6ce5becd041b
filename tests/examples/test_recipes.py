"""The recipes of docs/meeting.md, on real speech in a simulated room with a fan."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile
from scipy.signal import correlate

from examples.camera import follow
from examples.transcribe import transcript
from rtloc import subscribe
from tests.daemon import Process, free_address
from tests.rooms import circle, room

ROOT = Path(__file__).parents[2]
READERS = ROOT.parent / "shared/data/readers"
RATE = 16_000
SEATS = {"Anna": (-40, "1688-142285-0003", 2.0), "Ben": (60, "1688-142285-0004", 5.5)}
ARRAY = """
positions_m = {}
[[zones]]
name = "Anna"
theta_deg = [-60, -20]
[[zones]]
name = "Ben"
theta_deg = [40, 80]
"""

pytestmark = pytest.mark.skipif(not READERS.exists(), reason="needs the speech in ../shared")


def speech(name):
    return soundfile.read(READERS / f"{SEATS[name][1]}.flac")[0]


@pytest.fixture(scope="module")
def meeting(tmp_path_factory):
    """The clips and estimates of a replay, in which Ben interrupts Anna."""
    folder, positions_m, frames = tmp_path_factory.mktemp("meeting"), circle(6, 0.05), 12 * RATE
    signals = [np.pad(speech(name), (round(RATE * s[2]), frames)) for name, s in SEATS.items()]
    places = [(theta_deg, 1.2, 15) for theta_deg, _, _ in SEATS.values()]
    fan = np.random.default_rng(1).standard_normal(frames)
    samples = room(positions_m, places, 12, signals=signals, snr_db=35)
    samples += 0.2 * room(positions_m, [(170, 1.5)], 12, signals=[fan])
    soundfile.write(folder / "meeting.wav", samples, RATE, "FLOAT")
    (folder / "array.toml").write_text(ARRAY.format(positions_m.tolist()))
    address, estimates = free_address(), []
    outputs = "--audio", "clips", "--publish", address
    with Process("replay", "meeting.wav", "--array", "array.toml", *outputs, cwd=folder) as replay:
        for estimate in subscribe(address, timeout_s=300):
            estimates.append(estimate)
            if estimate.time_s >= 12:
                break
        assert replay.process.wait(120) == 0
    return folder / "clips", estimates


def test_the_camera_turns_to_each_talker_once_and_never_to_the_fan(meeting, capsys):
    follow(meeting[1])
    moves = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert [move[-1] for move in moves] == ["Anna", "Ben"]
    assert [float(move[1]) for move in moves] == pytest.approx([-40, 60], abs=5)


def test_the_transcript_gives_each_seat_its_own_sentence(meeting):
    """The recogniser here knows two sentences, and picks the one that matches best."""

    def match(name, samples):
        return abs(correlate(samples, speech(name))).max() / np.linalg.norm(speech(name))

    def recognise(samples):
        return "the words of " + max(SEATS, key=lambda name: match(name, samples))

    heading, *lines = transcript(meeting[0], recognise)
    assert heading == "meeting.wav"
    assert [line.split(maxsplit=1)[1] for line in lines] == [
        f"{n}: the words of {n}" for n in SEATS
    ]


@pytest.mark.skipif(
    "RTLOC_SPEECH_PYTHON" not in os.environ,
    reason="RTLOC_SPEECH_PYTHON must name a Python with torch, transformers, scipy and soundfile",
)
def test_whisper_transcribes_each_seat(meeting):
    python, model = os.environ["RTLOC_SPEECH_PYTHON"], "openai/whisper-tiny"
    command = [python, ROOT / "examples/transcribe.py", meeting[0], "--model", model]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    sentences = json.loads((READERS / "transcripts.json").read_text())
    for line, (name, (_, sentence, _)) in zip(lines[1:], SEATS.items(), strict=True):
        _, label, *words = (word.strip(".,:") for word in line.split())
        spoken = sentences[sentence].split()
        assert label == name
        assert np.isin(spoken, [word.lower() for word in words]).mean() > 0.6
