import json
import resource
import signal
import subprocess
import sys
from contextlib import closing, contextmanager

import numpy as np
import pytest
import soundfile

from rtloc.errors import InputError
from rtloc.messages import Audio, Estimate, Source
from rtloc.service import clips as module
from rtloc.service.clips import Clips
from rtloc.service.retention import Limits

RATE = 1000
SOUND = np.random.default_rng(0).uniform(-1, 1, 200 * RATE).astype("<f4")


def speak(clips, start_s, end_s, id=1, active=True, ends=True, **names):
    """A source whose sound is `SOUND`, in pieces of 0.1 s."""
    source = Source(id, active, 0.0, None, None, None, None, None, None)
    for first in range(round(start_s * RATE), round(end_s * RATE), 100):
        piece = {"time_s": first / RATE, "samples": SOUND[first : first + 100].tobytes()}
        clips.send("audio", Audio(stream="s", run=7, id=id, rate_hz=RATE, **names, **piece))
        clips.send("estimate", estimate([source]))
    if ends:
        clips.send("estimate", estimate([]))


def estimate(sources):
    known = {"stream": "s", "run": 7, "seq": 0, "unix_s": None, "frequency_hz": None}
    return Estimate(time_s=0.0, count=len(sources), sources=sources, **known)


def index(folder):
    """Its lines, once each file is seen to hold the right samples, and nothing else is left."""
    lines = [json.loads(line) for line in (folder / "index.jsonl").read_text().splitlines()]
    for line in lines:
        samples, rate_hz = soundfile.read(folder / line["file"], dtype="float32")
        assert (rate_hz, len(samples)) == (RATE, round(line["duration_s"] * RATE))
        expected = SOUND[round(line["start_s"] * RATE) :][: len(samples)]
        assert np.array_equal(samples[:-10], expected[:-10])
    others = {path.name for path in folder.iterdir()} - {line["file"] for line in lines}
    assert others == {"index.jsonl", ".rtloc.lock"}
    return lines


def spans(folder):
    return [(line["start_s"], line["duration_s"]) for line in index(folder)]


@contextmanager
def files_limited_to(size_bytes):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size_bytes, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_clip_takes_a_label_that_came_later_and_its_usual_kind_and_fades_out(tmp_path):
    told = []
    with closing(Clips(tmp_path, Limits(), on_clip=told.append)) as clips:
        speak(clips, 1, 2.5, kind="varying", ends=False)
        speak(clips, 2.5, 3, label="Anna", kind="impulse")
    known = {"stream": "s", "run": 7, "id": 1, "label": "Anna", "kind": "varying"}
    assert index(tmp_path) == [known | {"file": "000001-Anna.wav", "start_s": 1, "duration_s": 2}]
    assert soundfile.read(tmp_path / told[0].file)[0][-1] == 0


def test_clips_end_at_a_gap_a_new_label_a_late_pause_and_a_minute(tmp_path):
    with closing(Clips(tmp_path, Limits())) as clips:
        speak(clips, 0, 2, label="a", ends=False)
        speak(clips, 3, 5, label="a", ends=False)
        speak(clips, 5, 100, label="b", ends=False)
        speak(clips, 100, 101, label="b", active=False)
    assert spans(tmp_path) == [(0, 2), (3, 2), (5, 60), (65, 35.1), (100.1, 0.9)]
    parts = [soundfile.read(tmp_path / line["file"])[0] for line in index(tmp_path)[1:]]
    assert np.array_equal(np.concatenate(parts)[:-10], SOUND[3000:100_990])  # they join exactly


@pytest.mark.parametrize("label", ["../../x", "-rf *", "a\\b:c?", ".", "名" * 100, "<b>\"'$(x)"])
def test_any_label_makes_a_plain_file_name_and_is_kept_whole_in_the_index(tmp_path, label):
    with closing(Clips(tmp_path, Limits())) as clips:
        speak(clips, 0, 1, label=label)
    (line,) = index(tmp_path)
    assert line["label"] == label
    assert line["file"].removesuffix(".wav").replace("-", "").replace("_", "").isalnum()


def test_the_next_start_finishes_what_a_killed_process_left(tmp_path):
    script = f"""if 1:
        import os, pathlib
        from tests.service.test_clips import Clips, Limits, speak
        clips = Clips(pathlib.Path({str(tmp_path)!r}), Limits())
        speak(clips, 0, 1)
        speak(clips, 2, 4, id=2, label="Anna", ends=False)
        os.kill(os.getpid(), 9)"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    assert soundfile.info(tmp_path / "000002.wav").frames == 1990
    told = []
    with closing(Clips(tmp_path, Limits(), on_clip=told.append)) as clips:
        speak(clips, 5, 6)
    assert spans(tmp_path) == [(0, 1), (2, 1.99), (5, 1)]
    assert index(tmp_path)[1]["label"] == "Anna"
    assert [clip.file for clip in told] == ["000003.wav"]


def test_a_failed_write_loses_no_earlier_sound_and_a_replay_stops(tmp_path):
    with closing(Clips(tmp_path, Limits())) as clips, files_limited_to(4044):
        with pytest.raises(InputError, match="make room"):
            speak(clips, 0, 5)
        assert spans(tmp_path) == [(0, 1)]


def test_a_daemon_pauses_on_a_nearly_full_disk_and_carries_on(tmp_path, monkeypatch):
    with closing(Clips(tmp_path, Limits(), live=True)) as clips:
        speak(clips, 0, 1, ends=False)
        with monkeypatch.context() as patch, files_limited_to(0):
            patch.setattr(module, "has_room", lambda _: False)
            speak(clips, 1, 2, ends=False)
        assert "nearly full" in clips.trouble
        speak(clips, 2, 3)
        assert clips.trouble is None
    assert spans(tmp_path) == [(0, 0.99), (2, 1)]


def test_the_size_limit_holds_across_runs_and_deletes_only_clips(tmp_path):
    (tmp_path / "000000-mine.wav").write_bytes(b"precious")
    for start_s in (0, 50):
        with closing(Clips(tmp_path, Limits(max_bytes=64_000))) as clips:
            for second in range(start_s, start_s + 50):
                speak(clips, second, second + 1, ends=False)
                assert sum(path.stat().st_size for path in tmp_path.glob("*.wav")) < 64_100
    (tmp_path / "000000-mine.wav").unlink()
    assert spans(tmp_path) == [(start_s, 2) for start_s in range(86, 100, 2)]


def test_a_folder_that_is_in_use_or_has_another_index_is_refused(tmp_path):
    with closing(Clips(tmp_path, Limits())), pytest.raises(InputError, match="another rtloc"):
        Clips(tmp_path, Limits())
    (tmp_path / "index.jsonl").write_text('{"title": "mine"}\n')
    with pytest.raises(InputError, match="not an index of clips"):
        Clips(tmp_path, Limits())
    with pytest.raises(InputError, match="writable folder"):
        Clips(tmp_path / "index.jsonl", Limits())
