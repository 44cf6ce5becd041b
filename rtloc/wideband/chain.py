"""The wideband stages in order: detect, locate, classify."""

import math
from typing import NamedTuple

import numpy as np

from rtloc.array.array import Array
from rtloc.fix import LIKELY, Fix, log_odds
from rtloc.jit import Reals
from rtloc.messages import Insight, Onset
from rtloc.settings import Settings
from rtloc.wideband.appraisal import Appraiser
from rtloc.wideband.background import PERIOD
from rtloc.wideband.classifier import Classifier
from rtloc.wideband.count import above_gap, rising
from rtloc.wideband.detectors import Detection, Detectors
from rtloc.wideband.features import ONSET, STEADY
from rtloc.wideband.fixes import Verdict, make_fixes
from rtloc.wideband.pacing import Pacing
from rtloc.wideband.refine import method_for
from rtloc.wideband.steps import PhaseModel
from rtloc.wideband.tuning import BLOCK_FRAMES, FRAME_S, GLANCE_FRAMES
from rtloc.wideband.votes import count_votes

HOLD_S = 1.1  # a talker's pauses within a turn are shorter
PLAINLY = 10.0  # the onsets' power over the background's, at which something is plainly heard
ELEVATIONS_DEG = {1: [0], 2: [0, 20, 40, 60], 3: [-50, -30, -15, 0, 15, 30, 50]}  # for the insight
_NOTHING = np.zeros(0), 0  # a detector's strengths, and how many are sources


class Judges(NamedTuple):
    """The trained parts that serve every array."""

    appraiser: Appraiser
    classifiers: tuple[Classifier, ...]  # for each detector
    proof: float  # the probability that proves a new source
    tgane_threshold: float  # for `--counter tgane`


class WidebandChain:
    """For real samples in a wide band, where sources are separated first and counted after.

    Until it is given a PCA-MSVR model with `use`, Gauss-Newton steps do that work.
    """

    frequency_hz: float | None = None
    fault: str | None = None
    notice: str | None = None

    def __init__(
        self, array: Array, sample_rate_hz: float, settings: Settings, judges: Judges
    ) -> None:
        self._geometry, self._settings, self._judges = array.geometry, settings, judges
        self._speed_m_s, self._rate_hz = array.wave_speed_m_s(iq=False), sample_rate_hz
        update_s = 1 / settings.updates_per_s
        self.detectors = Detectors(
            array, sample_rate_hz, settings.band_hz, settings.window_s, update_s, judges.appraiser
        )
        # Frames of up to twice the usual length are still for speech.
        self.time_scale = max(self.detectors.hop_s / FRAME_S, 1.0)
        self.hold_s = HOLD_S * self.time_scale
        self.counter = settings.counter
        self.use(None)
        self._tone = None
        if 2 <= (settings.sources or 0) < len(array):
            from rtloc.wideband.coherent_tones import ToneWatch

            self._tone = ToneWatch(array, sample_rate_hz, self.detectors.band_hz, settings)
        self._rehearse(len(array))

    def use(self, model: PhaseModel | None) -> None:
        wanted = self._settings.locator
        self.locator = wanted if model or wanted == "music" else "search"
        self._method = method_for(self.locator, model)

    def reset(self) -> None:
        self.detectors.reset()
        self._shown = dict.fromkeys((ONSET, STEADY), _NOTHING)
        self._pacing = Pacing()
        self._late: list[Fix] = []  # found since the last update
        self._floor = self._steady_floor = 0.0  # the background: now, and at the last steady source
        self._quiet_frame = self._considered = 0  # the latter is one of `detectors.estimated`
        if self._tone:
            self._tone.reset()

    def turned(self, still_s: float) -> None:
        self.catch_up()
        self.detectors.keep_only(still_s)

    def follow(self, pace: float, has_steady: bool) -> None:
        self._pacing.follow(self.detectors.frames, pace, has_steady)

    def catch_up(self) -> None:
        """Take the slow looks, whose fixes can wait for the next update."""
        detectors = self.detectors
        if detectors.estimated > self._considered:
            self._considered = detectors.estimated
            self._late += self._steady_fixes()
        if self._pacing.wants_window(detectors.frames, can_wait=False):
            self._late += self._onset_fixes(is_glance=False)

    def update(self, samples: Reals) -> list[Fix]:
        self.catch_up()
        detectors, pacing = self.detectors, self._pacing
        fixes, self._late = [fix.after(len(samples) / self._rate_hz) for fix in self._late], []
        for detection in detectors.push(samples, self._method):
            fixes += self._judge(detection).fixes
        if pacing.wants_window(detectors.frames, can_wait=True):
            fixes += self._onset_fixes(is_glance=False)
        elif pacing.wants_glance(detectors.frames, detectors.latest.novelty, detectors.usual):
            fixes += self._onset_fixes(is_glance=True)
        if self._tone and (coherent := self._tone.update(samples)) is not None:
            return coherent
        return fixes

    @property
    def unplaced(self) -> bool:
        """Whether the window has been loud, with no source proven, for two glances."""
        return self.detectors.frames - self._quiet_frame > 2 * GLANCE_FRAMES

    @property
    def masking_db(self) -> float:
        """Louder onsets may hide a steady source, unless the background has fallen without it."""
        fallen = self._floor < self._steady_floor / 2
        return 10 * math.log10(max(self.detectors.excess_power * (not fallen), 1e-300))

    @property
    def onsets(self) -> list[Onset]:
        theta_deg, elevation_deg, weight, *_ = self.detectors.latest
        raised = self._geometry.dims > 1
        return [Onset(theta_deg, elevation_deg if raised else None, weight)] if weight else []

    def insight(self) -> Insight:
        geometry, detectors = self._geometry, self.detectors
        elevations_deg = np.reshape(ELEVATIONS_DEG[geometry.dims], (-1, 1))
        cosines = geometry.place(geometry.bearings_deg, np.inf, elevations_deg)[..., :-1]
        heights = detectors.votes_towards(cosines).max(axis=0)
        peaks, count = max(self._shown[ONSET], self._shown[STEADY], key=lambda shown: shown[1])
        strengths = rising(peaks)[::-1]
        return Insight(
            theta_deg=geometry.bearings_deg.tolist(),
            spectrum=(heights / max(heights.max(), 1)).tolist(),
            kind="votes",
            strengths=(strengths / (strengths.sum() or 1)).tolist(),
            count=count,
        )

    def _steady_fixes(self) -> list[Fix]:
        # A geometric mean, since a talker fills only some of the bins.
        logs = np.log(self.detectors.background.power)
        self._floor = math.exp(logs.sum() / len(logs))
        found = self._pacing.wants_steady(self._floor) and self.detectors.steady(self._method)
        fixes = self._judge(found).fixes if found else []
        if any(fix.probability > LIKELY for fix in fixes):
            # A source that has stopped is still seen for a moment, as the background fades.
            self._steady_floor = max(self._floor, 0.8 * self._steady_floor)
        return fixes

    def _onset_fixes(self, is_glance: bool) -> list[Fix]:
        detectors, self._shown[ONSET] = self.detectors, _NOTHING
        found = detectors.onsets(self._method, is_glance)
        caution = self._pacing.caution(is_glance, detectors.usual)
        fixes, is_clear = self._judge(found, caution) if found else ([], True)
        self._pacing.looked(is_glance, is_clear)
        is_loud = 0 < PLAINLY * detectors.background_power < detectors.excess_power
        if not is_loud or any(fix.margin >= 0 for fix in fixes):
            self._quiet_frame = detectors.frames
        return fixes

    def _judge(self, detection: Detection, caution: float = 0.0) -> Verdict:
        detector, candidates, features = detection
        classifier, strengths = self._judges.classifiers[detector], candidates["strength"]
        proof = log_odds(self._judges.proof) + caution
        if self._settings.sources:  # they are known to be there, so likely is enough
            proof = log_odds(LIKELY)
        elif self.counter != "auto" and detector == ONSET:
            most = above_gap(self.counter, strengths, self._judges.tgane_threshold)
            detection = Detection(detector, candidates[:most], features[:most])
        next_frames = PERIOD if detector == STEADY else self._pacing.revisit_frames
        next_s = next_frames * self.detectors.hop_s
        verdict = make_fixes(
            detection, classifier, proof, self._geometry.dims, self._speed_m_s, next_s
        )
        self._shown[detector] = strengths, len(verdict.fixes)
        return verdict

    def _rehearse(self, elements: int) -> None:
        """Run every kernel once, on a hiss and then a bang, so that none compiles mid-stream."""
        self.reset()
        frames = (BLOCK_FRAMES + 6) * self.detectors.stft.size // 2
        wave = np.random.default_rng(0).standard_normal(frames, np.float32)
        wave[math.floor(0.8 * frames) :] *= 100
        self.update(np.repeat(wave[:, None], elements, 1))
        self.catch_up()
        count_votes(self.detectors.window.cells, np.zeros(0, np.int64))  # for the insight
        self.turned(0.0)
        self.reset()
