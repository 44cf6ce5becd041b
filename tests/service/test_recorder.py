import os
import shutil
import threading
import time
from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile

from rtloc.array.array import Array
from rtloc.hw.segment_writer import SegmentWriter
from rtloc.hw.segments import Segments, recorded_runs
from rtloc.hw.source import Block
from rtloc.messages import Pose
from rtloc.service import recorder
from rtloc.service.options import Options
from rtloc.service.recorder import Recorder

ARRAY = Array.load("line:3x0.1")


def record(folder, blocks, run=1_800_000_000_000, live=True, **options):
    with closing(Recorder(folder, run, ARRAY, Options(band="400:900", **options))) as kept:
        return list(kept.tee(blocks, live))


def counting(count, frames=100, carrier_hz=None):
    """Blocks at 100 Hz whose samples are their own frame numbers."""
    samples = np.arange(count * frames, dtype="c8" if carrier_hz else "f4")[:, None].repeat(3, 1)
    return [Block(piece, 100.0, carrier_hz) for piece in np.split(samples, count)]


def replayed(folder):
    """The frames that come back, each of which must be in its true place."""
    frames, _ = timeline(Segments(recorded_runs(folder)[-1]))
    assert all(at == row[0] for at, _, _, row in frames)
    return [at for at, *_ in frames]


def timeline(blocks):
    """Each frame's place, tuning and samples, and the frames at which the window restarts."""
    frames, breaks, at = [], [], 0
    for block in blocks:
        at += block.lost_frames + block.skipped_frames
        if block.lost_frames or block.skipped_frames or block.restart:
            breaks.append((at, block.lost_frames, block.skipped_frames))
        for row in block.samples.tolist():
            frames.append((at, block.sample_rate_hz, block.carrier_hz, row))
            at += 1
    return frames, breaks


@pytest.mark.parametrize("seed", range(6))
def test_a_recording_gives_back_every_sample_and_event(tmp_path, seed):
    rng, iq = np.random.default_rng(seed), seed % 2
    blocks = []
    for number in range(40):
        samples = rng.standard_normal((3, rng.integers(1, 400), 2), np.float32)
        samples = (samples.view(np.complex64) if iq else samples)[..., 0].T
        lost, skipped, restart = (
            rng.integers(1, 99, 3) * (rng.random(3) < 0.1) * bool(number)
        ).tolist()
        carrier_hz = 433e6 + number // 15 if iq else None
        blocks.append(Block(samples, 10.5, carrier_hz, 1e9 + number, lost, skipped, bool(restart)))
    record(tmp_path, blocks)
    (stem,) = recorded_runs(tmp_path)
    again = list(Segments(stem))
    assert timeline(again) == timeline(blocks)
    assert again[0].unix_s == 1e9
    assert Options.read(Segments(stem).settings_path).processing() == {"band": (400, 900)}


def test_segments_rotate_are_plain_wav_and_survive_deletion(tmp_path):
    samples = np.random.default_rng(0).standard_normal((18_000, 3), np.float32)
    record(tmp_path, [Block(piece, 100.0) for piece in np.split(samples, 180)])
    _first, second, third = sorted(tmp_path.glob("*.wav"))
    assert np.array_equal(soundfile.read(second, dtype="float32")[0], samples[6000:12_000])
    second.unlink()
    third.write_bytes(third.read_bytes()[:-5])
    frames, breaks = timeline(Segments(recorded_runs(tmp_path)[0]))
    assert breaks == [(12_000, 6000, 0)]
    assert frames[-1] == (17_998, 100, None, samples[-2].tolist())


@pytest.mark.parametrize("carrier_hz", [None, 433e6])
@pytest.mark.parametrize(
    ("lost", "first"),
    [(["0.json"], 0), (["1.json"], 0), (["0.json", "1.json"], 0), (["0.*", "1.json"], 6000)],
)
def test_whatever_is_left_of_a_recording_replays(tmp_path, lost, first, carrier_hz):
    record(tmp_path, counting(130, carrier_hz=carrier_hz))
    for path in (path for ending in lost for path in tmp_path.glob(f"*Z.00000{ending}")):
        path.unlink()
    assert replayed(tmp_path) == list(range(first, 13_000))


def test_files_that_a_power_cut_emptied_spoil_no_others(tmp_path):
    record(tmp_path, counting(130))
    for ending in ("0.json", "1.json", "2.json", "2.wav"):
        next(tmp_path.glob(f"*Z.00000{ending}")).write_bytes(b"")
    assert replayed(tmp_path) == list(range(12_000))
    assert Segments(recorded_runs(tmp_path)[0]).run == 1_800_000_000_000


def test_a_lost_carrier_is_not_guessed(tmp_path, caplog):
    before, after = counting(2, carrier_hz=433e6)
    record(tmp_path, [before, replace(after, carrier_hz=868e6)])
    next(tmp_path.glob("*0.json")).unlink()
    assert replayed(tmp_path) == list(range(100, 200))
    assert "held its carrier" in caplog.text


def test_deleting_by_age_takes_the_samples_first(tmp_path):
    record(tmp_path, counting(130))
    for wav in tmp_path.glob("*.wav"):
        notes = [wav.with_suffix(".json"), *tmp_path.glob("*.toml")]
        assert all(path.stat().st_mtime_ns >= wav.stat().st_mtime_ns for path in notes)


def test_a_limit_on_size_deletes_the_oldest_of_our_own_files_only(tmp_path):
    (mine := tmp_path / "20200101T000000000Z.000000 copy.wav").write_bytes(bytes(200_000))
    record(tmp_path, counting(50), run=1)
    record(tmp_path, counting(200), keep_gb=100_000e-9)
    ours = [path for path in tmp_path.iterdir() if path != mine]
    assert 80_000 < sum(path.stat().st_size for path in ours) < 101_000
    assert mine.exists()
    assert not [path for path in ours if path.name.startswith("1970")]
    frames = replayed(tmp_path)
    assert frames == list(range(frames[0], 20_000))


def test_a_limit_on_age_deletes_old_runs_whole(tmp_path):
    for run, days in ((1000, 8), (2000, 6)):
        record(tmp_path, counting(70), run)
        for path in tmp_path.glob(f"*{run}Z.*"):
            os.utime(path, (time.time() - 86_400 * days,) * 2)
    record(tmp_path, counting(1), 3000, keep_days=7)
    assert {path.name[14:18] for path in tmp_path.iterdir()} == {"2000", "3000"}
    assert len(list(tmp_path.glob("*2000Z.*"))) == 6


def test_recording_pauses_short_of_a_full_disk_and_then_resumes(tmp_path, monkeypatch):
    free_gb = iter([9, 9, 0.9, 0.9, 9])
    usage = lambda _: SimpleNamespace(total=100e9, free=1e9 * next(free_gb))  # noqa: E731
    monkeypatch.setattr(shutil, "disk_usage", usage)
    record(tmp_path, counting(5))
    assert replayed(tmp_path) == [*range(200), *range(400, 500)]


def test_poses_come_back_at_their_frames(tmp_path):
    poses = [Pose(heading_deg=n // 7 * 10.0, latitude_deg=n // 7 + 0.5) for n in range(130)]
    record(tmp_path, [replace(b, pose=p) for b, p in zip(counting(130), poses, strict=True)])
    source = Segments(recorded_runs(tmp_path)[0])
    assert source.moving
    assert [block.pose for block in source for _ in block.samples[::100]] == poses


def test_a_second_run_keeps_the_first(tmp_path):
    for run in (1, 2):
        record(tmp_path, [Block(np.full((5, 3), run, np.float32), 100.0)], run)
    sources = [Segments(stem) for stem in recorded_runs(tmp_path)]
    assert [(each.run, next(iter(each)).samples[0, 0]) for each in sources] == [(1, 1), (2, 2)]


@pytest.mark.parametrize("live", [True, False])
def test_a_stuck_disk_leaves_a_marked_gap_and_holds_nothing_up(tmp_path, monkeypatch, live):
    unstuck, write = threading.Event(), SegmentWriter.write
    written = threading.Semaphore(0)

    def slowly(writer, block):
        unstuck.wait()
        finished = write(writer, block)
        written.release()
        return finished

    def blocks():
        for number in range(11):
            if number == 10:
                unstuck.set()
                for _ in range(3):
                    written.acquire()
            yield Block(np.full((10, 3), number, np.float32), 100.0)

    monkeypatch.setattr(SegmentWriter, "write", slowly)
    monkeypatch.setattr(recorder, "MAX_BACKLOG_BYTES", 240)
    monkeypatch.setattr(recorder, "STUCK_S", 0.05)
    assert "too slow" in record(tmp_path, blocks(), live=live)[9].warning
    frames, breaks = timeline(Segments(recorded_runs(tmp_path)[0]))
    assert breaks == [(100, 70, 0)]
    assert frames[-1] == (109, 100, None, [10, 10, 10])
