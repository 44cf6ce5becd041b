"""A moving array's pose, from gpsd's JSON reports."""

import math
import socket
import time
from collections.abc import Iterator

import msgspec

from rtloc.hw.radio.address import Address
from rtloc.hw.source import Outage
from rtloc.messages import Pose

PORT = 2947
WATCH = b'?WATCH={"enable":true,"json":true};\n'
MAX_LINE_BYTES = 1 << 16
WAIT_S = 0.5
CURRENT_S = 3.0  # receivers report at least once a second
SILENT_S = 10.0  # after which the connection is made again
# A receiver's velocity is good to about 0.1 m/s, so at this speed its course is good to 6°.
SLOWEST_M_S = 1.0


class _Report(msgspec.Struct, rename={"kind": "class"}):
    """What is used of a fix (TPV) and of a compass's report (ATT). Angles are from true north."""

    kind: str
    mode: int = 0
    lat: float | None = None
    lon: float | None = None
    track: float | None = None
    speed: float = 0.0
    heading: float | None = None


class Gpsd:
    """The heading is a compass's, if gpsd has one, or else the course. At rest the last is kept."""

    def __init__(self, address: str) -> None:
        self._name, self._address = address, Address.parse(address, "gpsd://HOST[:PORT]", PORT)
        self._heading_deg: float | None = None
        self._place: tuple[float, float] | None = None
        self._fixed_s = self._compass_s = -math.inf

    def __iter__(self) -> Iterator[Pose | Outage]:
        while True:
            try:
                for report in self._reports():
                    if report and self._heed(report):
                        yield self._pose()
                    elif isinstance(state := self._pose(), Outage):
                        yield state
            except OSError as error:
                yield Outage(f"{self._name}: {error.strerror or error}; check that gpsd is running")
                time.sleep(WAIT_S)

    def _heed(self, report: _Report) -> bool:
        """Whether the report is news of the pose."""
        now_s = time.monotonic()
        if report.kind == "ATT" and report.heading is not None:
            self._heading_deg, self._compass_s = report.heading, now_s
            return True
        if report.kind != "TPV" or report.mode < 2 or report.lat is None or report.lon is None:
            return False
        self._place, self._fixed_s = (report.lat, report.lon), now_s
        has_course = report.track is not None and report.speed >= SLOWEST_M_S
        if has_course and now_s - self._compass_s > CURRENT_S:
            self._heading_deg = report.track
        return True

    def _pose(self) -> Pose | Outage:
        since_s = time.monotonic() - CURRENT_S
        place = self._place if self._fixed_s > since_s else None
        if place is None and self._compass_s < since_s:
            return Outage(f"{self._name} has no fix; check its receiver and its view of the sky")
        if self._heading_deg is None:
            return Outage(f"{self._name} has no heading yet; move forwards at over 4 km/h")
        latitude_deg, longitude_deg = place or (None, None)
        return Pose(
            heading_deg=self._heading_deg, latitude_deg=latitude_deg, longitude_deg=longitude_deg
        )

    def _reports(self) -> Iterator[_Report | None]:
        """Each line of one connection, and None for every `WAIT_S` without one."""
        with socket.create_connection((self._address.host, self._address.port), 2 * WAIT_S) as link:
            link.sendall(WATCH)
            link.settimeout(WAIT_S)
            rest, heard_s = b"", time.monotonic()
            while time.monotonic() - heard_s < SILENT_S:
                try:
                    data = link.recv(MAX_LINE_BYTES)
                except TimeoutError:
                    yield None
                    continue
                if not data:
                    raise OSError("the connection was closed")
                *lines, rest = (rest[-MAX_LINE_BYTES:] + data).split(b"\n")
                heard_s = time.monotonic()
                yield from map(_decode, lines or [b""])


def _decode(line: bytes) -> _Report | None:
    try:
        return msgspec.json.decode(line, type=_Report)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return None
