import threading
from contextlib import closing

import numpy as np
import pytest
import soundfile

from rtloc.array.array import Array
from rtloc.errors import InputError
from rtloc.hw import segments
from rtloc.hw.segments import Segments, recorded_runs
from rtloc.hw.source import Block, SampleSource
from rtloc.service import recorder
from rtloc.service.options import Options
from rtloc.service.recorder import Recorder

ARRAY = Array.load("line:3x0.1")


class Listed(SampleSource):
    live = True

    def __init__(self, blocks):
        self._blocks = blocks

    def __iter__(self):
        return iter(self._blocks)


def record(folder, blocks, run=1_800_000_000_000):
    with closing(Recorder(folder, run, ARRAY, Options(band="400:900"))) as kept:
        return list(kept.tee(Listed(blocks)))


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
    replayed = list(Segments(stem))
    assert timeline(replayed) == timeline(blocks)
    assert replayed[0].unix_s == 1e9
    assert Options.read(Segments(stem).settings_path).processing() == {"band": (400, 900)}


def test_segments_rotate_are_plain_wav_and_survive_deletion(tmp_path):
    samples = np.random.default_rng(0).standard_normal((18_000, 3), np.float32)
    record(tmp_path, [Block(piece, 100.0) for piece in np.split(samples, 180)])
    first, second, third = sorted(tmp_path.glob("*.wav"))
    assert np.array_equal(soundfile.read(second, dtype="float32")[0], samples[6000:12_000])
    second.unlink()
    third.write_bytes(third.read_bytes()[:-5])
    frames, breaks = timeline(Segments(recorded_runs(tmp_path)[0]))
    assert breaks == [(12_000, 6000, 0)]
    assert frames[-1] == (17_998, 100, None, samples[-2].tolist())
    first.with_suffix(".json").unlink()
    with pytest.raises(InputError, match="places its segment in time"):
        Segments(recorded_runs(tmp_path)[0])


def test_a_second_run_keeps_the_first(tmp_path):
    for run in (1, 2):
        record(tmp_path, [Block(np.full((5, 3), run, np.float32), 100.0)], run)
    sources = [Segments(stem) for stem in recorded_runs(tmp_path)]
    assert [(each.run, next(iter(each)).samples[0, 0]) for each in sources] == [(1, 1), (2, 2)]


def test_a_stuck_disk_leaves_a_marked_gap_and_holds_nothing_up(tmp_path, monkeypatch):
    unstuck, write = threading.Event(), segments.SegmentWriter.write
    written = threading.Semaphore(0)

    def slowly(writer, block):
        unstuck.wait()
        write(writer, block)
        written.release()

    def blocks():
        for number in range(11):
            if number == 10:
                unstuck.set()
                for _ in range(3):
                    written.acquire()
            yield Block(np.full((10, 3), number, np.float32), 100.0)

    monkeypatch.setattr(segments.SegmentWriter, "write", slowly)
    monkeypatch.setattr(recorder, "MAX_BACKLOG_BYTES", 240)
    assert "too slow" in record(tmp_path, blocks())[9].warning
    frames, breaks = timeline(Segments(recorded_runs(tmp_path)[0]))
    assert breaks == [(100, 70, 0)]
    assert frames[-1] == (109, 100, None, [10, 10, 10])
