"""Three detectors for three time scales, from samples to candidates.

onsets      cells that rise above the background, over a sliding window: speech, music, birds
transients  the first milliseconds after a sudden jump, in short frames: claps and knocks
steady      the background's own covariance, twice a second: fans and machines
"""

import math
from typing import NamedTuple

import numpy as np

from rtloc.array.array import Array
from rtloc.errors import InputError
from rtloc.jit import Integers, Reals
from rtloc.wideband import tuning
from rtloc.wideband.background import forget, is_due
from rtloc.wideband.candidates import Evidence, Timing, locate_peaks
from rtloc.wideband.features import ONSET, STEADY, TRANSIENT, History, describe
from rtloc.wideband.grid import Grid, frame_size, make_grid, usable_band_hz
from rtloc.wideband.onset_time import first_arrival
from rtloc.wideband.onsets import Front, Window, expire, take_frames, take_transient, window_slots
from rtloc.wideband.peaks import MOST_PEAKS, PEAK, UNEXPLAINED, explain_away
from rtloc.wideband.refine import Method
from rtloc.wideband.steady import Steady, find_waves
from rtloc.wideband.stft import SHORT, Stft
from rtloc.wideband.votes import UNIT, Cells

MAX_BYTES = 1e9
STEADY_PEAKS = 5  # a room's echoes always give more, and each costs a round of votes
TRANSIENT_PEAKS = 2  # two sounds seldom begin within milliseconds, but an echo may be the stronger


class Detection(NamedTuple):
    detector: int
    candidates: np.ndarray  # (N,) of CANDIDATE, strongest first
    features: np.ndarray  # (N,) of FEATURES


class Detectors:
    def __init__(
        self,
        array: Array,
        sample_rate_hz: float,
        band_hz: tuple[float, float] | None,
        window_s: float | None,
        update_s: float,
    ) -> None:
        self.band_hz = band_hz = usable_band_hz(band_hz, sample_rate_hz)
        size = frame_size(array, sample_rate_hz, band_hz)
        self.grid = grid = make_grid(array, band_hz, sample_rate_hz, size)
        self.stft, self.hop_s = Stft(array, sample_rate_hz, size), size / 2 / sample_rate_hz
        self._nearby: Integers | None = None
        window_s = max(window_s or tuning.WINDOW_FRAMES * self.hop_s, update_s)
        frames, bins = max(round(window_s / self.hop_s), 1), len(grid.resolution)
        if frames * bins * (2 * len(grid.places) + 16 * len(array)) > MAX_BYTES:
            raise InputError(f"a window of {window_s:g} s needs over 1 GB; give a shorter `window`")
        cells = Cells.empty(frames * bins, len(array), grid)
        self.window = Window(cells, np.zeros(frames + 1, np.int64), np.zeros(frames))
        self._transient = Cells.empty(2 * bins, len(array), grid)
        self._steady = Steady.empty(grid, STEADY_PEAKS)
        self.reset()

    def reset(self) -> None:
        self.stft.reset()
        self.window.cells.histogram[:] = self.window.heads[:] = self.window.excess[:] = 0
        self._front = Front.empty(self.grid, self.stft.size)
        self.background = self._front.background
        self._sums = np.zeros((6, len(self.grid.places)), np.float32)
        self._history = History(self._sums[:3], *self._sums[3:])
        self.frames = self.assessed = 0  # since the reset: now, and at the last call of `onsets`
        self.background_power = self.excess_power = 0.0  # mean squares in the band
        self._still_from = 0  # the first frame since the array last turned
        self._jumped = -3  # the frame of the latest transient

    def votes_towards(self, cosines: Reals) -> Reals:
        """For looking at: the votes, in cells, for the directions `cosines` (..., D) at any range.

        They are the onsets', and those of the steady sources on average.
        """
        steady = self._history.strengths[STEADY] * 2 * tuning.BLOCK_FRAMES / tuning.HISTORY_FRAMES
        votes, directions = self.window.cells.histogram / UNIT + steady, self.grid.places[:, :-1]
        if self._nearby is None:
            apart = np.linalg.norm(cosines[..., None, :] - directions, axis=-1)
            self._nearby = np.argsort(apart)[..., : max(len(directions) // 100, 2)]
        return votes[self._nearby].max(axis=-1)

    def keep_only(self, seconds: float) -> None:
        """Drop the evidence that is older than this, since the array then faced another way."""
        frames, bins = int(seconds / self.hop_s), len(self.grid.resolution)
        expire(self.window, self.frames, min(frames, len(self.window.excess)))
        self._still_from = max(self._still_from, self.frames - frames)
        newest = self.frames // tuning.BLOCK_FRAMES
        for back in range(max(-(-frames // tuning.BLOCK_FRAMES), 1), tuning.BACKGROUND_BLOCKS):
            forget(self.background.sums, (newest - back) % tuning.BACKGROUND_BLOCKS, 0, bins)

    def push(self, samples: Reals, method: Method) -> list[Detection]:
        """Take float32 `samples` (n, M). Returns what the transient and steady detectors find."""
        spectra, first = self.stft.push(samples), self.frames
        end, detections = first + len(spectra), []
        self._sums *= math.exp((first - end) / tuning.HISTORY_FRAMES)
        while self.frames < end:
            if self.frames == self._jumped + 1:  # by now the transient's start is surely in
                detections.append(self._transients(method, end - 1 - self.frames))
            self.frames, self._jumped = take_frames(
                self._front, self.window, spectra[self.frames - first :], self.frames, self._jumped
            )
        if due := max(filter(is_due, range(first + 1, end + 1)), default=0):
            self.background_power = float(self.background.power.sum())
            if due - tuning.BLOCK_FRAMES >= self._still_from:
                detections.append(self._steady_waves(method, end - due))
        return [detection for detection in detections if detection]

    def onsets(self, method: Method) -> Detection | None:
        """What the window holds. Its cells since the last call are fresh."""
        cells, frames = self.window.cells, max(min(self.frames, len(self.window.excess)), 1)
        age_s = self.stft.lag_s + (self.frames - 1) * self.hop_s
        timing = Timing(age_s, self.hop_s, float(frames), self.assessed)
        excess, self.assessed = float(self.window.excess.sum()), self.frames
        self.excess_power = excess / frames
        if cells.histogram.max() <= UNIT * tuning.LEAST_Z / 2:  # no peak can be significant
            return None
        slots = window_slots(self.window, self.frames)
        owners, peaks = _explain(self.grid, cells, slots, MOST_PEAKS)
        return self._detect(method, Evidence(ONSET, cells, slots, owners, peaks, timing, excess))

    def _transients(self, method: Method, back: int) -> Detection | None:
        """In the frame that is `back` before the newest, and the one before it."""
        cells, spectra = self._transient, self.stft.short_spectra(back)
        slots = np.arange(take_transient(self._front, cells, spectra, self.frames))
        owners, peaks = _explain(self.grid, cells, slots, TRANSIENT_PEAKS)
        start_s = self.stft.lag_s + (back + 2) * self.hop_s  # since their first sample
        timing = Timing(start_s - self.hop_s / SHORT, self.hop_s / SHORT / 2, 2 / SHORT, 0)
        if found := self._detect(
            method, Evidence(TRANSIENT, cells, slots, owners, peaks, timing, 0.0)
        ):
            arrival = first_arrival(self.stft.short_samples(back)[self.grid.voters])
            found.candidates["onset_age_s"] = start_s - 2 * self.hop_s * arrival / self.stft.size
        return found

    def _steady_waves(self, method: Method, back: int) -> Detection | None:
        """In the background as it stood `back` frames ago."""
        peaks = np.zeros(STEADY_PEAKS, PEAK)
        count, owners = find_waves(self._steady, self.grid, self.background, peaks)
        slots = np.flatnonzero(owners != UNEXPLAINED)
        timing = Timing(self.stft.lag_s + back * self.hop_s, 0.0, 1.0, 0)
        waves = self._steady.waves
        evidence = Evidence(STEADY, waves, slots, owners[slots], peaks[:count], timing, 0.0)
        if found := self._detect(method, evidence):
            # Quiet moments hold all of a tone's power, but as little as half of a noise's.
            mean = np.exp(found.features["log_variability"])
            found.candidates["power"] *= np.clip(mean, 1, 2 - found.features["tonality"])
        return found

    def _detect(self, method: Method, evidence: Evidence) -> Detection | None:
        if not len(evidence.peaks):
            return None
        candidates = locate_peaks(self.grid, method, evidence)
        features = describe(self.grid, self.background, self._history, evidence, candidates)
        return Detection(evidence.detector, candidates, features)


def _explain(grid: Grid, cells: Cells, slots: Integers, most: int) -> tuple[Integers, np.ndarray]:
    owners, peaks = np.empty(len(slots), np.int64), np.zeros(most, PEAK)
    return owners, peaks[: explain_away(grid, cells, slots, owners, peaks, 0, most, tuning.LEAST_Z)]
