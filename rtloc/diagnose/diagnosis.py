"""Whether the wave fits the array as it is wired and, if not, which hypothesis to believe."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rtloc.angles import wrap_deg
from rtloc.diagnose.findings import Finding, Report, Wording
from rtloc.diagnose.hypotheses import PENALTY, Hypotheses, Hypothesis
from rtloc.jit import Reals

# A hypothesis is believed if it removes this much of the misfit, and leaves at most this share.
LEAST_GAIN, MAX_SHARE_LEFT = 0.15, 0.7
RIVAL = 0.06  # hypotheses that score within this of the best cannot be told from it
SLACK_DEG = 15.0  # how well users know where their source is
LEAST_LAG_SAMPLES, LEAST_PHASE_DEG = 0.6, 35.0  # less is a matter for calibration
NO_FIT = (
    "what the channels hear does not fit this geometry, and no one change explains it: several "
    "may be out of order, or the positions wrong. If both are right, run `rtloc calibrate`"
)


class _Option(NamedTuple):
    score: float  # the lower the likelier
    hypothesis: Hypothesis
    finding: Finding


@dataclass
class Diagnosis:
    """`known_lag_m` is what the channels' long lags come to, and `at_deg` the source's bearing.

    With `is_tonal`, only a close fit is believed, since a room bends a steady tone's phases.
    """

    hypotheses: Hypotheses
    wording: Wording
    known_lag_m: Reals
    at_deg: float | None
    is_tonal: bool

    def decide(self, report: Report) -> None:
        wired = self.hypotheses.as_wired
        fits, turn_deg = wired.misfit < self.hypotheses.evidence.max_misfit, self._turn_deg(wired)
        is_off_bearing = fits and abs(turn_deg) > SLACK_DEG
        hypotheses = (
            self._accepted(is_off_bearing) if is_off_bearing or wired.misfit > LEAST_GAIN else []
        )
        options = [_Option(self._score(h), h, self.wording.of(h)) for h in hypotheses]
        if is_off_bearing:
            finding = self.wording.heading(turn_deg)
            options.append(_Option(wired.misfit + PENALTY["heading"], wired, finding))
        if options:
            self._report_fault(report, sorted(options, key=lambda option: option.score))
        elif fits:
            self._report_bearings(report, wired)
        elif self.is_tonal:
            report.unseen.append(
                "the geometry: only tones were heard, and echoes bend their phases"
            )
        else:
            report.faults.append(Finding("geometry", (), NO_FIT))

    def _accepted(self, is_off_bearing: bool) -> list[Hypothesis]:
        """Hypotheses that fit far better than the wiring or, if the bearing is wrong, as well."""
        hypotheses, misfit = self.hypotheses, self.hypotheses.as_wired.misfit
        limit = min(
            misfit - LEAST_GAIN, MAX_SHARE_LEFT * min(misfit, hypotheses.evidence.max_misfit)
        )
        limit = min(limit, LEAST_GAIN) if self.is_tonal else limit
        lags = list(filter(self._is_lag, hypotheses.lags(self.known_lag_m)))
        if self.known_lag_m.any():  # these are certain, whatever else is wrong
            return lags + [h for h in hypotheses.scales() if h.misfit < limit]
        accepted = [h for h in (*hypotheses.polarities(), *lags) if h.misfit < limit]
        limit = misfit + RIVAL / 2 if is_off_bearing else limit
        return accepted + [
            h for h in (*hypotheses.orders(), *hypotheses.scales()) if h.misfit < limit
        ]

    def _is_lag(self, hypothesis: Hypothesis) -> bool:
        """Not if it is slight or, for a carrier, so near half a cycle that it is a reversal."""
        lag_m, wording = np.abs(hypothesis.lag_m).max(), self.wording
        if wording.wavelength_m:
            return LEAST_PHASE_DEG < 360 * lag_m / wording.wavelength_m < 180 - LEAST_PHASE_DEG
        return lag_m > LEAST_LAG_SAMPLES * wording.speed_m_s / wording.rate_hz

    def _score(self, hypothesis: Hypothesis) -> float:
        off_bearing = min(0.15 * (self._turn_deg(hypothesis) / SLACK_DEG) ** 2, 0.6)
        return hypothesis.misfit + hypothesis.penalty + off_bearing

    def _report_fault(self, report: Report, options: list[_Option]) -> None:
        (score, best, finding), wired = options[0], self.hypotheses.as_wired
        rivals = self._distinct([option for option in options if option.score < score + RIVAL])[1:4]
        if self.at_deg is not None and best.misfit > wired.misfit - LEAST_GAIN:
            # Only the bearing is wrong, and one bearing cannot tell a turn from a mirror.
            plain = [o for o in options[1:] if o.hypothesis.is_turn or len(o.hypothesis.moved) == 2]
            rivals = self._distinct([o for o in plain if o.score < score + 3 * RIVAL])[:3]
            heard_deg = wrap_deg(self.at_deg - self._turn_deg(wired))
            heard = f"the source is heard at {heard_deg:.0f}°, not {self.at_deg:g}°"
            finding = replace(finding, text=f"{heard}: {finding.text}")
        report.faults.append(replace(finding, rivals=tuple(rivals)))
        if best.kind not in ("scale", "none"):
            self._report_bearings(report, best)

    def _distinct(self, options: list[_Option]) -> list[Finding]:
        """One finding for each explanation. With no known bearing, mirror images are the same."""
        explanations: dict[object, Finding] = {}
        for _, hypothesis, finding in options:
            explanation: object = finding.kind, finding.channels, str(finding.mend)
            if hypothesis.kind == "order" and self.at_deg is None:
                explanation = hypothesis.shape()
            explanations.setdefault(explanation, finding)
        return list(explanations.values())

    def _report_bearings(self, report: Report, hypothesis: Hypothesis) -> None:
        """Say what was heard once `hypothesis` is applied, and which swaps would fit as well."""
        left_deg = self._bearings_deg(hypothesis)
        least = 1 + len(left_deg) // 8  # among many observations, a lone one may be an accident
        while len(left_deg):
            offset_deg = wrap_deg(left_deg - left_deg[0])
            is_near = np.abs(offset_deg) < SLACK_DEG
            if is_near.sum() >= least:
                report.bearings_deg.append(wrap_deg(left_deg[0] + np.median(offset_deg[is_near])))
            left_deg = left_deg[~is_near]
        hidden = [
            hypothesis.order[other.order != hypothesis.order]
            for other in self.hypotheses.swaps(hypothesis)
            if other.misfit < hypothesis.misfit + LEAST_GAIN
            and abs(self._turn_deg(other)) <= SLACK_DEG
        ]
        if pairs := sorted(map(self.wording.channels, hidden)):
            some = ", ".join(f"{m}↔{n}" for m, n in pairs[:6]) + ", …" * (len(pairs) > 6)
            report.unseen.append(
                f"a swap of channels {some}, which fits as well; repeat from another direction"
            )

    def _bearings_deg(self, hypothesis: Hypothesis) -> Reals:
        bearings_deg = [hypothesis.geometry.point(place)[0] for place in hypothesis.places]
        return wrap_deg(np.array(bearings_deg) + self.wording.array.heading_deg)

    def _turn_deg(self, hypothesis: Hypothesis) -> float:
        """From the strongest source, or another that is close, to `at_deg` as it is sensed."""
        if self.at_deg is None:
            return 0.0
        geometry, heading_deg = hypothesis.geometry, self.wording.array.heading_deg
        sensed_deg = geometry.point(geometry.place(self.at_deg - heading_deg))[0] + heading_deg
        turns_deg = wrap_deg(sensed_deg - self._bearings_deg(hypothesis))
        nearest_deg = turns_deg[np.abs(turns_deg).argmin()]
        return float(nearest_deg if abs(nearest_deg) <= SLACK_DEG else turns_deg[0])
