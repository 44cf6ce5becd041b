"""Onsets: the cells whose power has just risen above both their recent peak and the background.

Most cells of speech hold one talker, and a rising cell holds that talker's direct wave, since the
echoes are still on their way. That is the precedence effect.
"""

from typing import NamedTuple

import numpy as np

from rtloc.jit import Complexes, Held, Integers, Reals, kernel
from rtloc.wideband import tuning
from rtloc.wideband.appraisal import TRAITS, Appraiser, appraise, describe_wave
from rtloc.wideband.background import LAG, PERIOD, Background, accumulate, estimate
from rtloc.wideband.grid import Grid
from rtloc.wideband.stft import SHORT, leakage, mean_powers, reassigned
from rtloc.wideband.votes import (
    Cells,
    Whitener,
    cast,
    normalise,
    phase_transform,
    prepare,
    whitened_power,
)

# A bin's whitener costs as much as several cells. It serves until the background's power has
# doubled or halved, or for this long.
STALE_FRAMES = 512


class Front(NamedTuple):
    """The state that every frame passes through."""

    grid: Grid
    background: Background
    whitener: Whitener
    appraiser: Appraiser
    previous: Reals  # (K,) each bin's power in the last frame,
    recent_peak: Reals  # (K,) and that held and decaying
    before_jump: Reals  # (K,) that peak, or the background, ahead of the latest transient
    work: Reals  # (3, first bin + 2 K or fewer)
    voters: Complexes  # (V,) room for one cell's values,
    traits: np.ndarray  # (1,) its TRAITS,
    inputs: Reals  # (T,) and the same memory as numbers

    @classmethod
    def empty(cls, grid: Grid, frame_size: int, appraiser: Appraiser) -> "Front":
        bins = len(grid.resolution)
        work = np.zeros((3, min(grid.first_bin + 2 * bins, frame_size // 2 + 1)), np.float32)
        peaks, voters = np.zeros((3, bins), np.float32), np.zeros(len(grid.voters), np.complex64)
        background, whitener = Background.empty(grid), Whitener.empty(grid)
        traits = np.zeros(1, TRAITS)
        room = work, voters, traits, traits.view(np.float32)
        return cls(grid, background, whitener, appraiser, peaks[0], peaks[1], peaks[2], *room)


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
        powers = front.work[0]
        mean_powers(spectra[t], powers)
        if _rises(front, window, frame, frame > jumped + 2):
            jumped = frame
        _enter_rising(front, window, spectra[t], frame)
        for k, power in enumerate(powers[front.grid.first_bin :][: len(front.previous)]):
            front.previous[k] = power
            front.recent_peak[k] = max(tuning.DECAY * front.recent_peak[k], power)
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
        rises[k] = powers[k] / max(tuning.RISE * peak, tuning.GATE * background[k], leaked[k])
        jumps += powers[k] > max(tuning.JUMP * max(peak, background[k]), leaked[k])
        excess += powers[k] - background[k]
    window.excess[frame % len(window.excess)] = excess
    jumped = may_jump and jumps >= tuning.JUMPING_BINS
    for k in range(len(peaks) if jumped else 0):
        front.before_jump[k] = max(peaks[k], background[k])
    return jumped


@kernel
def _enter_rising(front: Front, window: Window, spectrum: Complexes, frame: int) -> None:
    """Make a cell of each bin that has risen, if the appraiser finds it worth its votes."""
    grid, background, cells, heads = front.grid, front.background, window.cells, window.heads
    powers, rises, head = front.work[0], front.work[2], heads[frame % len(heads)]
    bins, traits, before = (
        len(front.previous),
        front.traits[0],
        background.recent[(frame + LAG) % (LAG + 1)],
    )
    risen = 0
    for k in range(bins):
        risen += rises[k] > 1
    for k in range(bins):
        if not rises[k] > 1:
            continue
        column = grid.first_bin + k
        power = powers[column]
        traits.voters, traits.dims, traits.bin = len(grid.voters), grid.places.shape[1], column
        traits.radius = column * grid.rad_m_per_bin * grid.radius_m
        traits.background, traits.peak = power / background.power[k], power / front.recent_peak[k]
        traits.previous, traits.smoothed = power / front.previous[k], power / background.smoothed[k]
        traits.usual = traits.background / background.variability[k]
        traits.beside = power / max(powers[column - 1], powers[column + 1])
        traits.company = np.sqrt(rises[abs(k - 1)] * rises[k + 1 if k + 1 < bins else k - 1])
        traits.crowd = risen / bins
        traits.whitened = _whiten(front, spectrum, column, power, k, frame)
        describe_wave(traits, spectrum, grid.voters, column, before[:, :, k])
        weight, floor = appraise(front.appraiser, front.inputs)
        if weight > tuning.LEAST_WEIGHT:
            slot, head = head & (len(cells.about) - 1), head + 1
            about = cells.about[slot]
            about.frame, about.bin, about.weight, about.power = frame, k, weight, power
            about.wavenumber = grid.rad_m_per_bin * reassigned(powers, column)
            _enter(front, cells, slot, spectrum, column, np.float64(floor))
            for i, trait in enumerate(front.inputs):
                cells.traits[slot, i] = trait
    heads[(frame + 1) % len(heads)] = head


@kernel
def window_slots(window: Window, first: int, end: int) -> Integers:
    """The slots of the cells of the frames from `first` up to `end`, which the window holds."""
    start, mask = window.heads[first % len(window.heads)], len(window.cells.about) - 1
    slots = np.empty(window.heads[end % len(window.heads)] - start, np.int64)
    for n in range(len(slots)):
        slots[n] = (start + n) & mask
    return slots


@kernel
def look_back(state: Held[tuple[Front, Window]], first: int, end: int) -> tuple[Integers, float]:
    """Those slots, and the sum of those frames' `excess`."""
    window, excess = state.value[1], 0.0
    for frame in range(first, end):
        excess += window.excess[frame % len(window.excess)]
    return window_slots(window, first, end), excess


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
                about.frame, about.bin, about.power = t, k, power / SHORT
                about.weight = min(weight, 8.0)
                about.wavenumber = grid.rad_m_per_bin * SHORT * reassigned(powers, first + b)
                _whiten(front, spectra[t], first + b, power, k, frame)
                _enter(front, cells, count, spectra[t], first + b, grid.floor)
                count += 1
    return count


@kernel
def _whiten(
    front: Front, spectrum: Complexes, column: int, power: float, k: int, frame: int
) -> float:
    """Level one `column` of `spectrum` into `voters`. Returns its whitened power over the usual."""
    grid, background, whitener, x = front.grid, front.background, front.whitener, front.voters
    made, then, now = whitener.made[0, k], whitener.power[k], background.power[k]
    is_old = frame - made > min(made + PERIOD, STALE_FRAMES)  # a young background changes
    if is_old or now > 2 * then or then > 2 * now:
        prepare(whitener, grid, background.covariance, k)
        whitener.made[0, k], whitener.power[k] = frame, now
    scale = np.float32(1 / np.sqrt(power))
    for v, voter in enumerate(grid.voters):
        x[v] = spectrum[voter, column] * (scale * background.gains[v])
    usual = np.float64(whitener.expected[k]) * background.power[k] + 1e-300
    return power * whitened_power(whitener.inverse[k], x) / usual


@kernel
def _enter(
    front: Front, cells: Cells, slot: int, spectrum: Complexes, column: int, floor: float
) -> None:
    """Complete the cell in `slot`, which has just been whitened, and cast its votes."""
    about, whitener = cells.about[slot], front.whitener
    k = about.bin
    about.snr = np.log(min(about.power / front.background.power[k], 1e6))
    if whitener.made[1, k] != whitener.made[0, k]:
        normalise(whitener, front.grid, k)
        whitener.made[1, k] = whitener.made[0, k]
    phase_transform(spectrum[:, column], cells.phasors[slot])
    cast(cells, slot, front.voters, front.grid, whitener, floor)
