"""The wideband front end: a sliding window of cells, and of their votes for each direction.

A cell votes for every direction that it matches, not only the best, so a grating lobe takes
nothing from the true one. Votes are integers, so the sliding histogram is exact and cannot drift.
"""

import math
from typing import NamedTuple

import numpy as np

from rtloc.array.array import Array
from rtloc.errors import InputError
from rtloc.jit import Complexes, Integers, Reals, kernel
from rtloc.wideband.front.ballot import BANDS, Ballot, make_ballot
from rtloc.wideband.front.cells import MARGIN, Cells, pick
from rtloc.wideband.front.mains import Mains
from rtloc.wideband.front.stft import Stft

BAND_HZ = (300.0, 7000.0)
FRAME_S = 0.032
WINDOW_FRAMES = 26
FINEST = 2.5  # a cell's weight grows with the aperture in wavelengths, up to this
TONE_FLOOR = 0.7  # a tone gets no second opinion from other cells, so it must match well
FULL_VOTE, FULL_WEIGHT = 63, 32
UNIT = FULL_VOTE * FULL_WEIGHT  # in the histogram, one cell of weight 1 that matches perfectly
_NO_VOTE, _FULL_VOTE = np.int32(0), np.int32(FULL_VOTE)
MAX_BYTES = 1e9
ELEVATIONS_DEG = {1: [0], 2: [0, 20, 40, 60], 3: [-50, -30, -15, 0, 15, 30, 50]}


class Votes(NamedTuple):
    """Row for row beside `Cells`."""

    cast: Integers  # (C, G) from 0 to FULL_VOTE, for the best ring in each direction
    ring: Integers  # (C, G) which ring that is
    band: Integers  # (C,)
    lavish: Reals  # (C,) its votes over all directions, as a multiple of a noise cell's
    histogram: Integers  # (G,) Σ weight × vote over the window, in UNITs


class VoteWindow:
    """After `push`, the window holds the cells numbered `first` up to `head`."""

    def __init__(
        self,
        array: Array,
        sample_rate_hz: float,
        band_hz: tuple[float, float] | None,
        window_s: float | None,
        update_s: float,
    ) -> None:
        speed_m_s, aperture_m = array.wave_speed_m_s(iq=False), array.geometry.aperture_m
        low_hz, high_hz = band_hz or BAND_HZ
        high_hz = min(high_hz, 0.47 * sample_rate_hz)
        if high_hz < 1.1 * low_hz:
            raise InputError(
                f"a band from {low_hz:g} Hz does not fit a sample rate of {sample_rate_hz:g} Hz; "
                "give a lower `band`"
            )
        # A frame must outlast the wave's way across the array, and resolve the band.
        frame_s = max(FRAME_S, 5 * aperture_m / speed_m_s, 32 / (high_hz - low_hz))
        self.stft = stft = Stft(array, sample_rate_hz, frame_s)
        rad_m_per_bin = 2 * np.pi * stft.bin_hz / speed_m_s
        last_bin = min(int(high_hz / stft.bin_hz), stft.size // 2 - MARGIN)
        bins = range(max(math.ceil(low_hz / stft.bin_hz), MARGIN), last_bin + 1)
        self.ballot, bins = make_ballot(array, bins, rad_m_per_bin)
        wavelengths = np.minimum(aperture_m * stft.bin_hz * np.array(bins) / speed_m_s, FINEST)
        self._resolution = (wavelengths / wavelengths[-1]).astype(np.float32)
        self._mains = Mains.of(stft.bin_hz, stft.hop_s, bins[-1] + 2)
        self._memory = np.zeros((3, len(bins)), np.float32)

        window_s = max(window_s or WINDOW_FRAMES * stft.hop_s, update_s)
        self._powers = np.zeros(max(round(window_s / stft.hop_s), 1))  # a ring: each frame's
        capacity, directions = len(self._powers) * len(bins), len(self.ballot.directions)
        if capacity * (4 * directions + 16 * len(array)) > MAX_BYTES:
            raise InputError(f"a window of {window_s:g} s needs over 1 GB; give a shorter `window`")
        self.cells = Cells.empty(capacity, len(array))
        cast, ring = np.zeros((2, len(self.cells.weight), directions), np.uint8)
        band, lavish = np.zeros(len(cast), np.uint8), np.zeros(len(cast), np.float32)
        self.votes = Votes(cast, ring, band, lavish, np.zeros(directions, int))
        self._geometry, self._nearest = array.geometry, None
        self.reset()

    def reset(self) -> None:
        self.stft.reset()
        self.votes.histogram[:] = self._powers[:] = 0
        self.first = self.head = 0
        self.frames = 0  # since the reset

    def push(self, samples: Reals, idle: bool = False) -> int:
        """Slide on by these samples, and return how many frames they completed."""
        spectra = self.stft.push(samples)
        self.first, self.head = _slide(
            spectra,
            self.frames,
            idle,
            self._resolution,
            self._memory,
            self._mains,
            self.ballot,
            self.cells,
            self.votes,
            self._powers,
            self.first,
            self.head,
        )
        self.frames += len(spectra)
        return len(spectra)

    @property
    def power(self) -> float:
        """The mean square in the band, over the window and the elements."""
        return float(self._powers.sum()) / max(min(self.frames, len(self._powers)), 1)

    def by_bearing(self) -> tuple[Reals, Reals]:
        """For looking at: bearings, and on each the most votes, as a share of the peak."""
        geometry, directions = self._geometry, self.ballot.directions
        theta_deg = geometry.bearings_deg
        if self._nearest is None:
            elevations_deg = np.reshape(ELEVATIONS_DEG[geometry.dims], (-1, 1))
            cosines = geometry.place(theta_deg, np.inf, elevations_deg)[..., :-1]
            scores = 2 * cosines @ directions.T - np.sum(directions**2, axis=1)
            self._nearest = scores.argmax(axis=-1)
        heights = self.votes.histogram[self._nearest].max(axis=0)
        return theta_deg, heights / max(heights.max(), UNIT)


@kernel
def _slide(
    spectra: Complexes,
    frame: int,
    idle: bool,
    resolution: Reals,
    memory: Reals,
    mains: Mains,
    ballot: Ballot,
    cells: Cells,
    votes: Votes,
    powers: Reals,
    first: int,
    head: int,
) -> tuple[int, int]:
    mask = len(cells.weight) - 1
    work = np.empty((3, ballot.table.shape[3]), np.float32)
    for t in range(len(spectra)):
        while first < head and cells.frame[first & mask] <= frame + t - len(powers):
            tally(votes.histogram, votes.cast[first & mask], -cells.weight[first & mask])
            first += 1
        start = head
        head, powers[(frame + t) % len(powers)] = pick(
            spectra[t], frame + t, idle, ballot.first_bin, resolution, memory, mains, cells, head
        )
        for cell in range(start, head):
            slot = cell & mask
            offset = max(cells.position[slot] - ballot.first_bin, 0.0)
            row = min(int(offset * ballot.rows_per_bin + 0.5), len(ballot.table) - 1)
            votes.band[slot] = band = min(int(offset * ballot.bands_per_bin), BANDS - 1)
            floor = max(ballot.floors[band], TONE_FLOOR * cells.tonal[slot])
            _steer(cells.phasors[slot], ballot.voters, ballot.table[row], work)
            total = _cast(work, len(ballot.voters), floor, votes.cast[slot], votes.ring[slot])
            votes.lavish[slot] = total / FULL_VOTE / ballot.chance_total[band]
            tally(votes.histogram, votes.cast[slot], cells.weight[slot])
    return first, head


@kernel
def tally(histogram: Integers, cast: Integers, weight: float) -> None:
    """Add one cell's votes, or with a negative weight take them out again."""
    whole = np.int32(weight * FULL_WEIGHT)
    for g in range(len(histogram)):
        histogram[g] += whole * np.int32(cast[g])


@kernel
def _steer(phasors: Complexes, voters: Integers, table: Reals, work: Reals) -> None:
    """Put the real and imaginary parts of Σₘ xₘ exp(j k pathₘ), for every place, in `work`."""
    real, imag = work[0], work[1]
    for n in range(len(real)):
        real[n] = imag[n] = 0
    for v in range(0, len(voters), 2):  # two at a time halves the traffic to the sums
        w = min(v + 1, len(voters) - 1)
        x, y = phasors[voters[v]], phasors[voters[w]] if w > v else np.complex64(0)
        for n in range(len(real)):
            a, b, c, d = table[v, 0, n], table[v, 1, n], table[w, 0, n], table[w, 1, n]
            real[n] += x.real * a - x.imag * b + y.real * c - y.imag * d
            imag[n] += x.real * b + x.imag * a + y.real * d + y.imag * c


@kernel
def _cast(work: Reals, voters: int, floor: float, cast: Integers, ring: Integers) -> int:
    """With match = |steered sum|² / M² on the best ring, vote (match − floor) / (1 − floor).

    Returns the sum of the votes.
    """
    size, best = len(cast), work[2]
    for g in range(size):
        best[g], ring[g] = work[0, g] * work[0, g] + work[1, g] * work[1, g], 0
    for r in range(1, work.shape[1] // size):
        real, imag, index = work[0, r * size :], work[1, r * size :], np.uint8(r)
        for g in range(size):
            power, before = real[g] * real[g] + imag[g] * imag[g], best[g]
            ring[g] = max(ring[g], np.uint8(index * (power > before)))
            best[g] = power if power > before else before
    scale = np.float32(FULL_VOTE / (1 - floor) / voters**2)
    shift = np.float32(0.5 - FULL_VOTE * floor / (1 - floor))
    total = 0
    for g in range(size):
        cast[g] = min(max(np.int32(best[g] * scale + shift), _NO_VOTE), _FULL_VOTE)
        total += cast[g]
    return total
