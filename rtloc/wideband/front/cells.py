"""Choosing the cells of the spectrogram that hold direct sound.

Most cells of speech hold one talker, and a cell whose power has just risen holds that talker's
direct wave, since the echoes are still on their way. Steady noise rises and falls at random, so it
qualifies often enough. A tone never rises, and is taken for being a steady peak instead. Nothing
here learns a noise floor, so no source fades for lasting long.
"""

from typing import NamedTuple

import numpy as np

from rtloc.jit import Complexes, Integers, Reals, kernel
from rtloc.wideband.front.mains import Mains, mask_hum

MARGIN = 4  # bins that are needed on each side of the band
RISE = 1.3  # a cell's power must exceed its bin's recent peak by this factor
DECAY = 0.6  # of that peak, each frame
FORGET = 1000.0  # no memory stays more than this far above the present, however loud it was
LEAST_WEIGHT = 0.1
IDLE_RISE = (
    0.3  # while nothing is heard, lesser rises are nearly all noise, and are not worth a vote
)
NEIGHBOURLY = 0.5  # how much the bins on each side help to denoise a cell

TONE_FRAMES = 7  # how long a tone must have held its power within a factor of 2
TONE_PROMINENCE = 8.0  # over the bins just outside its main lobe
TONE_WEIGHT = 4.0

# A bound on the Hann window's sidelobes: −22 dB two bins off, 4 dB less each bin, and −75 dB.
SKIRT, SKIRT_STEP, SKIRT_FLOOR = 0.04, 0.4, 3e-8

PEAK, MEAN, STEADY_FRAMES = range(3)  # the rows of a picker's memory


class Cells(NamedTuple):
    """A ring of C cells, C being a power of two: cell number n is in slot n & (C − 1)."""

    phasors: Complexes  # (C, M), of unit magnitude
    position: Reals  # (C,) the frequency, in bins
    weight: Reals  # (C,) how likely and how precise its direction is, 0 to 1 unless it is a tone
    power: Reals  # (C,) the mean over elements
    frame: Integers  # (C,)
    tonal: Integers  # (C,) 1 for a tone

    @classmethod
    def empty(cls, at_least: int, elements: int) -> "Cells":
        size = 1 << (at_least - 1).bit_length()
        position, weight, power = np.zeros((3, size), np.float32)
        phasors = np.zeros((size, elements), np.complex64)
        return cls(phasors, position, weight, power, np.zeros(size, int), np.zeros(size, np.uint8))


@kernel
def pick(
    spectrum: Complexes,
    frame: int,
    idle: bool,
    first_bin: int,
    resolution: Reals,
    memory: Reals,
    mains: Mains,
    cells: Cells,
    head: int,
) -> tuple[int, float]:
    """Append a frame's chosen cells at `head`. Returns the new head, and the power in the band.

    `spectrum` is (M, bins). The band starts at `first_bin`, and `resolution` gives each of its bins
    a weight. `memory` is (3, the band's bins), and is begun afresh by frame 0. A cell's weight is

        resolution × (1 − RISE × recent peak / power)
    """
    powers = _powers(spectrum, first_bin + len(resolution) + MARGIN)
    floors = _leakage(powers)
    mask_hum(mains, spectrum, powers, frame, floors)
    band = powers[first_bin:]
    rises = np.empty(len(resolution), np.float32)
    total = np.float32(0)
    for b in range(len(resolution)):
        power, ceiling = band[b], np.float32(FORGET) * band[b]
        peak = min(memory[PEAK, b], ceiling) if frame else power
        mean = min(memory[MEAN, b], ceiling) if frame else power
        run = memory[STEADY_FRAMES, b] if frame else np.float32(0)
        steady = (power < mean + mean) & (mean < power + power)
        run += np.float32(1) if steady else np.float32(-2)
        rises[b] = np.float32(1) - np.float32(RISE) * peak / power
        memory[PEAK, b] = max(np.float32(DECAY) * peak, power)
        memory[MEAN, b] = mean + np.float32(0.3) * (power - mean)
        memory[STEADY_FRAMES, b] = min(max(run, np.float32(0)), np.float32(1.5 * TONE_FRAMES))
        total += power

    least_rise = IDLE_RISE if idle else 0.0
    for b in range(len(resolution)):
        if not (rises[b] > least_rise or memory[STEADY_FRAMES, b] >= TONE_FRAMES):
            continue
        k, weight = first_bin + b, rises[b] * resolution[b] * (rises[b] > least_rise)
        tonal = memory[STEADY_FRAMES, b] >= TONE_FRAMES and _is_prominent(powers, k)
        if tonal:
            weight = TONE_WEIGHT * max(resolution[b], 0.6)
        if weight >= LEAST_WEIGHT and powers[k] > floors[k]:
            slot = head & (len(cells.weight) - 1)
            _denoise(spectrum, powers, k, cells.phasors[slot])
            cells.position[slot] = _centroid(powers, k, 1 + tonal)
            cells.weight[slot], cells.power[slot] = weight, powers[k]
            cells.frame[slot], cells.tonal[slot] = frame, tonal
            head += 1
    return head, float(total)


@kernel
def _powers(spectrum: Complexes, bins: int) -> Reals:
    powers = np.zeros(bins, np.float32)
    share = np.float32(1 / len(spectrum))
    for m in range(len(spectrum)):
        for k in range(bins):
            value = spectrum[m, k]
            powers[k] += share * (value.real * value.real + value.imag * value.imag)
    return powers


@kernel
def _leakage(powers: Reals) -> Reals:
    """The most that louder bins may have spilt into each. Such power has their phase, not its."""
    skirts = np.empty(len(powers), np.float32)
    step = np.float32(SKIRT_STEP)
    skirt = loudest = np.float32(0)
    for k in range(len(powers)):
        skirt, loudest = max(step * skirt, powers[k]), max(loudest, powers[k])
        skirts[k] = skirt
    skirt = np.float32(0)
    for k in range(len(powers) - 1, -1, -1):
        skirt = max(step * skirt, skirts[k])
        skirts[k] = max(np.float32(SKIRT) * skirt, np.float32(SKIRT_FLOOR) * loudest)
    return skirts


@kernel
def _is_prominent(powers: Reals, k: int) -> bool:
    below, above = min(powers[k - 3], powers[k - 4]), min(powers[k + 3], powers[k + 4])
    return powers[k] >= max(powers[k - 1], powers[k + 1], TONE_PROMINENCE * max(below, above))


@kernel
def _centroid(powers: Reals, k: int, reach: int) -> float:
    """The power-weighted mean of the bins within `reach`: over a whole main lobe, the frequency."""
    moment = total = 0.0
    for offset in range(-reach, reach + 1):
        moment += offset * powers[k + offset]
        total += powers[k + offset]
    return k + moment / total


@kernel
def _denoise(spectrum: Complexes, powers: Reals, k: int, phasors: Complexes) -> None:
    """The phases of x + Σⱼ xⱼ (xⱼᴴ x) / max(|xⱼ|², |x|²) × NEIGHBOURLY, over the adjacent bins j.

    That is a step towards the three bins' principal eigenvector.
    """
    below = above = np.complex64(0)
    for m in range(len(spectrum)):
        below += spectrum[m, k - 1].conjugate() * spectrum[m, k]
        above += spectrum[m, k + 1].conjugate() * spectrum[m, k]
    share = NEIGHBOURLY / len(spectrum)
    below *= np.float32(share / max(powers[k - 1], powers[k]))
    above *= np.float32(share / max(powers[k + 1], powers[k]))
    for m in range(len(spectrum)):
        value = spectrum[m, k] + below * spectrum[m, k - 1] + above * spectrum[m, k + 1]
        square = value.real * value.real + value.imag * value.imag
        scale = np.float32(1) / np.sqrt(square) if square > 0 else np.float32(0)
        phasors[m] = complex(value.real * scale, value.imag * scale)
