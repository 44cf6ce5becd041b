"""Fusing logs: their forms, their clocks, and the command."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from rtloc.errors import InputError
from rtloc.fuse.logs import read_log
from rtloc.fuse.site import Site
from rtloc.fuse.takes import Takes
from rtloc.messages import Estimate
from rtloc.service.options import Options
from rtloc.service.records import Csv, JsonLines
from tests.daemon import rtloc
from tests.fuse.sites import estimate, heard, onset_of

ROOM = Path(__file__).parents[2] / "examples/room/site.toml"
SITE = Site.load(ROOM)
UNIX_S = 1.8e9
# As the release 0.1.0 wrote them.
OLD_JSONL = """\
{"v":1,"stream":"a.wav","run":0,"seq":0,"time_s":0.05,"unix_s":null,"frequency_hz":null,"count":0,\
"sources":[]}
{"v":1,"stream":"a.wav","run":0,"seq":1,"time_s":0.1,"unix_s":null,"frequency_hz":null,"count":1,\
"sources":[{"id":1,"active":true,"theta_deg":-35.5,"theta_std_deg":0.4,"elevation_deg":null,\
"range_m":null,"range_low_m":0.8,"range_high_m":null,"level_db":-30.2}]}
"""
OLD_CSV = """\
v,stream,run,seq,time_s,unix_s,frequency_hz,count,id,active,theta_deg,theta_std_deg,\
elevation_deg,range_m,range_low_m,range_high_m,level_db\r
1,a,0,0,0.05,,,0,,,,,,,,,\r
1,a,0,1,0.1,,,1,1,true,-35.5,0.4,,,0.8,,-30.2\r
"""


def walker_m(time_s):
    return (1.5 + 0.3 * time_s, 2.5, 1.5)


def write_logs(folder, seconds=10, late_s=(0, 0, 0), clock_s=None, sounds=True, form=JsonLines):
    """Each array begins `late_s` late, and its wall clock is `clock_s` ahead."""
    rng, files = np.random.default_rng(0), {}
    weights = 10 ** rng.uniform(-1, 1, 20 * seconds + 1)
    for n, station in enumerate(SITE.stations):
        records, path = (
            form(Estimate),
            folder / f"{station.name}.{'csv' if form is Csv else 'jsonl'}",
        )
        lines = [records.header]
        for step in range(round(20 * late_s[n]) + 1, 20 * seconds):
            source = heard(station, walker_m(step / 20))
            onsets = [onset_of(source, 0, weights[step] * rng.uniform(0.3, 1))] * sounds
            unix_s = clock_s and UNIX_S + step / 20 + clock_s[n]
            message = estimate(step / 20 - late_s[n], [source], unix_s=unix_s, onsets=onsets)
            lines.append(records.lines(message))
        path.write_bytes(b"".join(lines))
        files[station.name] = str(path)
    return files


@pytest.mark.parametrize(
    "text",
    [
        OLD_JSONL,
        "\ufeff" + OLD_JSONL.replace("\n", "\r\n\r\n") + OLD_JSONL[:50],
        OLD_CSV,
        OLD_CSV.replace(",", ";").replace(".", ",").replace("true", "TRUE") + ";;;\r\n",
    ],
    ids=["jsonl", "cut short", "csv", "spreadsheet"],
)
def test_old_logs_are_read(tmp_path, text):
    (tmp_path / "log").write_bytes(text.encode())
    empty, [source] = (each.sources for each in read_log(tmp_path / "log"))
    assert (empty, source.theta_deg, source.range_low_m, source.active) == ([], -35.5, 0.8, True)


@pytest.mark.parametrize("content", [b"", b"hello\nthere\n", b'{"x": 1}\n', b"\xff\xfe\x00\x80"])
def test_what_is_no_log_is_refused(tmp_path, content):
    (tmp_path / "log").write_bytes(content)
    with pytest.raises(InputError, match="log"):
        list(read_log(tmp_path / "log"))


@pytest.mark.parametrize(
    ("keys", "clocks_s"),
    [
        ({"late_s": (0, 2.5, 0), "clock_s": (0, 0, 0), "sounds": False}, [0, 0, 0]),
        ({"late_s": (0, 2.5, 0)}, [None, -2.5, None]),
        ({"clock_s": (4, 0, 0)}, [4, 0, 0]),
        ({"clock_s": (0, 0, -1e9), "sounds": False}, [0, 0, -1e9]),
    ],
    ids=["good clocks", "no clocks", "a wrong clock", "a clock that was never set"],
)
def test_takes_are_put_on_one_clock(tmp_path, keys, clocks_s):
    takes = Takes(SITE, write_logs(tmp_path, **keys), Options(), tmp_path)
    assert [take.clock_s for take in takes.takes] == pytest.approx(clocks_s, abs=0.01)
    ends_s = [timed.time_s for timed in takes if timed.message is None]
    assert np.ptp(ends_s) < 0.01


def test_one_log_may_hold_every_array_under_its_name(tmp_path):
    files, path = write_logs(tmp_path, seconds=1), tmp_path / "all.jsonl"
    logs = {name: list(read_log(Path(file))) for name, file in files.items()}

    def takes(prefix):
        named = (replace(each, stream=prefix + name) for name in logs for each in logs[name])
        path.write_bytes(b"".join(map(JsonLines(Estimate).lines, named)))
        return Takes(SITE, dict.fromkeys(files, str(path)), Options(), tmp_path).takes

    assert [e.sources for _, e in takes("")[1]] == [e.sources for e in logs["shelf"]]
    with pytest.raises(InputError, match="several streams"):
        takes("pi-")


def test_the_command_follows_a_walker_and_never_writes_over_a_log(tmp_path):
    files = write_logs(tmp_path, seconds=3, form=Csv)
    words = [f"{name}={file}" for name, file in files.items()]
    done = rtloc("fuse", ROOM, *words, "--jsonl")
    messages = [json.loads(line) for line in done.stdout.splitlines()]
    assert np.diff([message["time_s"] for message in messages]).max() <= 0.1
    for message in messages[5:]:
        [source] = message["sources"]
        assert source["id"] == 1
        assert source["x_m"] == pytest.approx(walker_m(message["time_s"])[0], abs=0.05)
    refused = rtloc("fuse", ROOM, *words, "--out", files["desk"], "--force")
    assert (refused.returncode, "an input" in refused.stderr) == (2, True)
