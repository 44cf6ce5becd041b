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
from rtloc.wideband.build import Build
from rtloc.wideband.candidates import is_tone
from rtloc.wideband.classifier import Classifier
from rtloc.wideband.count import above_gap, rising
from rtloc.wideband.detectors import Detection, Detectors
from rtloc.wideband.features import HIDDEN, ONSET, STEADY
from rtloc.wideband.fixes import Verdict, make_fixes
from rtloc.wideband.hidden import REVISIT, HiddenLooks, following, without_echoes
from rtloc.wideband.looks import Looks
from rtloc.wideband.refine import method_for
from rtloc.wideband.steps import PhaseModel
from rtloc.wideband.tones import with_tone
from rtloc.wideband.tuning import FRAME_S, GLANCE_FRAMES, HOLD_S, JUMP, MEMORY_FRAMES, MOVING
from rtloc.wideband.votes import count_votes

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
        self._build, self._rate_hz = Build.of(array), sample_rate_hz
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
        self._looks = Looks(self.detectors, self._judge)
        self._hidden = HiddenLooks(self.detectors, self._classify)
        self._steady_floor = 0.0  # the background's level, at the last steady source
        self._quiet_frame = 0
        self._droned = 0, 0  # the frames of the first and last steady look, in a run with a fix
        if self._tone:
            self._tone.reset()

    def turned(self, still_s: float) -> None:
        self.catch_up()
        self.detectors.keep_only(still_s)
        self._hidden.forget()

    def follow(self, pace: float, steady_pace: float | None) -> None:
        """A steady source that moves would leave a trail in the background, which hides its onsets.

        The background is twice as long as the window, so it is smeared at half the pace.
        """
        self._looks.pacing.follow(self.detectors.frames, pace, steady_pace is not None)
        if (steady_pace or 0.0) > MOVING / 2:
            self.detectors.keep_only(PERIOD * self.detectors.hop_s)
            self._hidden.forget()

    def catch_up(self) -> None:
        self._looks.catch_up(self._method)

    def update(self, samples: Reals) -> list[Fix]:
        fixes = self._looks.update(samples, len(samples) / self._rate_hz, self._method)
        self._hidden.listen()
        if self._tone and (coherent := self._tone.update(samples)) is not None:
            return coherent
        return fixes

    @property
    def unplaced(self) -> bool:
        """Whether the window has been loud, with no source proven, for two glances.

        Or whether the background has had a plausible source for longer than a talker's trace lasts.
        """
        is_loud = self.detectors.frames - self._quiet_frame > 2 * GLANCE_FRAMES
        return is_loud or self._droned[1] - self._droned[0] > MEMORY_FRAMES

    @property
    def masking_db(self) -> float:
        """Louder onsets may hide a steady source, unless the background has fallen without it."""
        fallen = self._looks.floor < self._steady_floor / 2
        return 10 * math.log10(max(self.detectors.excess_power * (not fallen), 1e-300))

    @property
    def onsets(self) -> list[Onset]:
        theta_deg, elevation_deg, weight, centre_hz, _ = self.detectors.latest
        raised_deg = elevation_deg if self._geometry.dims > 1 else None
        return [Onset(theta_deg, raised_deg, weight, centre_hz)] if weight else []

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

    def _judge(self, detection: Detection) -> Verdict:
        verdict, detectors = self._classify(detection), self.detectors
        self._shown[detection.detector] = detection.candidates["strength"], len(verdict.fixes)
        if detection.detector == STEADY and any(fix.probability > LIKELY for fix in verdict.fixes):
            # A source that has stopped is still seen for a moment, as the background fades.
            self._steady_floor = max(self._looks.floor, 0.8 * self._steady_floor)
        if detection.detector == STEADY:
            self._droned = self._droned[0] if verdict.fixes else detectors.frames, detectors.frames
            hidden = self._hidden.look(detection, verdict, self._method)
            fixes = without_echoes(verdict.fixes, self._hidden.everything) + hidden
            verdict.fixes[:] = with_tone(fixes, detection, detectors, self._judges.proof)
        if detection.detector == ONSET:
            is_loud = 0 < JUMP * detectors.background_power < detectors.excess_power
            if not is_loud or any(fix.margin >= 0 for fix in verdict.fixes):
                self._quiet_frame = detectors.frames
        return verdict

    def _classify(self, detection: Detection) -> Verdict:
        detector, candidates, features = detection
        classifier, strengths = self._judges.classifiers[detector], candidates["strength"]
        proof = log_odds(self._judges.proof)
        if self._settings.sources:  # they are known to be there, so likely is enough
            proof = log_odds(LIKELY)
        elif self.counter != "auto" and detector == ONSET and len(strengths):
            most = above_gap(self.counter, strengths, self._judges.tgane_threshold)
            detection = Detection(detector, candidates[:most], features[:most])
        revisits = {STEADY: PERIOD, HIDDEN: REVISIT}
        next_frames = revisits.get(detector, self._looks.pacing.revisit_frames)
        next_s = next_frames * self.detectors.hop_s
        return make_fixes(detection, classifier, proof, self._build, next_s)

    def _rehearse(self, elements: int) -> None:
        """Run every kernel once, so that none compiles mid-stream.

        Silence comes before a bang, since the stages that need a peak may be another process's job.
        """
        self.reset()
        hop = self.detectors.stft.size // 2
        self.update(np.zeros((GLANCE_FRAMES * hop, elements), np.float32))
        self.catch_up()
        count_votes(self.detectors.window.cells, np.zeros(0, np.int64))  # for the insight
        bang = np.random.default_rng(0).standard_normal((6 * hop, 1), np.float32)
        self.update(np.repeat(bang, elements, 1))
        following(self._hidden.known, Detection(STEADY), self.detectors.grid)
        is_tone(1.0, 1.0)  # for a lone tone
        self.turned(0.0)
        self.reset()
