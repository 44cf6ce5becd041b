"""The two documents of KrakenSDR's own program: one for its phone app, one for DF-Aggregator.

With a the bearing clockwise from the array's own zero, the app's bearing is a, but its spectrum and
the XML use Kraken's angle t = −a. The heading has a field of its own, which the readers add.
"""

import logging
import math
import re
import time
from dataclasses import dataclass
from xml.etree import ElementTree

import numpy as np
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route

from rtloc.angles import wrap_deg
from rtloc.bridge.feed import Update
from rtloc.errors import InputError
from rtloc.messages import Scene, Source

PORT = 8081
MOST_CHANNELS = 16  # as many as Kraken's own program has
KEPT_S = 2.0  # the readers ask about once a second, and should not miss a burst
# Channel plans of 5, 6.25, 12.5, 20 and 25 kHz all lie on the first raster. A wide signal's centre
# is measured more roughly, so it takes the second.
RASTER_HZ, WIDE_RASTER_HZ = 1250, 50_000
NARROWEST_HZ = 12_500  # the least width in which a frequency that is asked for is looked for
# A stated error leaves out that of the heading and of the vehicle's own echoes.
LEAST_STD_DEG = 3.0
FLOOR = 0.01  # of the spectrum, so that one wrong bearing does not rule out the true place

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Bearing:
    source: Source
    update: Update
    unix_s: float
    latency_s: float
    heard_s: float  # by the monotonic clock

    @property
    def angle_deg(self) -> float:
        return (self.source.theta_deg - self.update.heading_deg) % 360

    @property
    def level_db(self) -> float:
        return -100.0 if self.source.level_db is None else max(self.source.level_db, -100.0)

    @property
    def centre_hz(self) -> float:
        return self.source.centre_hz or self.update.estimate.frequency_hz or 0.0

    @property
    def nominal_hz(self) -> int:
        """DF-Aggregator crosses only bearings whose frequencies are exactly equal."""
        step_hz = WIDE_RASTER_HZ if (self.source.bandwidth_hz or 0) > WIDE_RASTER_HZ else RASTER_HZ
        if self.source.centre_hz is None:
            step_hz = 1
        return round(self.centre_hz / step_hz) * step_hz

    def is_on(self, frequency_hz: float) -> bool:
        width_hz = max(self.source.bandwidth_hz or 0, NARROWEST_HZ)
        return abs(self.centre_hz - frequency_hz) <= width_hz / 2

    def spectrum(self) -> np.ndarray:
        """One lobe as wide as the bearing's error, at t = 0, 1, ... 359°, with a least of 1."""
        std_deg = math.hypot(self.source.theta_std_deg or 0, LEAST_STD_DEG)
        lobe = FLOOR + np.exp(-0.5 * (wrap_deg(np.arange(360) + self.angle_deg) / std_deg) ** 2)
        return lobe / lobe.min()

    def confidence_db(self) -> float:
        """Kraken's measure: the spectrum's peak over its mean."""
        spectrum = self.spectrum()
        return 10 * math.log10(spectrum.max() / spectrum.mean())


class Station:
    """Keeps the latest bearings. `place` is (latitude, longitude), unless a pose gives it."""

    def __init__(self, name: str | None, place: tuple[float, float] | None) -> None:
        self._name, self._place = name, place
        self._bearings: dict[int, Bearing] = {}  # replaced whole, since the server reads it
        self._last: Update | None = None

    def hear(self, update: Update) -> None:
        estimate, now_s = update.estimate, time.time()
        if estimate.frequency_hz is None:
            raise InputError(f"{estimate.stream} listens to sound; give a radio daemon's address")
        if self._last is None and self._place_at(update) is None:
            _log.warning("DF-Aggregator needs --latitude and --longitude, or the daemon's --pose")
        unix_s = now_s if estimate.unix_s is None else estimate.unix_s
        times = unix_s, max(now_s - unix_s, 0), time.monotonic()
        news = {source.id: Bearing(source, update, *times) for source in update.active}
        self._bearings = {each.source.id: each for each in self._current()} | news
        self._last = update

    def csv(self, frequency_hz: float | None = None) -> str:
        """The phone app's lines of 377 fields, in order of frequency."""
        bearings = self._current(frequency_hz)[:MOST_CHANNELS]
        bearings.sort(key=lambda bearing: bearing.nominal_hz)
        return "".join(", ".join(self._fields(each, frequency_hz)) + " \n" for each in bearings)

    def xml(self, frequency_hz: float | None = None) -> bytes:
        """The strongest bearing. It is whole even with none, or its reader would switch it off."""
        best = next(iter(self._current(frequency_hz)), None)
        update = best.update if best else self._last
        place = self._place_at(update)
        tuned_hz = update.estimate.frequency_hz if update else None
        latitude_deg, longitude_deg = place or (0.0, 0.0)
        root = ElementTree.Element("DATA")
        fields = {
            "STATION_ID": self._name_at(update),
            "TIME": round(1000 * (best.unix_s if best else time.time())),
            "FREQUENCY": (frequency_hz or (best.nominal_hz if best else tuned_hz) or 0) / 1e6,
            "DOA": round(-best.angle_deg, 2) % 360 if best else 0.0,
            "PWR": best.level_db + 100 if best else 0.0,
            "CONF": int(100 * best.confidence_db()) if best and place else 0,
        }
        location = {
            "LATITUDE": latitude_deg,
            "LONGITUDE": longitude_deg,
            "HEADING": update.heading_deg % 360 if update else 0.0,
        }
        for parent, values in (
            (root, fields),
            (ElementTree.SubElement(root, "LOCATION"), location),
        ):
            for key, value in values.items():
                ElementTree.SubElement(parent, key).text = str(value)
        return ElementTree.tostring(root)

    def _current(self, frequency_hz: float | None = None) -> list[Bearing]:
        """Strongest first."""
        since_s = time.monotonic() - KEPT_S
        fresh = (each for each in self._bearings.values() if each.heard_s > since_s)
        chosen = (each for each in fresh if frequency_hz is None or each.is_on(frequency_hz))
        return sorted(chosen, key=lambda bearing: -bearing.level_db)

    def _fields(self, bearing: Bearing, frequency_hz: float | None) -> list[str]:
        update = bearing.update
        return [
            str(round(1000 * bearing.unix_s)),
            str(round(bearing.angle_deg) % 360),
            f"{bearing.confidence_db():.2f}",
            f"{bearing.level_db:.2f}",
            str(round(frequency_hz or bearing.nominal_hz)),
            _arrangement(update.scene),
            str(round(1000 * bearing.latency_s)),
            self._name_at(update),
            *(f"{degrees:.7f}" for degrees in self._place_at(update) or (0, 0)),
            *[f"{update.heading_deg % 360:.1f}"] * 2,
            "GPS",
            *"RRRR",
            *(f"{level_db:.2f}" for level_db in 10 * np.log10(bearing.spectrum())),
        ]

    def _name_at(self, update: Update | None) -> str:
        """With nothing that could end a field or a line, or be taken for markup."""
        name = self._name or (update.estimate.stream if update else "")
        return re.sub(r"[^\w .-]", "_", name).strip() or "rtloc"

    def _place_at(self, update: Update | None) -> tuple[float, float] | None:
        pose = update.estimate if update else None
        if pose is None or pose.latitude_deg is None or pose.longitude_deg is None:
            return self._place
        return pose.latitude_deg, pose.longitude_deg


def application(station: Station) -> Starlette:
    async def document(request: Request) -> Response:
        asked = request.query_params.get("frequency")
        try:
            frequency_hz = None if asked is None else float(asked)
        except ValueError:
            frequency_hz = math.nan
        if frequency_hz is not None and not 1e3 < frequency_hz < 1e12:
            return PlainTextResponse("give the frequency in Hz, as in ?frequency=433920000", 400)
        if request.url.path.endswith(".xml"):
            return Response(station.xml(frequency_hz), media_type="text/xml")
        return HTMLResponse(station.csv(frequency_hz))

    return Starlette(routes=[Route(path, document) for path in ("/DOA_value.html", "/doa.xml")])


def _arrangement(scene: Scene | None) -> str:
    if scene is None or len(scene.positions_m) < 2:
        return "Custom"
    offsets_m = np.subtract(scene.positions_m, np.mean(scene.positions_m, axis=0))
    radii_m = np.linalg.norm(offsets_m, axis=1)
    if np.linalg.matrix_rank(offsets_m, tol=0.01 * radii_m.max()) == 1:
        return "ULA"
    return "UCA" if np.ptp(radii_m) < 0.01 * radii_m.max() else "Custom"
