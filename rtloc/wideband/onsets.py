"""Onsets: the cells whose power has just risen above both their recent peak and the background.

Most cells of speech hold one talker, and a rising cell holds that talker's direct wave, since the
echoes are still on their way. That is the precedence effect.
"""

from typing import NamedTuple

import numpy as np

from rtloc.jit import Complexes, Held, Integers, Reals, kernel
from rtloc.wideband import tuning
from rtloc.wideband.background import PERIOD, Background, accumulate, estimate
from rtloc.wideband.grid import Grid
from rtloc.wideband.stft import SHORT, leakage, mean_powers, reassigned
from rtloc.wideband.votes import (
    Cells,
    Whitener,
    cast,
    normalise,
    phase_transform,
    prepare,
    tally,
    whitened_power,
)

STALE_FRAMES = 64  # a bin's whitener costs as much as several cells, so it serves for this long


class Front(NamedTuple):
    """The state that every frame passes through."""

    grid: Grid
    background: Background
    whitener: Whitener
    recent_peak: Reals  # (K,) each bin's power, held and decaying
    before_jump: Reals  # (K,) that peak, or the background, ahead of the latest transient
    work: Reals  # (3, first bin + 2 K or fewer)
    voters: Complexes  # (V,) room for one cell's values

    @classmethod
    def empty(cls, grid: Grid, frame_size: int) -> "Front":
        bins = len(grid.resolution)
        work = np.zeros((3, min(grid.first_bin + 2 * bins, frame_size // 2 + 1)), np.float32)
        peaks, voters = np.zeros((2, bins), np.float32), np.zeros(len(grid.voters), np.complex64)
        background, whitener = Background.empty(grid), Whitener.empty(grid)
        return cls(grid, background, whitener, peaks[0], peaks[1], work, voters)


class Window(NamedTuple):
    """The onsets of the last W frames."""

    cells: Cells
    heads: Integers  # (W + 1,) a ring: the number of the first cell of each frame
    excess: Reals  # (W,) a ring: each frame's power in the band, less the background's


@kernel
def take_frames(
    state: Held[tuple[Front, Window]], spectra: Complexes, frame: int, jumped: int
) -> tuple[int, int]:
    """Slide the window on by `spectra` (n, M, bins), the first of which is number `frame`.

    `jumped` is the frame of the latest transient. This stops before the frame that follows one,
    unless that is the first. Returns the number of the next frame, and `jumped`.
    """
    front, window = state.value
    for t in range(len(spectra)):
        if t and frame == jumped + 1:
            break
        expire(window, frame, len(window.heads) - 2)
        powers = front.work[0]
        mean_powers(spectra[t], powers)
        if _rises(front, window, frame, frame > jumped + 2):
            jumped = frame
        _enter_rising(front, window, spectra[t], frame)
        accumulate(front.background, front.grid, spectra[t], powers[front.grid.first_bin :], frame)
        frame += 1
        if frame % PERIOD == tuning.BLOCK_FRAMES:
            estimate(front.background)
    return frame, jumped


@kernel
def _rises(front: Front, window: Window, frame: int, may_jump: bool) -> bool:
    """From the powers in `work[0]`, each bin's rise in `work[2]`. Returns whether they jumped."""
    first, peaks, background = front.grid.first_bin, front.recent_peak, front.background.power
    leakage(front.work[0], front.work[1])
    powers, leaked, rises = front.work[0, first:], front.work[1, first:], front.work[2]
    jumps, excess = 0, np.float32(0)
    for k in range(len(peaks)):
        # However loud a burst was, it must not outlast itself.
        peaks[k] = peak = min(peaks[k], np.float32(1000) * powers[k]) if frame else powers[k]
        hurdle = max(tuning.RISE * (peak - background[k]) + background[k], leaked[k])
        rises[k] = powers[k] / max(hurdle, tuning.RISE * background[k])
        jumps += powers[k] > max(tuning.JUMP * max(peak, background[k]), leaked[k])
        excess += powers[k] - background[k]
    window.excess[frame % len(window.excess)] = excess
    jumped = may_jump and jumps >= tuning.JUMPING_BINS
    for k in range(len(peaks) if jumped else 0):
        front.before_jump[k] = max(peaks[k], background[k])
    for k in range(len(peaks)):
        peaks[k] = max(tuning.DECAY * peaks[k], powers[k])
    return jumped


@kernel
def _enter_rising(front: Front, window: Window, spectrum: Complexes, frame: int) -> None:
    """Make a cell of each bin that has risen, and that still stands out when it is whitened."""
    grid, cells, heads = front.grid, window.cells, window.heads
    powers, rises, head = front.work[0], front.work[2], heads[frame % len(heads)]
    for k, resolution in enumerate(grid.resolution):
        if resolution * (1 - 1 / rises[k]) > tuning.LEAST_WEIGHT:
            column = grid.first_bin + k
            above = _whiten(front, spectrum, column, powers[column], k, frame) / tuning.GATE
            weight = resolution * (1 - 1 / min(rises[k], above))
            if weight > tuning.LEAST_WEIGHT:
                slot, head = head & (len(cells.about) - 1), head + 1
                about = cells.about[slot]
                about.frame, about.bin, about.weight, about.power = frame, k, weight, powers[column]
                about.wavenumber = grid.rad_m_per_bin * reassigned(powers, column)
                _enter(front, cells, slot, spectrum, column)
    heads[(frame + 1) % len(heads)] = head


@kernel
def expire(window: Window, frames: int, kept: int) -> None:
    """Withdraw the votes of all but the last `kept` of so many `frames`."""
    cells, heads = window.cells, window.heads
    mask, cut = len(cells.about) - 1, heads[(frames - kept) % len(heads)]
    for cell in range(heads[(frames + 1) % len(heads)], cut):
        tally(cells.histogram, cells.votes[cell & mask], -cells.about[cell & mask].weight)
    for older in range(kept + 1, len(heads)):
        heads[(frames - older) % len(heads)] = cut


def window_slots(window: Window, frames: int) -> Integers:
    """The slots of the window's cells after so many `frames`, oldest first."""
    heads = window.heads
    cells = np.arange(heads[(frames + 1) % len(heads)], heads[frames % len(heads)])
    return cells & (len(window.cells.about) - 1)


@kernel
def take_transient(front: Front, cells: Cells, spectra: Complexes, frame: int) -> int:
    """Fill `cells` with the onsets of short `spectra` (frames, M, bins); return their number.

    These frames are over before the first echoes are in. A cell's weight is the squared logarithm
    of its excess over twice its bin's peak so far, which favours the very first sound.
    """
    grid, count = front.grid, 0
    first = -(-grid.first_bin // SHORT)
    bins = (grid.first_bin + len(grid.resolution) - 1) // SHORT + 1 - first
    size = min(front.work.shape[1], spectra.shape[2])
    powers, leaked, peaks = front.work[0, :size], front.work[1, :size], front.work[2]
    for b in range(bins):
        peaks[b] = 0
    for k, before in enumerate(front.before_jump):
        peaks[min(max((grid.first_bin + k + SHORT // 2) // SHORT - first, 0), bins - 1)] += before
    for p in range(len(cells.histogram)):
        cells.histogram[p] = 0
    for t in range(len(spectra)):
        mean_powers(spectra[t], powers)
        leakage(powers, leaked)
        for b in range(bins):
            power, k = powers[first + b], SHORT * (first + b) - grid.first_bin
            hurdle = max(2 * peaks[b], leaked[first + b])
            peaks[b] = max(peaks[b], power)
            weight = grid.resolution[k] * np.log(power / hurdle) ** 2 / 4 if power > hurdle else 0.0
            if weight > tuning.LEAST_WEIGHT and count < len(cells.about):
                about = cells.about[count]
                about.frame, about.bin, about.weight = t, k, min(weight, 8.0)
                about.power = power / SHORT
                about.wavenumber = grid.rad_m_per_bin * SHORT * reassigned(powers, first + b)
                _whiten(front, spectra[t], first + b, power, k, frame)
                _enter(front, cells, count, spectra[t], first + b)
                count += 1
    return count


@kernel
def _whiten(
    front: Front, spectrum: Complexes, column: int, power: float, k: int, frame: int
) -> float:
    """Level one `column` of `spectrum` into `voters`. Returns its whitened power over the usual."""
    grid, background, whitener, x = front.grid, front.background, front.whitener, front.voters
    if frame >= whitener.made[0, k] + STALE_FRAMES:
        prepare(whitener, grid, background.covariance, k)
        whitener.made[0, k] = frame
    scale = np.float32(1 / np.sqrt(power))
    for v, voter in enumerate(grid.voters):
        x[v] = spectrum[voter, column] * (scale * background.gains[v])
    usual = np.float64(whitener.expected[k]) * background.power[k] + 1e-300
    return power * whitened_power(whitener.inverse[k], x) / usual


@kernel
def _enter(front: Front, cells: Cells, slot: int, spectrum: Complexes, column: int) -> None:
    """Complete the cell in `slot`, which has just been whitened, and cast its votes."""
    about, whitener = cells.about[slot], front.whitener
    about.snr = np.log(min(about.power / front.background.power[about.bin], 1e6))
    if whitener.made[1, about.bin] != whitener.made[0, about.bin]:
        normalise(whitener, front.grid, about.bin)
        whitener.made[1, about.bin] = whitener.made[0, about.bin]
    phase_transform(spectrum[:, column], cells.phasors[slot])
    cast(cells, slot, front.voters, front.grid, whitener)
