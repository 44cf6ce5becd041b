"""Onsets: the cells whose power has just risen above both their recent peak and the background.

Most cells of speech hold one talker, and a rising cell holds that talker's direct wave, since the
echoes are still on their way. That is the precedence effect.
"""

from typing import NamedTuple

import numpy as np

from rtloc.jit import Complexes, Integers, Reals, kernel
from rtloc.wideband.background import Background, accumulate, estimate
from rtloc.wideband.grid import Grid
from rtloc.wideband.stft import SHORT, leakage, mean_powers, reassigned
from rtloc.wideband.tuning import Tuning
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

STALE_BLOCKS = 4  # a bin's whitener costs as much as several cells, so it serves for this long


class Front(NamedTuple):
    """The state that every frame passes through."""

    grid: Grid
    tuning: Tuning
    background: Background
    whitener: Whitener
    recent_peak: Reals  # (K,) each bin's power, held and decaying
    before_jump: Reals  # (K,) that peak, or the background, ahead of the latest transient


class Window(NamedTuple):
    """The onsets of the last W frames."""

    cells: Cells
    heads: Integers  # (W + 1,) a ring: the number of the first cell of each frame
    excess: Reals  # (W,) a ring: each frame's power in the band, less the background's


@kernel
def take_frame(front: Front, window: Window, spectrum: Complexes, frame: int) -> int:
    """Slide the window on by one `spectrum` (M, bins). Returns how many bins jumped."""
    grid, tuning, background, _, recent_peak, before_jump = front
    cells, heads, bins = window.cells, window.heads, len(recent_peak)
    mask, head = len(cells.about) - 1, heads[frame % len(heads)]
    expire(window, frame, len(heads) - 2)

    spanned = np.empty(min(grid.first_bin + 2 * bins, spectrum.shape[1]), np.float32)
    mean_powers(spectrum, spanned)
    powers, leaked = spanned[grid.first_bin :][:bins], leakage(spanned)[grid.first_bin :]
    rises, jumps, excess = np.empty(bins, np.float32), 0, np.float32(0)
    rise, gate, jump = (
        np.float32(tuning.rise),
        np.float32(tuning.plain_gate),
        np.float32(tuning.jump),
    )
    for k in range(bins):
        # However loud a burst was, it must not outlast itself.
        peak = min(recent_peak[k], np.float32(1000) * powers[k]) if frame else powers[k]
        rises[k] = powers[k] / max(rise * peak, gate * background.power[k], leaked[k])
        recent_peak[k] = peak
        jumps += powers[k] > max(jump * peak, jump * background.power[k], leaked[k])
        excess += powers[k] - background.power[k]
    for k in range(bins if jumps >= tuning.jumping_bins else 0):
        before_jump[k] = max(recent_peak[k], background.power[k])
    for k in range(bins):
        recent_peak[k] = max(np.float32(tuning.decay) * recent_peak[k], powers[k])

    work, x = np.empty((2, len(grid.places)), np.float32), np.empty(len(grid.voters), np.complex64)
    values = np.empty(len(spectrum), np.complex64)
    for k in range(bins):
        if grid.resolution[k] * (1 - 1 / rises[k]) > tuning.least_weight:
            for m in range(len(values)):
                values[m] = spectrum[m, grid.first_bin + k]
            above = _whiten(front, values, powers[k], k, frame, x) / tuning.gate
            weight = grid.resolution[k] * (1 - 1 / min(rises[k], above))
            if weight > tuning.least_weight:
                about = cells.about[head & mask]
                about.frame, about.bin, about.weight, about.power = frame, k, weight, powers[k]
                about.wavenumber = grid.rad_m_per_bin * reassigned(spanned, grid.first_bin + k)
                _enter(front, cells, head & mask, values, x, work)
                head += 1
    heads[(frame + 1) % len(heads)], window.excess[frame % len(window.excess)] = head, excess

    accumulate(background, grid, tuning, spectrum, powers, frame)
    if (frame + 1) % tuning.block_frames == 0:
        estimate(background, frame // tuning.block_frames % tuning.background_blocks)
    return jumps


@kernel
def expire(window: Window, frames: int, kept: int) -> None:
    """Withdraw the votes of all but the last `kept` of so many `frames`."""
    cells, heads = window.cells, window.heads
    mask, cut = len(cells.about) - 1, heads[(frames - kept) % len(heads)]
    for cell in range(heads[(frames + 1) % len(heads)], cut):
        tally(cells.histogram, cells.votes[cell & mask], -cells.about[cell & mask].weight)
    for older in range(kept + 1, len(heads)):
        heads[(frames - older) % len(heads)] = cut


@kernel
def window_slots(window: Window, frames: int) -> tuple[Integers, float]:
    """The window's slots after so many `frames`, and the mean square that a unit of their power
    stands for: all the power above the background is shared out among them."""
    about, heads = window.cells.about, window.heads
    first = heads[(frames + 1) % len(heads)]
    slots, chosen, excess = np.empty(heads[frames % len(heads)] - first, np.int64), 1e-300, 0.0
    for n in range(len(slots)):
        slots[n] = (first + n) & (len(about) - 1)
        chosen += about[slots[n]].power
    for power in window.excess:
        excess += power
    return slots, max(excess / chosen, 1.0) / min(frames, len(window.excess))


@kernel
def take_transient(front: Front, cells: Cells, spectra: Complexes, frame: int) -> int:
    """Fill `cells` with the onsets of short `spectra` (frames, M, bins); return their number.

    These frames are over before the first echoes are in. A cell's weight is the squared logarithm
    of its excess over twice its bin's peak so far, which favours the very first sound.
    """
    grid, tuning = front.grid, front.tuning
    first = -(-grid.first_bin // SHORT)
    bins = (grid.first_bin + len(grid.resolution) - 1) // SHORT + 1 - first
    peaks, powers = np.zeros(bins, np.float32), np.empty(spectra.shape[2], np.float32)
    for k, before in enumerate(front.before_jump):
        peaks[min(max((grid.first_bin + k + SHORT // 2) // SHORT - first, 0), bins - 1)] += before
    for p in range(len(cells.histogram)):
        cells.histogram[p] = 0
    work, count = np.empty((2, len(grid.places)), np.float32), 0
    x, values = np.empty(len(grid.voters), np.complex64), np.empty(spectra.shape[1], np.complex64)
    for t in range(len(spectra)):
        mean_powers(spectra[t], powers)
        leaked = leakage(powers)
        for b in range(bins):
            power, k = powers[first + b], SHORT * (first + b) - grid.first_bin
            hurdle = max(2 * peaks[b], leaked[first + b])
            peaks[b] = max(peaks[b], power)
            weight = grid.resolution[k] * np.log(power / hurdle) ** 2 / 4 if power > hurdle else 0.0
            if weight > tuning.least_weight and count < len(cells.about):
                about = cells.about[count]
                about.frame, about.bin, about.weight = t, k, min(weight, 8.0)
                about.power = power / SHORT
                about.wavenumber = grid.rad_m_per_bin * SHORT * reassigned(powers, first + b)
                for m in range(len(values)):
                    values[m] = spectra[t, m, first + b]
                _whiten(front, values, power, k, frame, x)
                _enter(front, cells, count, values, x, work)
                count += 1
    return count


@kernel
def _whiten(
    front: Front, values: Complexes, power: float, k: int, frame: int, x: Complexes
) -> float:
    """Fill `x` with the voters' `values`, levelled. Returns its whitened power over the usual."""
    grid, tuning, background, whitener, _, _ = front
    if frame >= whitener.made[0, k] + STALE_BLOCKS * tuning.block_frames:
        prepare(whitener, grid, tuning, background.covariance, k)
        whitener.made[0, k] = frame
    scale = np.float32(1 / np.sqrt(power))
    for v, voter in enumerate(grid.voters):
        x[v] = values[voter] * (scale * background.gains[v])
    usual = np.float64(whitener.expected[k]) * background.power[k] + 1e-300
    return power * whitened_power(whitener.inverse[k], x) / usual


@kernel
def _enter(
    front: Front, cells: Cells, slot: int, values: Complexes, x: Complexes, work: Reals
) -> None:
    """Complete the cell in `slot` from its `values` (M,), and cast its votes."""
    about, whitener = cells.about[slot], front.whitener
    about.snr = np.log(min(about.power / front.background.power[about.bin], 1e6))
    if whitener.made[1, about.bin] != whitener.made[0, about.bin]:
        normalise(whitener, front.grid, about.bin)
        whitener.made[1, about.bin] = whitener.made[0, about.bin]
    phase_transform(values, cells.phasors[slot])
    cast(cells, slot, x, front.grid, whitener, work)
