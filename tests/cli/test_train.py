import re
import subprocess
import sys
from pathlib import Path

import pytest

RTLOC = Path(sys.executable).with_name("rtloc")


def train(*arguments):
    return subprocess.run([RTLOC, "train", *arguments], capture_output=True, text=True)


def angles_deg(report, sources):
    return [float(a) for a in re.findall(rf"^{sources} .*?([\d.]+)°", report, re.MULTILINE)]


def test_a_radio_array_is_scored_beside_the_bound():
    done = train("--array", "kraken-line:0.3", "--carrier", "433e6")
    assert done.returncode == 0, done.stderr
    assert "100%" in done.stderr
    model, refined, bound = angles_deg(done.stdout, 1)
    assert refined == pytest.approx(bound, rel=0.3)
    assert refined < model < 1
    assert "T-GANE" in done.stdout
    assert re.search(r"Range: out to about \d+ m", done.stdout)


def test_a_microphone_array_is_too():
    done = train("--array", "line:8x0.08")
    assert done.returncode == 0, done.stderr
    model, refined, bound = angles_deg(done.stdout, 1)
    assert bound / 2 < refined < 0.5
    assert model < 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "--array"),
        (["--array", "kraken-circle:0.25"], "--carrier"),
        (["--array", "line:8x4"], "centimetres"),
    ],
)
def test_bad_usage_names_its_remedy(arguments, cause):
    done = train(*arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr
