"""When each wideband source reaches each channel, found without trusting the geometry.

An arrival is a set of delays τ and signs s that maximises the steered response power with the phase
transform (SRP-PHAT; DiBiase, 2000). With C the phase-only covariances, that is

    Σ_f Σ_{m≠n} s_m s_n C_mn(f) exp(2πj f (τ_m − τ_n)).
"""

from typing import NamedTuple

import numpy as np
from scipy import fft

from rtloc.diagnose.spectra import Cells, covariances
from rtloc.jit import Complexes, Integers, Reals

SEGMENT_FRAMES = 14  # short enough for one talker to stand out, and for a walker to stand still
MOST_SEGMENTS = 12
STARTS = 3
STEADY_WEIGHT = 4e-4  # of a cell whose power is not rising
REVERSAL_MARGIN = 1.15  # by how much a negative peak must beat the positive one
LEAST_STRENGTH = 0.2  # the strength from which an arrival in one segment is no accident


class Arrival(NamedTuple):
    """One source. `agreement` is the mean coherence of the aligned pairs, in each bin."""

    delay_s: Reals
    sign: Reals
    agreement: Reals

    @property
    def strength(self) -> float:
        """1 for a lone source with no echoes or noise."""
        return float(self.agreement.mean())


def find_arrivals(cells: Cells) -> list[Arrival]:
    """The clear arrivals of the loudest segments. One source may give many."""
    power = (np.abs(cells.values) ** 2).mean(axis=2) + 1e-30
    floor = 1e-3 * np.sqrt(power.mean(axis=1))[:, None, None]  # digital silence has no phase
    phases, weight = cells.values / (np.abs(cells.values) + floor), onsets(power) + STEADY_WEIGHT
    log_level = np.log(power).mean(axis=0)
    segments = [slice(t, t + SEGMENT_FRAMES) for t in range(0, len(log_level), SEGMENT_FRAMES)][:-1]
    segments.sort(key=lambda segment: -log_level[segment].mean())
    return [
        arrival
        for segment in segments[:MOST_SEGMENTS]
        for arrival in _strongest_two(cells, phases[:, segment], weight[:, segment])
    ]


def onsets(power: Reals) -> Reals:
    """How sharply each cell's power has just risen: direct sound comes before its echoes."""
    before = np.maximum(np.roll(power, 1, axis=1), np.roll(power, 2, axis=1))
    return np.maximum(1 - before / power, 0) ** 4


def _strongest_two(cells: Cells, phases: Complexes, weight: Reals) -> list[Arrival]:
    """Up to two clear arrivals, the second from the cells that the first left."""
    weight = weight / weight.mean(axis=1, keepdims=True)
    arrivals: list[Arrival] = []
    for _ in range(2):
        arrival = _Ascent(cells, phases, weight).best()
        if arrival.strength < LEAST_STRENGTH:
            break
        for _ in range(2):  # on its own cells, a neighbour no longer drags it aside
            own = weight * _match(cells, phases, arrival) ** 4
            arrival = arrival._replace(delay_s=_Ascent(cells, phases, own).refine(arrival))
        arrivals.append(arrival)
        weight = weight * np.clip((0.7 - _match(cells, phases, arrival)) / 0.4, 0, 1)
    return arrivals


def _match(cells: Cells, phases: Complexes, arrival: Arrival) -> Reals:
    """The squared cosine between each cell and the arrival, shape (bins, frames)."""
    undo = arrival.sign * np.exp(2j * np.pi * np.outer(cells.frequency_hz, arrival.delay_s))
    return np.abs(phases @ undo[..., None].astype(phases.dtype))[..., 0] ** 2 / undo.shape[1] ** 2


class _Ascent:
    """Coordinate ascent: each channel in turn moves to its peak of correlation with the rest."""

    def __init__(self, cells: Cells, phases: Complexes, weight: Reals) -> None:
        self.count = phases.shape[2]
        covariance = covariances(phases * np.sqrt(weight, dtype=np.float32)[..., None])
        covariance[:, range(self.count), range(self.count)] = 0
        self.rows = covariance.transpose(1, 0, 2).copy()
        self.omega = 2 * np.pi * cells.frequency_hz
        self.bins = np.rint(cells.frequency_hz / cells.bin_hz).astype(int)
        self.size = fft.next_fast_len(12 * int(self.bins.max()), real=True)
        self.step_s = 1 / (self.size * cells.bin_hz)

    def best(self) -> Arrival:
        """The best of several ascents, each of which adds the channels in another order."""
        rng = np.random.default_rng(0)
        ascents = (self._ascend(rng.permutation(self.count)) for _ in range(STARTS))
        return max(ascents, key=lambda arrival: arrival.strength)

    def refine(self, arrival: Arrival) -> Reals:
        delay_s = arrival.delay_s.copy()
        steering = (arrival.sign * np.exp(-1j * np.outer(self.omega, delay_s))).astype(np.complex64)
        for m, sign in enumerate(arrival.sign):
            delay_s[m] = self._peak_s(sign * self._correlation(m, steering))
            steering[:, m] = sign * np.exp(-1j * self.omega * delay_s[m])
        return delay_s

    def _ascend(self, order: Integers) -> Arrival:
        delay_s, sign = np.zeros(self.count), np.ones(self.count, np.float32)
        steering = np.zeros((len(self.omega), self.count), np.complex64)
        steering[:, order[0]] = 1
        for m in np.tile(order, 3)[1:]:
            correlation = self._correlation(m, steering)
            sign[m] = -1 if -correlation.min() > REVERSAL_MARGIN * correlation.max() else 1
            delay_s[m] = self._peak_s(sign[m] * correlation)
            steering[:, m] = sign[m] * np.exp(-1j * self.omega * delay_s[m])
        power = np.einsum("fm,mfn,fn->f", steering.conj(), self.rows, steering).real
        sign *= np.sign(sign.sum() + sign[0] / 2)  # most channels are the right way round
        return Arrival(delay_s - np.median(delay_s), sign, power / (self.count * (self.count - 1)))

    def _correlation(self, m: int, steering: Complexes) -> Reals:
        spectrum = np.zeros(self.size // 2 + 1, np.complex64)
        spectrum[self.bins] = np.einsum("fn,fn->f", self.rows[m], steering)
        return fft.irfft(spectrum, self.size)

    def _peak_s(self, correlation: Reals) -> float:
        at = int(correlation.argmax())
        left, top, right = correlation[[at - 1, at, (at + 1) % self.size]].tolist()
        between = (right - left) / (2 * (2 * top - left - right) + 1e-30)
        return ((at + between + self.size / 2) % self.size - self.size / 2) * self.step_s
