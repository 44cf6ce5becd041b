"""Three detectors for three time scales, from samples to candidates.

onsets      cells that rise above the background, over a sliding window: speech, music, birds
transients  the first milliseconds after a sudden jump, in short frames: claps and knocks
steady      the background's own covariance, at the end of each block: fans and machines
"""

from typing import NamedTuple

import numpy as np

from rtloc.array.array import Array
from rtloc.errors import InputError
from rtloc.jit import Integers, Reals
from rtloc.wideband.background import Background, forget
from rtloc.wideband.candidates import Evidence, locate_peaks
from rtloc.wideband.features import ONSET, STEADY, TRANSIENT, History, describe
from rtloc.wideband.grid import frame_size, make_grid, usable_band_hz
from rtloc.wideband.onset_time import first_arrival
from rtloc.wideband.onsets import Front, Window, expire, take_frame, take_transient, window_slots
from rtloc.wideband.peaks import MOST_PEAKS, PEAK, UNEXPLAINED, explain_away
from rtloc.wideband.refine import Method
from rtloc.wideband.steady import Steady, find_waves
from rtloc.wideband.stft import SHORT, Stft
from rtloc.wideband.tuning import Tuning
from rtloc.wideband.votes import UNIT, Cells, Whitener, normalise, prepare

MAX_BYTES = 1e9
STEADY_PEAKS = 5  # a room's echoes always give more, and each costs a round of votes
TRANSIENT_PEAKS = 2  # two sounds seldom begin within milliseconds, but an echo may be the stronger


class Detection(NamedTuple):
    """One detector's candidates. A candidate's frame f lies `age_s` − f × `frame_s` in the past."""

    detector: int
    candidates: np.ndarray
    features: np.ndarray
    age_s: float
    frame_s: float
    power: float  # the mean square that each unit of a candidate's `power` stands for


class Detectors:
    def __init__(
        self,
        array: Array,
        sample_rate_hz: float,
        band_hz: tuple[float, float] | None,
        window_s: float | None,
        update_s: float,
        tuning: Tuning,
    ) -> None:
        self.band_hz = band_hz = usable_band_hz(band_hz, sample_rate_hz)
        size = frame_size(array, sample_rate_hz, band_hz, tuning)
        self.grid = grid = make_grid(array, band_hz, sample_rate_hz, size, tuning)
        self.stft, self.hop_s = Stft(array, sample_rate_hz, size), size / 2 / sample_rate_hz
        self._tuning = tuning
        self._nearby: Integers | None = None
        window_s = max(window_s or tuning.window_frames * self.hop_s, update_s)
        frames, bins = max(round(window_s / self.hop_s), 1), len(grid.resolution)
        if frames * bins * (2 * len(grid.places) + 16 * len(array)) > MAX_BYTES:
            raise InputError(f"a window of {window_s:g} s needs over 1 GB; give a shorter `window`")
        cells = Cells.empty(frames * bins, len(array), grid)
        self.window = Window(cells, np.zeros(frames + 1, np.int64), np.zeros(frames))
        self._transient = Cells.empty(2 * bins, len(array), grid)
        self._whitener = Whitener.empty(grid)

        diffuse, nothing = Whitener.empty(grid), Background.empty(grid, tuning).covariance
        for k in range(bins):
            prepare(diffuse, grid, tuning, nothing, k)
            normalise(diffuse, grid, k)
        inverse = np.array([diffuse.inverse.real, diffuse.inverse.imag]).transpose(0, 2, 3, 1)
        voting, waves = (Cells.empty(n * bins, len(grid.voters), grid) for n in (1, STEADY_PEAKS))
        self._steady = Steady(diffuse, np.ascontiguousarray(inverse), voting, waves)
        self.reset()

    def reset(self) -> None:
        grid, tuning = self.grid, self._tuning
        self.stft.reset()
        self.window.cells.histogram[:] = self.window.heads[:] = self.window.excess[:] = 0
        self._whitener.made[:] = np.iinfo(np.int32).min
        self.background = Background.empty(grid, tuning)
        peaks = np.zeros((2, len(grid.resolution)), np.float32)
        self._front = Front(grid, tuning, self.background, self._whitener, *peaks)
        sums = np.zeros((5, len(grid.places)), np.float32)
        self._history, self._sums = History(sums[:3], sums[3], sums[4]), sums
        self.frames = 0  # since the reset
        self._still_from = 0  # the first frame since the array last turned
        self._jumped = -np.inf  # the frame of the latest transient

    @property
    def prominence(self) -> float:
        """The window's power above the background, over the background's; 0 until that is known."""
        background = float(self.background.power.sum())
        return float(self.window.excess.mean()) / background if background else 0.0

    def votes_towards(self, cosines: Reals) -> Reals:
        """For looking at: the votes, in cells, for the directions `cosines` (..., D) at any range.

        They are the onsets', and those of the steady sources on average.
        """
        grid, tuning = self.grid, self._tuning
        steady = self._history.strengths[STEADY] * tuning.block_frames / tuning.history_frames
        votes, directions = self.window.cells.histogram / UNIT + steady, grid.places[:, :-1]
        if self._nearby is None:
            from scipy.spatial import KDTree

            self._nearby = KDTree(directions).query(cosines, max(len(directions) // 100, 2))[1]
        return votes[self._nearby].max(axis=-1)

    def keep_only(self, seconds: float) -> None:
        """Drop the evidence that is older than this, since the array then faced another way."""
        frames, block = int(seconds / self.hop_s), self._tuning.block_frames
        expire(self.window, self.frames, min(frames, len(self.window.excess)))
        self._still_from = max(self._still_from, self.frames - frames)
        blocks = self._tuning.background_blocks
        for back in range(max(-(-frames // block), 1), blocks):
            forget(
                self.background.sums,
                (self.frames // block - back) % blocks,
                0,
                len(self.grid.resolution),
            )

    def push(self, samples: Reals, method: Method) -> list[Detection]:
        """Take float32 `samples` (n, M), and return what each detector that is due has found."""
        spectra, tuning, first = self.stft.push(samples), self._tuning, self.frames
        if not len(spectra):
            return []
        self._method = method
        self._sums *= np.exp(-len(spectra) / tuning.history_frames)
        self.frames += len(spectra)
        detections = []
        for back, spectrum in zip(range(len(spectra) - 1, -1, -1), spectra, strict=True):
            frame = self.frames - 1 - back
            if frame == self._jumped + 1:  # by now the transient's start is surely in
                detections += self._transients(frame, back)
            jumps = take_frame(self._front, self.window, spectrum, frame)
            if jumps >= tuning.jumping_bins and frame > self._jumped + 2:
                self._jumped = frame
        block_start = (self.frames // tuning.block_frames - 1) * tuning.block_frames
        if block_start + tuning.block_frames > first and block_start >= self._still_from:
            detections += self._steady_waves()
        return detections + self._onsets(first)

    def _onsets(self, fresh_frame: int) -> list[Detection]:
        slots, power = window_slots(self.window, self.frames)
        owners, peaks = self._explain(self.window.cells, slots, MOST_PEAKS)
        evidence = Evidence(ONSET, self.window.cells, slots, owners, peaks, fresh_frame)
        found = self._detect(evidence, self.frames - 1, 1.0, power)
        for _, candidates, features, *_ in found:
            features["age"] = (self.frames - candidates["frame"]) / len(self.window.excess)
            features["fresh"] = candidates["fresh"]
        return found

    def _transients(self, frame: int, back: int) -> list[Detection]:
        spectra = self.stft.short_spectra(back)
        slots = np.arange(take_transient(self._front, self._transient, spectra, frame))
        owners, peaks = self._explain(self._transient, slots, TRANSIENT_PEAKS)
        evidence = Evidence(TRANSIENT, self._transient, slots, owners, peaks, 0)
        found = self._detect(evidence, back + 2 - 1 / SHORT, 1 / SHORT / 2, SHORT / 2)
        for detection in found:  # short frame 0 is centred half a short frame into the samples
            short = self.stft.size / SHORT
            start = first_arrival(self.stft.short_samples(back)[self.grid.voters])
            detection.candidates["first_frame"] = (start - short / 2) / (short / 4)
        return found

    def _steady_waves(self) -> list[Detection]:
        peaks, block = np.zeros(STEADY_PEAKS, PEAK), self._tuning.block_frames
        count, owners = find_waves(self._steady, self.grid, self._tuning, self.background, peaks)
        slots = np.flatnonzero(owners != UNEXPLAINED)
        evidence = Evidence(STEADY, self._steady.waves, slots, owners[slots], peaks[:count], 0)
        return self._detect(evidence, self.frames % block + block / 2, 0.0, 1.0)

    def _explain(self, cells: Cells, slots: Integers, most: int) -> tuple[Integers, np.ndarray]:
        owners, peaks = np.empty(len(slots), np.int64), np.zeros(most, PEAK)
        count = explain_away(self.grid, self._tuning, cells, slots, owners, peaks, 0, most)
        return owners, peaks[:count]

    def _detect(
        self, evidence: Evidence, age_hops: float, frame_hops: float, power: float
    ) -> list[Detection]:
        if not len(evidence.peaks):
            return []
        candidates = locate_peaks(self.grid, self._tuning, self._method, evidence)
        features = describe(self.grid, self.background, self._history, evidence, candidates)
        age_s, frame_s = self.stft.lag_s + age_hops * self.hop_s, frame_hops * self.hop_s
        return [Detection(evidence.detector, candidates, features, age_s, frame_s, power)]
