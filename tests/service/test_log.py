import csv
import json
from contextlib import closing
from dataclasses import asdict, replace
from pathlib import Path

import pytest

from rtloc.errors import InputError
from rtloc.messages import Estimate, Source
from rtloc.service.log import Log
from rtloc.service.summary import Summary

SOURCE = Source(3, True, -23.4, 0.4, None, 0.89, 0.81, 0.99, -31.0)


def estimate(*sources, stream="desk", time_s=2.1):
    known = {"run": 0, "seq": 41, "time_s": time_s, "unix_s": None, "frequency_hz": None}
    return Estimate(stream=stream, count=len(sources), sources=list(sources), **known)


def append(form, path, *estimates):
    with closing(Log(form, path)) as log:
        for each in estimates:
            log.send("estimate", each)


def test_csv_has_one_header_and_a_row_a_source(tmp_path):
    path = tmp_path / "log.csv"
    append("csv", path, estimate(SOURCE, replace(SOURCE, id=4, active=False)))
    append("csv", path, estimate())
    assert path.read_text().splitlines() == [
        "v,stream,run,seq,time_s,unix_s,frequency_hz,count,id,active,theta_deg,theta_std_deg,"
        "elevation_deg,range_m,range_low_m,range_high_m,level_db,"
        "kind,label,onset_s,elevation_std_deg,centre_hz,bandwidth_hz,unplaced,"
        "heading_deg,latitude_deg,longitude_deg",
        "1,desk,0,41,2.1,,,2,3,true,-23.4,0.4,,0.89,0.81,0.99,-31.0,,,,,,,false,,,",
        "1,desk,0,41,2.1,,,2,4,false,-23.4,0.4,,0.89,0.81,0.99,-31.0,,,,,,,false,,,",
        "1,desk,0,41,2.1,,,0,,,,,,,,,,,,,,,,false,,,",
    ]


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " =1", '=a,"b"'])
def test_a_name_is_never_a_formula(tmp_path, name):
    append("csv", path := tmp_path / "log.csv", estimate(SOURCE, stream=name))
    with path.open(newline="") as file:
        assert next(csv.DictReader(file))["stream"] == f"'{name}"


def test_a_line_cut_by_a_crash_spoils_no_other(tmp_path):
    path = tmp_path / "log.jsonl"
    append("jsonl", path, estimate(), estimate())
    path.write_bytes(path.read_bytes()[:-20])
    append("jsonl", path, estimate(SOURCE))
    first, _, last = path.read_text().splitlines()
    assert [json.loads(first), json.loads(last)] == [asdict(estimate()), asdict(estimate(SOURCE))]


@pytest.mark.parametrize("form", ["csv", "jsonl"])
@pytest.mark.parametrize(
    "text",
    [
        "my notes\n",
        '{\n  "global": {"core:datatype": "cf32_le"}\n}\n',
        '{"global": {}, "captures": []}',
        '{"time_s": 0.05, "count": 0, "sources": []}\n',
        '{"v":1,"stream":"a","run":0,"seq":0,"time_s":0,"unix_s":null,"count":0,"sources":[]}\n',
        "stream,run,id,start_s,end_s,theta_deg\n",
        "RIFF\0\xff\r\0",
    ],
)
def test_another_kind_of_file_is_left_alone(tmp_path, form, text):
    (path := tmp_path / "notes").write_bytes(content := text.encode("latin-1"))
    with pytest.raises(InputError, match="is not a"):
        append(form, path, estimate())
    assert path.read_bytes() == content


def test_a_log_whose_first_line_was_cut_is_still_a_log(tmp_path):
    (path := tmp_path / "log.jsonl").write_text('{"v":1,"str')
    for _ in range(2):
        append("jsonl", path, estimate())
    assert [json.loads(line)["seq"] for line in path.read_text().splitlines()[1:]] == [41, 41]


def test_a_csv_that_a_spreadsheet_saved_keeps_its_order_and_its_own_columns(tmp_path):
    append("csv", path := tmp_path / "log.csv", estimate())
    header = ["notes", *reversed(path.read_text().splitlines()[0].split(","))]
    path.write_text(",".join(f'"{name}"' for name in header), encoding="utf-8-sig")
    append("csv", path, estimate(SOURCE))
    (row,) = csv.DictReader(path.read_text("utf-8-sig").splitlines())
    assert (row["notes"], row["theta_deg"], row["stream"]) == ("", "-23.4", "desk")


@pytest.mark.parametrize("mode", ["append", "empty", "replace"])
def test_a_log_that_is_being_written_is_refused_to_a_second_writer(tmp_path, mode):
    with closing(Log("jsonl", path := tmp_path / "log")) as first:
        first.send("estimate", estimate())
        with pytest.raises(InputError, match="another rtloc"):
            Log("jsonl", path, mode)
    append("jsonl", path, estimate())
    assert len(path.read_text().splitlines()) == 2


def test_an_old_file_is_replaced_only_by_a_finished_one(tmp_path):
    (path := tmp_path / "log").write_text("old")
    for finishes in (False, True):
        with closing(Log("jsonl", path, "replace")) as log:
            log.send("estimate", estimate())
            assert path.read_text() == "old"
            if finishes:
                log.finish()
    assert json.loads(path.read_text())["seq"] == 41
    Log("csv", tmp_path / "unused").close()
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_is_named():
    with pytest.raises(InputError, match="No space left"):
        append("jsonl", Path("/dev/full"), estimate())


def test_the_summary_averages_across_180_degrees_and_leaves_out_pauses():
    summary = Summary()
    summary.begin(updates_per_s=10)
    unranged = replace(SOURCE, range_m=None, range_high_m=None)
    for step, source in enumerate(
        [
            replace(SOURCE, theta_deg=178.0),
            replace(unranged, theta_deg=0.0, active=False),
            replace(unranged, theta_deg=-179.0),
            replace(unranged, theta_deg=-176.0),
            replace(unranged, theta_deg=0.0, active=False),
        ]
    ):
        summary.add(estimate(source, time_s=step / 10))
    summary.begin(updates_per_s=10)
    summary.add(estimate(replace(SOURCE, range_m=2.0, range_low_m=1.0, range_high_m=9.0)))
    summary.add(estimate(SOURCE))
    first, second = summary.appearances()
    assert (first.start_s, first.end_s, first.active_s) == (0, 0.3, 0.3)
    assert first.theta_deg == pytest.approx(-179)
    assert (first.range_m, first.range_low_m) == (None, pytest.approx(0.81))
    assert second.range_m == pytest.approx(0.89, abs=0.01)
