"""One array's messages as they come: its newest estimates, its place if it moves, and its state."""

import math
from dataclasses import replace

import numpy as np

from rtloc.fuse.globe import Globe
from rtloc.fuse.messages import ArrayState
from rtloc.fuse.sightings import Report
from rtloc.fuse.station import Station
from rtloc.messages import Estimate, Pose, Status

LATE_S = 0.5  # beyond its usual time between estimates
RADIO_LATE_S = 4.0  # a receiver may deliver seconds at once
GONE_S = 3.0  # a daemon sends a status every second
RESTARTED_S = 10.0  # how long a restart is mentioned
WRONG_CLOCK_S = 1.0
MOST_FRESH = 64


class Feed:
    """All times are the site's. `clock_s` is how far the array's own clock is ahead, if known."""

    def __init__(self, station: Station, globe: Globe | None) -> None:
        self.station, self._installed, self._globe = station, station, globe
        self.clock_s: float | None = None
        self.pose_trouble: str | None = None
        self._newest: Estimate | None = None
        self._fresh: list[Estimate] = []
        self._status: Status | None = None
        self._run: int | None = None
        self._offset_s = self._period_s = 0.0
        self._heard_s = self._restarted_s = -math.inf
        self._ended = False

    def hear(
        self, message: Estimate | Status, time_s: float, now_s: float, pose: Pose | None = None
    ) -> None:
        """Take a message that is about `time_s`, and came at `now_s`."""
        if self._run not in (None, message.run):
            self._restarted_s, self._newest, self._fresh, self._status = now_s, None, [], None
        self._run, self._heard_s = message.run, now_s
        if isinstance(message, Status):
            self._status, self._ended = message, message.state == "ended"
            return
        if self._newest and message.seq == self._newest.seq + 1:
            self._period_s = min(max(message.time_s - self._newest.time_s, 0.0), 10.0)
        if self._status and self._status.state != "running":
            self._status = None
        self._newest, self._offset_s, self._ended = message, time_s - message.time_s, False
        self._fresh = [*self._fresh[-MOST_FRESH:], message]
        self._move(message, pose)

    def end(self) -> None:
        self._ended = True

    def state(self, now_s: float) -> ArrayState:
        newest, status = self._newest, self._status
        late_s = self._period_s + (RADIO_LATE_S if newest and newest.frequency_hz else LATE_S)
        if self._ended:
            return "ended"
        if self._run is None:
            return "waiting"
        if now_s - self._heard_s > max(GONE_S, late_s):
            return "gone"
        if status and status.state != "running":
            return status.state
        if newest is None:
            return "starting"
        return "late" if now_s - newest.time_s - self._offset_s > late_s else "running"

    def report(self, now_s: float) -> Report | None:
        """What it has said since it was last asked, if that can be used."""
        fresh, self._fresh = self._fresh, []
        if self._newest is None or self.state(now_s) != "running" or not self.station.placed:
            return None
        if self.pose_trouble:  # it may have turned
            return None
        return Report(self.station, self._newest, fresh, self._offset_s)

    def troubles(self, now_s: float) -> list[str]:
        """Whatever is not well, in words."""
        name, state = self.station.name, self.state(now_s)
        said = {
            "waiting": f"has not been heard yet at {self.station.address}"
            if self.station.address
            else "has not begun",
            "starting": "is starting",
            "running": None if self.station.placed else "has no latitude and longitude",
            "late": "is late",
            "no_input": "has no input",
            "fault": "has a fault",
            "gone": "is gone",
            "ended": "has ended",
        }[state]
        if state in ("no_input", "fault") and self._status and self._status.detail:
            said = f"{said} ({self._status.detail[:200]})"
        troubles = [f"{name} {said}"] if said else []
        if self.pose_trouble:
            troubles.append(self.pose_trouble.partition(";")[0])
        if now_s - self._restarted_s < RESTARTED_S:
            troubles.append(f"{name} has restarted")
        if self.clock_s and abs(self.clock_s) > WRONG_CLOCK_S:
            way = "ahead" if self.clock_s > 0 else "behind"
            troubles.append(f"the clock of {name} is {abs(self.clock_s):.0f} s {way} (allowed for)")
        return troubles

    def _move(self, estimate: Estimate, pose: Pose | None) -> None:
        """Follow the pose that its daemon used, or else the one that was given."""
        station = self._installed
        if estimate.heading_deg is not None:  # already in its bearings
            station = replace(station, pose_deg=estimate.heading_deg)
        elif pose:
            station = replace(station, heading_deg=station.heading_deg + pose.heading_deg)
        known = pose if pose and estimate.latitude_deg is None else estimate
        latitude_deg, longitude_deg = known.latitude_deg, known.longitude_deg
        if self._globe and latitude_deg is not None and longitude_deg is not None:
            x_m, y_m, north_deg = self._globe.to_plan(latitude_deg, longitude_deg)
            position_m = np.array([x_m, y_m, 0.0])
            station = replace(station, position_m=position_m, north_deg=north_deg, moving=True)
        elif self.station.moving:  # a bearing from an unknown place is of no use
            station = replace(station, position_m=np.full(3, np.nan), moving=True)
        self.station = station


def is_possible(estimate: Estimate) -> bool:
    """Whether its numbers are ones that a daemon could send. Others would spoil every position."""
    numbers = [estimate.time_s, estimate.unix_s, estimate.frequency_hz, estimate.heading_deg]
    slopes = [estimate.latitude_deg, *(e.elevation_deg for e in estimate.sources + estimate.onsets)]
    for s in estimate.sources:
        numbers += [s.theta_deg, s.theta_std_deg, s.elevation_std_deg, s.onset_s, s.level_db]
        numbers += [s.range_m, s.range_low_m, s.range_high_m, s.centre_hz, s.bandwidth_hz]
    for onset in estimate.onsets:
        numbers += [onset.theta_deg, onset.weight, onset.centre_hz]
    finite = all(abs(number) < 1e14 for number in (*numbers, estimate.longitude_deg) if number)
    return finite and all(abs(slope_deg) <= 90 for slope_deg in slopes if slope_deg)
