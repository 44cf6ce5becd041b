"""Onsets: cells whose whitened power has just risen above their recent peak and the background.

Most cells of speech hold one talker, and a rising cell holds that talker's direct wave, since the
echoes are still on their way. That is the precedence effect.
"""

from typing import NamedTuple

import numpy as np

from rtloc.jit import Complexes, Held, Integers, Reals, kernel
from rtloc.wideband.appraisal import TRAITS, Appraiser, appraise, describe_wave
from rtloc.wideband.background import LAG, PERIOD, Background, accumulate, estimate
from rtloc.wideband.grid import Grid
from rtloc.wideband.stft import leakage, mean_powers, reassigned
from rtloc.wideband.tuning import (
    BLOCK_FRAMES,
    DECAY,
    GATE,
    JUMP,
    JUMPING_BINS,
    LEAST_WEIGHT,
    MEMORY_FRAMES,
    RISE,
)
from rtloc.wideband.votes import Cells, Whitener, cast, phase_transform, prepare
from rtloc.wideband.whitening import Factor, factorise, whitened_powers

RAW, WHITE = range(2)  # a bin's two powers


class Front(NamedTuple):
    """The state that every frame passes through."""

    grid: Grid
    background: Background
    factor: Factor
    whitener: Whitener
    appraiser: Appraiser
    powers: Reals  # (2, K) each bin's, RAW and WHITE: in this frame,
    previous: Reals  # (2, K) in the last,
    recent_peak: Reals  # (2, K) and held and decaying
    before_jump: Reals  # (K,) the raw peak, or the background, ahead of the latest transient
    work: Reals  # (3, first bin + 2 K or fewer)
    traits: np.ndarray  # (1,) room for one cell's TRAITS,
    inputs: Reals  # (T,) and the same memory as numbers

    @classmethod
    def empty(cls, grid: Grid, frame_size: int, appraiser: Appraiser) -> "Front":
        bins, size = len(grid.resolution), len(grid.voters)
        work = np.zeros((3, min(grid.first_bin + 2 * bins, frame_size // 2 + 1)), np.float32)
        parts = Background.empty(grid), Factor.identity(size, bins), Whitener.empty(grid), appraiser
        now, previous, peak, before_jump = np.zeros((4, 2, bins), np.float32)
        traits = np.zeros(1, TRAITS)
        room = work, traits, traits.view(np.float32)
        return cls(grid, *parts, now, previous, peak, before_jump[RAW], *room)


class Window(NamedTuple):
    """The onsets of the last W frames."""

    cells: Cells
    heads: Integers  # (W + 1,) a ring: the number of the first cell of each frame
    excess: Reals  # (W,) a ring: each frame's power in the band, less the background's

    @classmethod
    def empty(cls, frames: int, elements: int, grid: Grid) -> "Window":
        """Few cells are kept, so the ring starts small. That keeps it in the processor's cache."""
        cells = Cells.empty(BLOCK_FRAMES * len(grid.resolution), elements, grid)
        return cls(cells, np.zeros(frames + 1, np.int64), np.zeros(frames))

    def with_room(self, first: int, end: int, grid: Grid) -> "Window":
        """This, or a larger copy, in which every bin of the frames `first` to `end` has a slot."""
        heads, bins = self.heads, len(grid.resolution)
        held = heads.item(first % len(heads)) - heads.item((first + 1) % len(heads))
        if len(self.cells.about) >= min(held + (end - first) * bins, len(self.excess) * bins):
            return self
        doubled = Cells._make(np.concatenate([part, part], dtype=part.dtype) for part in self.cells)
        return self._replace(cells=doubled).with_room(first, end, grid)


@kernel
def take_frames(
    state: Held[tuple[Front, Window]], spectra: Complexes, frame: int, jumped: int
) -> tuple[int, int, int]:
    """Slide the window on by `spectra` (n, M, bins), the first of which is number `frame`.

    `jumped` is the frame of the latest transient. This stops before the frame that follows one,
    unless that is the first. Returns the number of the next frame, `jumped`, and the next cell's.
    """
    front, window = state.value
    grid, background, powers = front.grid, front.background, front.powers
    for t in range(len(spectra)):
        if t and frame == jumped + 1:
            break
        mean_powers(spectra[t], front.work[0])
        whitened_powers(
            front.factor, spectra[t], grid.voters, grid.first_bin, background.gains, powers[WHITE]
        )
        if _rises(front, window, frame, frame > jumped + 2):
            jumped = frame
        _enter_rising(front, window, spectra[t], frame)
        for kind in (RAW, WHITE):
            for k, power in enumerate(powers[kind]):
                front.previous[kind, k] = power
                front.recent_peak[kind, k] = max(DECAY * front.recent_peak[kind, k], power)
        accumulate(background, grid, spectra[t], powers[RAW], frame)
        frame += 1
        if frame % PERIOD == BLOCK_FRAMES:
            estimate(background)
            factorise(front.factor, background.covariance, min(frame, MEMORY_FRAMES))
    return frame, jumped, window.heads[frame % len(window.heads)]


@kernel
def _rises(front: Front, window: Window, frame: int, may_jump: bool) -> bool:
    """From the powers in `work[0]`, each bin's rise in `work[2]`. Returns whether they jumped."""
    first, peaks, background = front.grid.first_bin, front.recent_peak, front.background.power
    leakage(front.work[0], front.work[1])
    raw, white, leaked = front.powers[RAW], front.powers[WHITE], front.work[1, first:]
    for k, power in enumerate(front.work[0, first:][: len(raw)]):
        raw[k] = power
    for kind in (RAW, WHITE):  # however loud a burst was, it must not outlast itself
        for k, power in enumerate(front.powers[kind]):
            peaks[kind, k] = min(peaks[kind, k], np.float32(1000) * power) if frame else power
    jumps, excess = 0, np.float32(0)
    for k in range(len(raw)):
        hurdle = max(RISE * peaks[WHITE, k], GATE * background[k])
        front.work[2, k] = min(white[k] / hurdle, raw[k] / leaked[k])
        jumps += raw[k] > max(JUMP * max(peaks[RAW, k], background[k]), leaked[k])
        excess += raw[k] - background[k]
    window.excess[frame % len(window.excess)] = excess
    jumped = may_jump and jumps >= JUMPING_BINS
    for k in range(len(raw) if jumped else 0):
        front.before_jump[k] = max(peaks[RAW, k], background[k])
    return jumped


@kernel
def _enter_rising(front: Front, window: Window, spectrum: Complexes, frame: int) -> None:
    """Make a cell of each bin that has risen, if the appraiser finds it worth its votes."""
    grid, background, cells, heads = front.grid, front.background, window.cells, window.heads
    powers, rises, head = front.work[0], front.work[2], heads[frame % len(heads)]
    before, traits = background.recent[(frame + LAG) % (LAG + 1)], front.traits[0]
    bins, risen = len(background.power), 0
    for k in range(bins):
        risen += rises[k] > 1
    for k in range(bins):
        if not rises[k] > 1:
            continue
        column = grid.first_bin + k
        power, white = powers[column], front.powers[WHITE, k]
        traits.voters, traits.dims, traits.bin = len(grid.voters), grid.places.shape[1], column
        traits.radius = column * grid.rad_m_per_bin * grid.radius_m
        traits.background = power / background.power[k]
        traits.peak = power / front.recent_peak[RAW, k]
        traits.previous = power / front.previous[RAW, k]
        traits.smoothed = power / background.smoothed[k]
        traits.usual = traits.background / background.variability[k]
        traits.beside = power / max(powers[column - 1], powers[column + 1])
        traits.company = np.sqrt(rises[abs(k - 1)] * rises[k + 1 if k + 1 < bins else k - 1])
        traits.crowd = risen / bins
        traits.white_background = white / background.power[k]
        traits.white_peak = white / front.recent_peak[WHITE, k]
        traits.white_previous = white / front.previous[WHITE, k]
        traits.freedom = front.factor.freedom[k]
        describe_wave(traits, spectrum, grid.voters, column, before[:, :, k])
        weight, floor = appraise(front.appraiser, front.inputs)
        if weight > LEAST_WEIGHT:
            slot, head = head & (len(cells.about) - 1), head + 1
            about = cells.about[slot]
            about.frame, about.bin, about.weight, about.power = frame, k, weight, power
            about.wavenumber = grid.rad_m_per_bin * reassigned(powers, column)
            enter(front, cells, slot, spectrum, column, np.float64(floor), frame)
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
def enter(
    front: Front,
    cells: Cells,
    slot: int,
    spectrum: Complexes,
    column: int,
    floor: float,
    frame: int,
) -> None:
    """Complete the cell in `slot` from one `column` of `spectrum`, and cast its votes."""
    grid, background, whitener = front.grid, front.background, front.whitener
    about = cells.about[slot]
    k = about.bin
    made, then, now = whitener.made[k], whitener.power[k], background.power[k]
    # A bin's whitener costs as much as several cells, so it lasts as long as the background.
    if frame - made > min(made + PERIOD, MEMORY_FRAMES) or now > 2 * then or then > 2 * now:
        prepare(whitener, grid, background.covariance, k)
        whitener.made[k], whitener.power[k] = frame, now
    about.snr, scale = np.log(min(about.power / now, 1e6)), np.float32(1 / np.sqrt(about.power))
    for v, voter in enumerate(grid.voters):
        cells.values[slot, v] = spectrum[voter, column] * (scale * background.gains[v])
    phase_transform(spectrum[:, column], cells.phasors[slot])
    cast(cells, slot, grid, whitener, floor)
