import os
import shutil
import signal
import socket
import subprocess
from contextlib import contextmanager
from functools import reduce
from operator import xor

import pytest

from rtloc.errors import InputError
from rtloc.hw.gpsd import Gpsd
from rtloc.messages import Pose
from tests.hw.reading import collect


def sentence(body):
    return f"${body}*{reduce(xor, body.encode()):02X}\r\n"


def drive(legs, compass_deg=None):
    """NMEA for legs of (seconds, knots, course). Each leg is a minute of arc further north."""
    seconds = [(n, *leg[1:]) for n, leg in enumerate(legs) for _ in range(leg[0])]
    for second, (leg, knots, course_deg) in enumerate(seconds):
        fix = f"12{second // 60:02}{second % 60:02}.00", f"48{leg:02}.000,N,01130.000,W"
        yield sentence("GPGGA,{},{},1,08,0.9,545.4,M,46.9,M,,".format(*fix))
        yield sentence("GPRMC,{},A,{},{:.1f},{:.1f},010624,,,A".format(*fix, knots, course_deg))
        if compass_deg is not None:
            yield sentence(f"GPHDT,{compass_deg:.1f},T")


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def gpsfake(folder, port, sentences):
    """A real gpsd, whose receiver repeats `sentences` for ever."""
    if not (program := shutil.which("gpsfake")):
        pytest.skip("gpsfake is not installed")
    (log := folder / "drive.nmea").write_text("".join(sentences))
    command = [program, "-q", "-c", "0.01", "-P", str(port), log]
    env = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "TMPDIR": str(folder)}
    with subprocess.Popen(command, env=env, process_group=0) as fake:
        try:
            yield
        finally:
            os.killpg(fake.pid, signal.SIGTERM)
            # gpsd leaves its shared memory behind, under a key that gpsfake makes from the port.
            subprocess.run(["ipcrm", "-M", f"0x4770{port:04X}"], capture_output=True)


def until(items, wanted):
    return collect(items, lambda got: wanted(got[-1]))


def at_leg(leg):
    return lambda item: isinstance(item, Pose) and round(60 * (item.latitude_deg or 0)) % 60 == leg


def test_a_drive_keeps_its_heading_at_rest_and_outlives_gpsd(tmp_path, port):
    items = iter(Gpsd(f"gpsd://127.0.0.1:{port}"))
    assert "check that gpsd is running" in next(items).reason
    with gpsfake(tmp_path, port, drive([(30, 0.2, 10)])):
        until(items, lambda item: "no heading yet" in item.reason)
    until(items, lambda item: "check that gpsd" in item.reason)
    with gpsfake(tmp_path, port, drive([(5, 20, 80), (20, 20, 275), (20, 0.3, 123)])):
        until(items, lambda item: at_leg(1)(item) and item.heading_deg == 275)
        got = until(items, at_leg(2)) + [next(items) for _ in range(10)]
    assert {pose.heading_deg for pose in got} == {275}
    assert (got[-1].latitude_deg, got[-1].longitude_deg) == pytest.approx((48 + 2 / 60, -11.5))


def test_a_compass_wins_over_the_course(tmp_path, port):
    items = iter(Gpsd(f"gpsd://127.0.0.1:{port}"))
    with gpsfake(tmp_path, port, drive([(30, 20, 80)], compass_deg=95)):
        until(items, lambda item: at_leg(0)(item) and item.heading_deg == 95)
        assert {next(items).heading_deg for _ in range(10)} == {95}


def test_a_bad_address_is_refused():
    with pytest.raises(InputError, match=r"gpsd://HOST\[:PORT\]"):
        Gpsd("gpsd://")
