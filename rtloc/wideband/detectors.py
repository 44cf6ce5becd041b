"""Three detectors for three time scales, from samples to candidates.

onsets      cells that rise above the background, over a sliding window: speech, music, birds
transients  the first milliseconds after a sudden jump, in short frames: claps and knocks
steady      the background's own covariance, up to twice a second: fans and machines
"""

import math
from typing import NamedTuple

import numpy as np

from rtloc.array.array import Array
from rtloc.errors import InputError
from rtloc.jit import Integers, Reals, hold
from rtloc.wideband.appraisal import Appraiser
from rtloc.wideband.background import PERIOD, Background, forget
from rtloc.wideband.candidates import CANDIDATE, Evidence, Timing, locate_peaks
from rtloc.wideband.description import describe
from rtloc.wideband.echoes import Echograms, of_echoes
from rtloc.wideband.features import FEATURES, ONSET, STEADY, TRANSIENT
from rtloc.wideband.grid import Grid, frame_size, make_grid, usable_band_hz
from rtloc.wideband.history import History
from rtloc.wideband.latest import Latest, latest_onset
from rtloc.wideband.onsets import Front, Window, look_back, take_frames
from rtloc.wideband.peaks import LEAST_Z, PEAK, UNEXPLAINED, explain_away
from rtloc.wideband.refine import Method
from rtloc.wideband.responses import BRINGS, LEARNS, RECALLS, Memory, Responses
from rtloc.wideband.steady import Steady, find_waves
from rtloc.wideband.stft import Stft
from rtloc.wideband.transients import first_arrival, take_transient
from rtloc.wideband.tuning import (
    BACKGROUND_BLOCKS,
    BLOCK_FRAMES,
    FAMILIAR,
    GLANCE_FRAMES,
    JUMP,
    LASTING_FRAMES,
    MEMORY_FRAMES,
    MOST_PEAKS,
    SHORT,
    STEADY_PEAKS,
    WINDOW_FRAMES,
)
from rtloc.wideband.votes import UNIT, Cells, count_votes

MAX_BYTES = 1e9
_NO_ONSET = Latest(0.0, 0.0, 0.0, 0.0, 0.0)


class Detection(NamedTuple):
    detector: int
    candidates: np.ndarray = np.zeros(0, CANDIDATE)  # (N,), strongest first
    features: np.ndarray = np.zeros(0, FEATURES)  # (N,)


class Detectors:
    """`push` takes every sample. The caller chooses when `onsets` and `steady` are worth it."""

    def __init__(
        self,
        array: Array,
        sample_rate_hz: float,
        band_hz: tuple[float, float] | None,
        window_s: float | None,
        update_s: float,
        appraiser: Appraiser,
    ) -> None:
        self.band_hz = band_hz = usable_band_hz(band_hz, sample_rate_hz)
        size = frame_size(array, sample_rate_hz, band_hz)
        self.grid = grid = make_grid(array, band_hz, sample_rate_hz, size)
        self.stft, self.hop_s = Stft(array, sample_rate_hz, size), size / 2 / sample_rate_hz
        self._nearby: Integers | None = None
        window_s = max(window_s or WINDOW_FRAMES * self.hop_s, update_s)
        frames, bins = max(round(window_s / self.hop_s), 1), len(grid.resolution)
        if frames * bins * (2 * len(grid.places) + 16 * len(array) + 256) > MAX_BYTES:
            raise InputError(f"a window of {window_s:g} s needs over 1 GB; give a shorter `window`")
        self._appraiser, self._window_frames, self._elements = appraiser, frames, len(array)
        self._transient = Cells.empty(2 * bins, len(array), grid)
        self._steady, self._echograms = Steady.empty(grid, STEADY_PEAKS), Echograms.of(grid)
        self.beams = self._steady.beams
        self.reset()

    def reset(self) -> None:
        self.stft.reset()
        self.window = Window.empty(self._window_frames, self._elements, self.grid)
        self._front = Front.empty(self.grid, self.stft.size, self._appraiser)
        self.background, self._state = self._front.background, hold((self._front, self.window))
        self._responses = Responses.empty(self.grid)
        self._sums = np.zeros((5, len(self.grid.places)), np.float32)
        self._history = History(self._sums[:3], *self._sums[3:])
        self.frames = self.estimated = 0  # since the reset: now, and at the background's estimate
        self._surveyed = self._glanced = 0  # at the last look at the whole window, and at any
        self.latest = _NO_ONSET  # of the last `push`
        self._cells = 0  # since the reset
        self.background_power = self.excess_power = 0.0  # mean squares in the band
        self._known = np.zeros(0, np.int64)  # the places of the talkers who are sounding
        self.usual = 0.0  # the strongest one's votes in a frame
        self._faded = self._looked = 0  # the frames of the history, and of the last `steady`
        self._still_from = 0  # the first frame since a turn
        self._jumped = -3  # the frame of the latest jump that was a new sound

    def votes_towards(self, cosines: Reals) -> Reals:
        """For looking at: the votes, in cells, for the directions `cosines` (..., D) at any range.

        They are the onsets', and those of the steady sources on average.
        """
        steady = self._history.strengths[STEADY] * self._fading * PERIOD / MEMORY_FRAMES
        slots = look_back(self._state, self._first(self._window_frames), self.frames)[0]
        votes = count_votes(self.window.cells, slots) / UNIT + steady
        directions = self.grid.places[:, :-1]
        if self._nearby is None:
            apart = np.linalg.norm(cosines[..., None, :] - directions, axis=-1)
            self._nearby = np.argsort(apart)[..., : max(len(directions) // 100, 2)]
        return votes[self._nearby].max(axis=-1)

    def keep_only(self, seconds: float) -> None:
        """Drop the evidence that is older than this, since the array or a source has moved."""
        frames, bins = int(seconds / self.hop_s), len(self.grid.resolution)
        self._still_from = max(self._still_from, self.frames - frames)
        self._responses.forget_before(self._still_from)
        newest = self.frames // BLOCK_FRAMES
        for back in range(max(-(-frames // BLOCK_FRAMES), 1), BACKGROUND_BLOCKS):
            forget(self.background.sums, (newest - back) % BACKGROUND_BLOCKS, 0, bins)

    def push(self, samples: Reals, method: Method) -> list[Detection]:
        """Take float32 `samples` (n, M). Returns the transients, but for known talkers' own."""
        spectra, first, cells = self.stft.push(samples), self.frames, self._cells
        self.spectra, end, detections = spectra, first + len(spectra), []
        if (window := self.window.with_room(first, end, self.grid)) is not self.window:
            self.window, self._state = window, hold((self._front, window))
        while self.frames < end:
            jumped = self._jumped
            if self.frames == jumped + 1:  # by now its start is surely in
                detections.append(self._transients(method, end))
            self.frames, self._jumped, self._cells = take_frames(
                self._state, spectra[self.frames - first :], self.frames, jumped
            )
            if self._jumped != jumped:
                jump = self._latest(self._jumped)
                if jump.novelty < FAMILIAR * jump.weight:  # a syllable must not hide a clap
                    self._jumped = jumped
        self.latest = self._latest(first) if self._cells > cells else _NO_ONSET
        if (estimated := end - (end - BLOCK_FRAMES) % PERIOD) > first:
            self.estimated, self.background_power = estimated, float(self.background.power.sum())
        return detections

    def onsets(self, method: Method, is_glance: bool = False) -> Detection:
        """What the window holds, or for a glance its newest frames alone.

        Cells are fresh until the whole window has been looked at, or for a glance until any look.
        """
        first = self._first(GLANCE_FRAMES if is_glance else self._window_frames)
        fresh, self._glanced = self._glanced, self.frames
        if not is_glance:
            fresh, self._surveyed = self._surveyed, self.frames
        slots, excess = look_back(self._state, first, self.frames)
        frames, cells = max(self.frames - first, 1), self.window.cells
        self.excess_power = excess / frames
        if not len(slots):
            return Detection(ONSET)
        age_s = self.stft.lag_s + (self.frames - 1) * self.hop_s
        timing = Timing(age_s, self.hop_s, float(frames), fresh)
        owners, peaks = _explain(self.grid, cells, slots, MOST_PEAKS)
        memory = Memory(self._responses, RECALLS if is_glance else LEARNS, self.frames)
        evidence = Evidence(ONSET, cells, slots, owners, peaks, timing, excess, memory)
        found = self._detect(method, evidence)
        ages_s = found.candidates["last_age_s"]
        if min(ages_s.tolist(), default=0.0) > GLANCE_FRAMES * self.hop_s and self._is_sustained:
            ages_s[0] = self.stft.lag_s
        return found

    def know(self, found: Detection, unproven: list[int]) -> None:
        """Take what the whole window holds as no news, but for the candidates that are `unproven`.

        Nor is a talker in a pause known, so that their next word is looked at at once.
        """
        fields = (found.candidates[name].tolist() for name in ("peak", "strength", "last_age_s"))
        spreads, known, self.usual = found.features["log_frames"].tolist(), [], 0.0
        frames = max(self.frames - self._first(self._window_frames), 1)
        for k, (place, strength, last_age_s) in enumerate(zip(*fields, strict=True)):
            if last_age_s < GLANCE_FRAMES * self.hop_s and k not in unproven:
                known += [place] * (spreads[k] > math.log(LASTING_FRAMES))
                self.usual = max(self.usual, strength / frames)
        self._known = np.array(known, np.int64)

    def steady(self, method: Method) -> Detection | None:
        """What the background held at its latest estimate, unless the array had just turned."""
        periods, self._looked = max((self.estimated - self._looked) / PERIOD, 1.0), self.estimated
        if self.estimated - BLOCK_FRAMES < self._still_from:
            return None
        return self.waves_in(self.background, method, periods)

    def waves_in(self, background: Background, method: Method, periods: float) -> Detection:
        """Those of this or a part of it, which count as so many looks. It fills `beams`."""
        peaks = np.zeros(STEADY_PEAKS, PEAK)
        count, owners = find_waves(self._steady, self.grid, background, peaks)
        slots = np.flatnonzero(owners != UNEXPLAINED)
        timing = Timing(self.stft.lag_s + (self.frames - self.estimated) * self.hop_s, 0.0, 1.0, 0)
        waves, memory = self._steady.waves, Memory(self._steady.responses, BRINGS, 0)
        evidence = Evidence(STEADY, waves, slots, owners[slots], peaks[:count], timing, 0.0, memory)
        found = self._detect(method, evidence, periods)
        aims = self._steady.ideals, self._steady.beams
        of_echoes(found.features, self._echograms, background.covariance, *aims)
        held = min(self.estimated - self._still_from, MEMORY_FRAMES)
        found.candidates["age_s"] += held / 2 * self.hop_s
        # Quiet moments hold all of a tone's power, but as little as half of a noise's.
        mean = np.exp(found.features["log_variability"])
        found.candidates["power"] *= mean.clip(1, 2 - found.features["tonality"])
        return found

    @property
    def _is_sustained(self) -> bool:
        """Whether the window is loud to its end. A sound that goes on evenly has no more onsets."""
        frames = GLANCE_FRAMES // 2
        excess = look_back(self._state, self._first(frames), self.frames)[1] / frames
        return excess > max(self.excess_power, float(JUMP) * self.background_power)

    def _first(self, most: int) -> int:
        """The first of the last `most` frames that still count."""
        return max(self.frames - min(most, self._window_frames), self._still_from)

    def _latest(self, first: int) -> Latest:
        return Latest._make(latest_onset(self._state, self._known, first, self.frames))

    def _transients(self, method: Method, end: int) -> Detection:
        """In the next frame to be taken and the one before it. The STFT has reached `end`."""
        back = end - 1 - self.frames
        cells, spectra = self._transient, self.stft.short_spectra(back)
        slots = np.arange(take_transient(self._front, cells, spectra, self.frames))
        owners, peaks = _explain(self.grid, cells, slots, 1)  # two seldom begin so close together
        start_s = self.stft.lag_s + (back + 2) * self.hop_s  # since their first sample
        timing = Timing(start_s - self.hop_s / SHORT, self.hop_s / SHORT / 2, 2 / SHORT, 0)
        memory = Memory(self._responses, RECALLS, self.frames)
        evidence = Evidence(TRANSIENT, cells, slots, owners, peaks, timing, 0.0, memory)
        found = self._detect(method, evidence)
        arrival = first_arrival(self.stft.short_samples(back)[self.grid.voters])
        found.candidates["onset_age_s"] = start_s - 2 * self.hop_s * arrival / self.stft.size
        return found

    def _detect(self, method: Method, evidence: Evidence, worth: float = 1.0) -> Detection:
        """In the history it counts as `worth` looks."""
        if not len(evidence.peaks):
            return Detection(evidence.detector)
        candidates = locate_peaks(self.grid, method, evidence)
        self._sums *= self._fading
        self._faded = self.frames
        features = describe(self.grid, self.background, self._history, evidence, candidates, worth)
        return Detection(evidence.detector, candidates, features)

    @property
    def _fading(self) -> float:
        """What the history has yet to be multiplied by, to be up to date."""
        return math.exp((self._faded - self.frames) / MEMORY_FRAMES)


def _explain(grid: Grid, cells: Cells, slots: Integers, most: int) -> tuple[Integers, np.ndarray]:
    owners, peaks = np.empty(len(slots), np.int64), np.zeros(most, PEAK)
    return owners, peaks[: explain_away(grid, cells, slots, owners, peaks, 0, most, LEAST_Z)]
