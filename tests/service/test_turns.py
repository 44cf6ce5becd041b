import csv

import pytest

from rtloc import Array
from rtloc.errors import InputError
from rtloc.messages import Estimate, Source
from rtloc.service.summary import Summary
from rtloc.service.turns import LINGER_S, Turns
from rtloc.service.wire import Opened

ANNA, FORMULA = 'Anna "A" Lee', "=1+1"
SCRIPT = [  # id, label, kind, bearing, and when it sounded
    (1, "fan", "steady", 90.0, 0.0, 20.0),
    (2, ANNA, "varying", 0.0, 1.0, 4.0),
    (3, FORMULA, "varying", 25.0, 3.0, 6.0),
    (4, ANNA, "varying", 0.0, 8.0, 10.0),
    (5, ANNA, "varying", 0.0, 10.6, 12.0),
    (6, None, "impulse", -90.0, 13.0, 13.2),
    (7, "Anna__A__Lee", "varying", 180.0, 14.0, 16.0),
    (8, None, "varying", 50.0, 17.0, 17.5),
]


def estimates(stream):
    """As a tracker gives them: late, with no label at first, and held for a while."""
    for step in range(1, 401):
        time_s, sources = step / 20, []
        for id, label, kind, theta_deg, start_s, end_s in SCRIPT:
            if start_s + 0.15 <= time_s < end_s + 1.1:
                active, named = time_s <= end_s + LINGER_S, time_s > start_s + 0.8
                place = (theta_deg, 1.0, None, None, None, None, -30.0)
                sources.append(Source(id, active, *place, kind, label if named else None, start_s))
        known = {"run": 0, "seq": step, "unix_s": None, "frequency_hz": None}
        yield Estimate(stream=stream, time_s=time_s, count=len(sources), sources=sources, **known)


def write(path, *streams):
    turns = Turns(path)
    for stream in streams:
        turns.send("opened", Opened(stream, Array.load("line:2x0.1"), 20, None))
        for estimate in estimates(stream):
            turns.send("estimate", estimate)
    turns.finish()


def test_pyannote_reads_the_rttm_and_finds_every_talker_with_overlaps(tmp_path):
    pytest.importorskip("pyannote.metrics")
    from pyannote.core import Annotation, Segment, Timeline
    from pyannote.database.util import load_rttm
    from pyannote.metrics.diarization import DiarizationErrorRate

    write(tmp_path / "turns.rttm", "a/my take.wav", "b/my take.wav")
    files = load_rttm(tmp_path / "turns.rttm")
    assert set(files) == {"my_take", "my_take~2"}
    truth = Annotation()
    for who, start_s, end_s in [(1, 1, 4), (2, 3, 6), (1, 8, 12), (3, 14, 16), (4, 17, 17.5)]:
        truth[Segment(start_s, end_s)] = who
    for found in files.values():
        assert set(found.labels()) == {"Anna__A__Lee", "Anna__A__Lee~2", FORMULA, "id-8"}
        assert DiarizationErrorRate()(truth, found, uem=Timeline([Segment(0, 20)])) < 0.03


def test_the_csv_has_every_kind_and_its_labels_stay_text(tmp_path):
    write(tmp_path / "turns.CSV", "take.wav")
    rows = list(csv.DictReader((tmp_path / "turns.CSV").read_text().splitlines()))
    assert [row["label"] for row in rows] == ["fan", ANNA, "'=1+1", ANNA, "", "Anna__A__Lee", ""]
    assert [row["kind"] for row in rows[::4]] == ["steady", "impulse"]
    spans_s = [float(row[key]) for row in rows[:4] for key in ("start_s", "end_s")]
    assert spans_s == pytest.approx([0, 20, 1, 4, 3, 6, 8, 12], abs=0.06)


def test_another_ending_is_refused_at_once(tmp_path):
    with pytest.raises(InputError, match=r"\.rttm or \.csv"):
        Turns(tmp_path / "turns.txt")


def test_the_summary_has_a_row_for_each_label_and_for_each_source_without_one():
    summary = Summary()
    summary.begin(20)
    for estimate in estimates("take.wav"):
        summary.add(estimate)
    rows = summary.appearances()
    assert [(row.id, row.label, row.id_count) for row in rows] == [
        (1, "fan", 1),
        (2, ANNA, 3),
        (3, FORMULA, 1),
        (6, None, 1),
        (7, "Anna__A__Lee", 1),
        (8, None, 1),
    ]
    anna = rows[1]
    assert (anna.kind, anna.theta_deg) == ("varying", 0)
    assert (anna.start_s, anna.end_s) == pytest.approx((1.15, 12 + LINGER_S), abs=0.06)
    assert anna.active_s == pytest.approx(6.4 + 3 * (LINGER_S - 0.1), abs=0.16)
