"""Whether the wave fits the array as it is wired and, if not, which remedy to believe."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rtloc.angles import wrap_deg
from rtloc.diagnose.findings import Finding, Report, Wording
from rtloc.diagnose.remedies import PRICE, Remedy, Search
from rtloc.jit import Reals

# A remedy is believed if it removes this much of the misfit, and leaves at most this share.
LEAST_GAIN, MOST_LEFT = 0.15, 0.7
RIVAL = 0.06  # remedies that score within this of the best cannot be told from it
SLACK_DEG = 15.0  # how well users know where their source is
LEAST_LAG_SAMPLES, LEAST_PHASE_DEG = 0.6, 35.0  # less is a matter for calibration
NO_FIT = (
    "what the channels hear does not fit this geometry, and no one change explains it: several "
    "may be out of order, or the positions wrong. If both are right, run `rtloc calibrate`"
)


class _Option(NamedTuple):
    score: float  # the lower the likelier
    remedy: Remedy
    finding: Finding


@dataclass
class Judge:
    """`known_lag_m` is what the channels' long lags come to, and `at_deg` the source's bearing.

    With `is_tonal`, only a close fit is believed, since a room bends a steady tone's phases.
    """

    search: Search
    wording: Wording
    known_lag_m: Reals
    at_deg: float | None
    is_tonal: bool

    def rule(self, report: Report) -> None:
        wired = self.search.as_wired
        fits, turn_deg = wired.misfit < self.search.evidence.hopeless, self._turn_deg(wired)
        is_astray = fits and abs(turn_deg) > SLACK_DEG
        remedies = self._believable(is_astray) if is_astray or wired.misfit > LEAST_GAIN else []
        options = [_Option(self._score(r), r, self.wording.of(r)) for r in remedies]
        if is_astray:
            finding = self.wording.heading(turn_deg)
            options.append(_Option(wired.misfit + PRICE["heading"], wired, finding))
        if options:
            self._accuse(report, sorted(options, key=lambda option: option.score))
        elif fits:
            self._conclude(report, wired)
        elif self.is_tonal:
            report.unseen.append(
                "the geometry: only tones were heard, and echoes bend their phases"
            )
        else:
            report.faults.append(Finding("geometry", (), NO_FIT))

    def _believable(self, is_astray: bool) -> list[Remedy]:
        """Remedies that fit far better than the wiring or, if the source is astray, as well."""
        search, misfit = self.search, self.search.as_wired.misfit
        limit = min(misfit - LEAST_GAIN, MOST_LEFT * min(misfit, search.evidence.hopeless))
        limit = min(limit, LEAST_GAIN) if self.is_tonal else limit
        lags = list(filter(self._is_lag, search.lags(self.known_lag_m)))
        if self.known_lag_m.any():  # these are certain, whatever else is wrong
            return lags + [r for r in search.scales() if r.misfit < limit]
        remedies = [r for r in (*search.polarities(), *lags) if r.misfit < limit]
        limit = misfit + RIVAL / 2 if is_astray else limit
        return remedies + [r for r in (*search.orders(), *search.scales()) if r.misfit < limit]

    def _is_lag(self, remedy: Remedy) -> bool:
        """Not if it is slight or, for a carrier, so near half a cycle that it is a reversal."""
        lag_m, wording = np.abs(remedy.lag_m).max(), self.wording
        if wording.wavelength_m:
            return LEAST_PHASE_DEG < 360 * lag_m / wording.wavelength_m < 180 - LEAST_PHASE_DEG
        return lag_m > LEAST_LAG_SAMPLES * wording.speed_m_s / wording.rate_hz

    def _score(self, remedy: Remedy) -> float:
        astray = min(0.15 * (self._turn_deg(remedy) / SLACK_DEG) ** 2, 0.6)
        return remedy.misfit + remedy.price + astray

    def _accuse(self, report: Report, options: list[_Option]) -> None:
        (score, best, finding), wired = options[0], self.search.as_wired
        rivals = self._distinct([option for option in options if option.score < score + RIVAL])[1:4]
        if self.at_deg is not None and best.misfit > wired.misfit - LEAST_GAIN:
            # Only the bearing is wrong, and one bearing cannot tell a turn from a mirror.
            plain = [o for o in options[1:] if o.remedy.is_turn or len(o.remedy.moved) == 2]
            rivals = self._distinct([o for o in plain if o.score < score + 3 * RIVAL])[:3]
            heard_deg = wrap_deg(self.at_deg - self._turn_deg(wired))
            heard = f"the source is heard at {heard_deg:.0f}°, not {self.at_deg:g}°"
            finding = replace(finding, text=f"{heard}: {finding.text}")
        report.faults.append(replace(finding, rivals=tuple(rivals)))
        if best.kind not in ("scale", "none"):
            self._conclude(report, best)

    def _distinct(self, options: list[_Option]) -> list[Finding]:
        """One finding for each story. With no known bearing, a mirror image is the same story."""
        stories: dict[object, Finding] = {}
        for _, remedy, finding in options:
            story: object = finding.kind, finding.channels, str(finding.mend)
            if remedy.kind == "order" and self.at_deg is None:
                story = remedy.shape()
            stories.setdefault(story, finding)
        return list(stories.values())

    def _conclude(self, report: Report, remedy: Remedy) -> None:
        """Say what was heard once `remedy` is applied, and which swaps would fit as well."""
        left_deg = self._bearings_deg(remedy)
        least = 1 + len(left_deg) // 8  # among many sightings, a lone one may be an accident
        while len(left_deg):
            offset_deg = wrap_deg(left_deg - left_deg[0])
            is_near = np.abs(offset_deg) < SLACK_DEG
            if is_near.sum() >= least:
                report.bearings_deg.append(wrap_deg(left_deg[0] + np.median(offset_deg[is_near])))
            left_deg = left_deg[~is_near]
        hidden = [
            remedy.order[other.order != remedy.order]
            for other in self.search.swaps(remedy)
            if other.misfit < remedy.misfit + LEAST_GAIN and abs(self._turn_deg(other)) <= SLACK_DEG
        ]
        if pairs := sorted(map(self.wording.channels, hidden)):
            some = ", ".join(f"{m}↔{n}" for m, n in pairs[:6]) + ", …" * (len(pairs) > 6)
            report.unseen.append(
                f"a swap of channels {some}, which fits as well; repeat from another direction"
            )

    def _bearings_deg(self, remedy: Remedy) -> Reals:
        bearings_deg = [remedy.geometry.point(place)[0] for place in remedy.places]
        return wrap_deg(np.array(bearings_deg) + self.wording.array.heading_deg)

    def _turn_deg(self, remedy: Remedy) -> float:
        """From the strongest source, or another that is close, to `at_deg` as it is sensed."""
        if self.at_deg is None:
            return 0.0
        geometry, heading_deg = remedy.geometry, self.wording.array.heading_deg
        sensed_deg = geometry.point(geometry.place(self.at_deg - heading_deg))[0] + heading_deg
        turns_deg = wrap_deg(sensed_deg - self._bearings_deg(remedy))
        nearest_deg = turns_deg[np.abs(turns_deg).argmin()]
        return float(nearest_deg if abs(nearest_deg) <= SLACK_DEG else turns_deg[0])
