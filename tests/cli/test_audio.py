"""Each source's sound reaches the outputs that ask for it, and no others."""

import json

import numpy as np
import pytest
import soundfile

from rtloc import InputError, stream
from rtloc.cli.app import app
from rtloc.separate.sound import AudibleSource, Sound
from rtloc.service.audio import apart
from rtloc.service.wire import MAX_MESSAGE_BYTES
from tests.daemon import Daemon
from tests.service.test_log import SOURCE, estimate
from tests.takes import ARRAY, RATE_HZ, take


@pytest.fixture(scope="module")
def wav(tmp_path_factory):
    path = tmp_path_factory.mktemp("audio") / "take.wav"
    soundfile.write(path, take(-20, seconds=1.5, signal="speech"), RATE_HZ, "FLOAT")
    return path


def test_the_topic_the_clips_and_python_give_the_same_sound(wav, tmp_path):
    outputs = "--audio", tmp_path, "--turns", tmp_path / "t.rttm", "--out", tmp_path / "log"
    topics = ("audio", "estimate", "status")
    with Daemon("replay", wav, "--array", ARRAY, "--publish-audio", *outputs, topics=topics) as run:
        run.state("ended")
        assert run.process.wait(120) == 0
    pieces = [each for each in run.heard["audio"] if each["id"] == 1]
    published = np.frombuffer(b"".join(piece["samples"] for piece in pieces), "<f4")
    sources = [s for each in stream(wav, ARRAY, audio=True) for s in each.sources if s.id == 1]
    assert len(published) > RATE_HZ / 2
    assert np.array_equal(published, np.concatenate([source.audio for source in sources]))
    clip = json.loads((tmp_path / "index.jsonl").read_text().splitlines()[0])
    assert clip["start_s"] == pytest.approx(pieces[0]["time_s"])
    samples, rate_hz = soundfile.read(tmp_path / clip["file"], dtype="float32")
    assert rate_hz == pieces[0]["rate_hz"] == RATE_HZ
    assert np.array_equal(samples[2000:6000], published[2000:6000])
    assert (tmp_path / "t.rttm").read_text().startswith("SPEAKER")
    logged = [json.loads(line) for line in (tmp_path / "log").read_text().splitlines()]
    assert logged == run.heard["estimate"]
    assert not [key for each in logged for s in each["sources"] for key in s if "audio" in key]


def test_clips_alone_publish_no_sound(wav, tmp_path):
    topics = ("audio", "estimate", "status")
    with Daemon("replay", wav, "--array", ARRAY, "--audio", tmp_path, topics=topics) as run:
        run.state("ended")
        assert run.process.wait(120) == 0
    assert list(tmp_path.glob("*.wav"))
    assert not run.heard["audio"]


def test_a_replay_needs_an_address_to_publish_sound(wav):
    with pytest.raises(InputError, match="add --publish"):
        app(["replay", str(wav), "--array", ARRAY, "--publish-audio"], standalone_mode=False)


def test_a_long_first_piece_is_cut_to_fit_in_messages():
    samples = np.arange(300_000, dtype="f4")
    *pieces, (_, rest) = apart(estimate(AudibleSource.of(SOURCE, Sound(2.0, samples))), 200_000)
    assert b"".join(piece.samples for _, piece in pieces) == samples.tobytes()
    for _, piece in pieces:
        assert len(piece.samples) < MAX_MESSAGE_BYTES
        assert piece.time_s == 2 + np.frombuffer(piece.samples, "<f4")[0].item() / 200_000
    assert rest == estimate(SOURCE)
