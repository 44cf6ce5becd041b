"""Reviewing recordings: what the server keeps, and playing it in real browsers."""

import gzip
import json
import signal
import tempfile
from contextlib import contextmanager
from http.client import HTTPConnection
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile

from rtloc import Array
from rtloc.service.wire import Opened
from rtloc.view.review import Review
from rtloc.view.server import serve
from tests.daemon import Process, eventually, free_address
from tests.takes import ARRAY, RATE_HZ, take
from tests.view.messages import MARKUP, PAIR, estimate, source, status


@contextmanager
def reviewing(http="0"):
    with tempfile.TemporaryFile() as spool, serve(review := Review(spool), http) as url:
        yield review, url


def analyse(review, name, seconds, heard, per_s=10):
    review.send("opened", Opened(name, Array.load(ARRAY), per_s, seconds))
    review.send("status", status(stream=name))
    for time_s in np.arange(1, seconds * per_s + 1) / per_s:
        review.send("estimate", estimate(float(time_s), *heard(time_s), stream=name))


def offer(review, path, id, start_s):
    review.send("clip", SimpleNamespace(file=str(path), id=id, start_s=start_s, duration_s=1.0))


def meeting(time_s):
    """Ana speaks twice, and gets her label only after a moment."""
    if time_s <= 10 or time_s > 80:
        return [source(1 if time_s <= 10 else 3, -30.0, label="Ana" if time_s > 1 else None)]
    return [source(2, 45.0, label=MARKUP)] if 40 < time_s <= 60 else []


def get(url, path):
    connection = HTTPConnection(url.removeprefix("http://"))
    connection.request("GET", path)
    with connection.getresponse() as response:
        return response.status, response.read()


def test_a_lane_has_a_labels_ids_and_spans():
    with reviewing() as (review, _):
        analyse(review, "a.wav", 100, meeting)
        lanes = review.overview(0)["lanes"]
    assert [(lane["name"], lane["ids"], lane["spans"]) for lane in lanes] == [
        ("Ana", [1, 3], [(0.1, 10), (80.1, 100)]),
        (MARKUP, [2], [(40.1, 60)]),
    ]
    assert lanes[0]["theta_deg"] == pytest.approx(-30)


def test_a_walker_who_passes_a_place_keeps_a_lane_of_its_own():
    def heard(time_s):
        return source(1, 0.0, label="fan"), source(
            2, time_s, label="fan" if 4 < time_s < 6 else None
        )

    with reviewing() as (review, _):
        analyse(review, "a.wav", 10, heard)
        assert [lane["name"] for lane in review.overview(0)["lanes"]] == ["fan", "#2"]


def test_every_part_can_be_read_alone_and_none_loses_an_estimate():
    rng = np.random.default_rng(0)
    times_s = np.cumsum(rng.choice([0.05, 0.5, 10, 47], 300, p=[0.6, 0.36, 0.02, 0.02])).tolist()
    with reviewing() as (review, _):
        review.send("scene", PAIR)
        for time_s in times_s:
            review.send("estimate", estimate(time_s))
        count = int(times_s[-1] // 10) + 1
        parts = [json.loads(gzip.decompress(review.part(0, n))) for n in range(count)]
    assert all(part[0][1] == "scene" for part in parts)
    found = [(n, message["time_s"]) for n, part in enumerate(parts) for *_, message in part[1:]]
    assert found == [(time_s // 10, time_s) for time_s in times_s]


def test_only_this_replays_clips_are_served(tmp_path):
    for name in ("ours.wav", "older.wav", "index.jsonl"):
        (tmp_path / name).write_text(name)
    with reviewing() as (review, url):
        analyse(review, "a.wav", 1, meeting)
        assert get(url, "/clips/0")[0] == 404
        offer(review, tmp_path / "ours.wav", 1, 0.0)
        assert get(url, "/clips/0") == (200, b"ours.wav")
        for path in ("1", "-1", "older.wav", "../review.py", tmp_path / "older.wav"):
            assert get(url, f"/clips/{path}")[0] == 404
        (tmp_path / "ours.wav").unlink()
        assert get(url, "/clips/0")[0] == get(url, "/recordings/0/9")[0] == 404


def test_a_clip_stays_with_its_recording_and_is_never_offered_to_a_network(tmp_path):
    # Only the usual names of this machine count as private, so 127.0.0.2 stands in for a network.
    for http, count in [("0", 1), ("127.0.0.2:0", 0)]:
        with reviewing(http) as (review, _):
            analyse(review, "a.wav", 1, meeting)
            analyse(review, "b.wav", 0, meeting)
            offer(review, tmp_path / "a.wav", 1, 0.0)
            assert len(review.overview(0)["lanes"][0]["clips"]) == count


def test_the_table_follows_a_drag_and_a_click_plays_a_source_alone(tab, tmp_path):
    soundfile.write(tmp_path / "b.wav", np.zeros(8000), 8000)
    with reviewing() as (review, url):
        analyse(review, "a.wav", 100, meeting)
        offer(review, tmp_path / "b.wav", 2, 41.0)
        offer(review, tmp_path / "deleted.wav", 3, 85.0)
        tab.open(url)
        tab.sees("#state", "Analysing")
        review.finish()
        tab.sees("#state", "Review")
        assert tab.text("#names") == f"Ana −30° {MARKUP} 45°"
        tab.click("#play")
        tab.sees("#play", "Play")
        for across, words in [(0.9, "Ana −30.0°"), (0.3, None), (0.5, f"{MARKUP} 45.0°")]:
            tab.press(tab.point("#bars", 0.05, 0.25), tab.point("#bars", across, 0.25))
            scrubbed = "() => +document.getElementById('scrub').value"
            eventually(lambda to=100 * across, script=scrubbed: abs(tab.run(script) - to) < 0.2)
            tab.sees("#sources", words)
        assert tab.inked("plan", "--source-1")
        assert not tab.run("() => document.getElementById('audio').src")

        tab.click("#names button:last-child")
        tab.sees("#clock", "0:42.0")
        tab.sees("#play", "Play")
        assert tab.run("() => document.getElementById('audio').ended")
        tab.click("#bars", 0.82, 0.25)
        tab.sees("#notice", "cannot be played")


def test_a_long_recording_with_many_ids_loads_only_what_is_in_sight(chromium):
    with reviewing() as (review, url):
        analyse(review, "short.wav", 1, meeting)
        analyse(review, "hour.wav", 3600, lambda time_s: [source(int(time_s // 2), 10.0)], per_s=1)
        review.finish()
        chromium.open(url)
        chromium.sees("#clock", "0:01.0 / 0:01")
        chromium.page.select_option("#choice", "hour.wav")
        chromium.sees("#clock", "/ 1:00:00")
        chromium.click("#play")
        chromium.click("#ticks", 0.75)
        chromium.sees("#sources", "#13")
        for _ in range(5):
            chromium.click("#zoom-in")
        chromium.sees("#names", chromium.text("#sources td"))
        fetched = chromium.run("() => performance.getEntriesByType('resource').map((e) => e.name)")
        assert 4 < sum("/recordings/1/" in name for name in fetched) < 12
        assert chromium.run("() => document.querySelectorAll('*').length") < 300


def test_a_replay_is_whole_when_the_browser_comes_late(chromium, firefox, tmp_path):
    soundfile.write(tmp_path / "a.wav", np.r_[take(-20), take(35)], RATE_HZ)
    http, log = free_address().removeprefix("tcp://"), tmp_path / "a.jsonl"
    options = "--array", ARRAY, "--view", "--http", http, "--out", log
    options += "--audio", tmp_path / "clips"
    with Process("replay", tmp_path / "a.wav", *options) as replay:
        eventually(lambda: "until Ctrl-C" in replay.stderr)
        assert len(log.read_text().splitlines()) == 80
        chromium.open(f"http://{http}")
        chromium.sees("#state", "Review")
        for bearing in ("−20°", "35°"):
            chromium.sees("#names", bearing)
        chromium.sees("#clock", "0:04.0 / 0:04")
        last = json.loads(log.read_text().splitlines()[-1])["sources"][-1]
        assert last["theta_deg"] == pytest.approx(35, abs=0.5)
        chromium.sees("#sources", f"{last['theta_deg']:.1f}°")
        assert chromium.text("#strengths-title") == "VOTE PEAKS"
        firefox.open(f"http://{http}")
        for tab in (chromium, firefox):
            tab.sees("#hint", "hear it alone")
            tab.click("#names button")
            tab.wait(lambda tab=tab: tab.run("() => document.getElementById('audio').ended"))
            assert tab.run("() => document.getElementById('audio').duration") > 1.5
        replay.stop(signal.SIGINT)
        assert "Traceback" not in replay.stderr
