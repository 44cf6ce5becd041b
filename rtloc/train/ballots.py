"""Windows of a soundscape's cells, with their matches to the true places and to tempting ones."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rtloc.errors import InputError
from rtloc.jit import Integers, Reals
from rtloc.train.examples import LINGER_S, how_far_off
from rtloc.train.sounds import RATE_HZ
from rtloc.train.soundscapes import Soundscape
from rtloc.wideband.appraisal import TRAIT_COUNT, TRAITS, Appraiser
from rtloc.wideband.detectors import Detectors
from rtloc.wideband.grid import Grid
from rtloc.wideband.onsets import window_slots
from rtloc.wideband.refine import method_for
from rtloc.wideband.tuning import GLANCE_FRAMES
from rtloc.wideband.votes import FULL_VOTE, Cells

WINDOWS = 5  # from each soundscape
NEAR, TEMPTING, RANDOM = 4, 12, 16  # how many places of each sort
LEAST_S = 0.1  # a lasting sound must have begun this long before a window ends
ABSORBED_S = 1.0  # by then a steady sound that stands still is part of the background


class Ballot(NamedTuple):
    """N cells, and their sources in order of strength.

    The places are NEAR for each source, then wrong ones, of which the last RANDOM show chance.
    """

    traits: Reals  # (N, T) their logarithms
    matches: Integers  # (N, places) from 0 to FULL_VOTE
    sources: int


def ballots(scape: Soundscape, rng: np.random.Generator) -> Iterator[Ballot]:
    longest = 1 if any(sound.turn_rad_s for sound in scape.sounds) else 2.5  # window, in glances
    length_s = len(scape.samples) / RATE_HZ
    try:
        detectors = Detectors(scape.array, RATE_HZ, None, length_s, length_s, take_all())
    except InputError:  # the array is too wide
        return
    detectors.push(scape.samples, method_for("search", None))
    cells, frames = detectors.window.cells, detectors.frames
    slots = window_slots(detectors.window, max(frames - len(detectors.window.excess), 0), frames)
    times_s = cells.about["frame"][slots] * detectors.hop_s
    # Half of the windows end just after a sound has begun, since it should be found at once.
    starts_s = [sound.start_s for sound in scape.sounds if sound.start_s > 0]
    prompt_s = rng.permutation(starts_s)[: WINDOWS // 2] + rng.uniform(0.15, 0.4)
    for end_s in [*prompt_s, *rng.uniform(0.3, length_s, WINDOWS - len(prompt_s))]:
        start_s = end_s - GLANCE_FRAMES * detectors.hop_s * rng.uniform(1, longest)
        own = slots[(start_s <= times_s) & (times_s < end_s)]
        wanted, allowed = _true_places(scape, start_s, end_s)
        if len(own) and (ballot := _ballot(detectors.grid, cells, own, wanted, allowed, rng)):
            yield ballot


def take_all() -> Appraiser:
    """It keeps every cell. With a floor of 0, a cell's votes are its matches."""
    limits = np.tile(np.array([[1e-4], [1e6]], np.float32), TRAIT_COUNT)
    output = np.array([[0, 0], [0, -20]], np.float32)
    return Appraiser(limits, np.zeros((TRAIT_COUNT + 1, 1), np.float32), output)


def _true_places(scape: Soundscape, start_s: float, end_s: float) -> tuple[Reals, Reals]:
    """The cosines of the sources that a window should show, and of the others that it may."""
    wanted, allowed, geometry = dict[float, Reals](), dict[float, Reals](), scape.array.geometry
    for sound in scape.sounds:
        if sound.start_s < end_s and start_s < sound.end_s + LINGER_S:
            shared_s = min(sound.end_s, end_s) - max(sound.start_s, start_s)
            is_new = sound.turn_rad_s or max(end_s - ABSORBED_S, 0) < sound.start_s
            is_background = sound.kind == "steady" and not is_new
            is_due = shared_s > LEAST_S * (sound.kind != "impulse") and not is_background
            point_m = sound.point_at_m((start_s + end_s) / 2)
            cosines = geometry.axes[: geometry.dims] @ point_m / np.linalg.norm(point_m)
            (wanted if is_due else allowed)[sound.point_m[0]] = cosines
    others = [cosines for key, cosines in allowed.items() if key not in wanted]
    return np.array([*wanted.values()]), np.array(others)


def _ballot(
    grid: Grid,
    cells: Cells,
    slots: Integers,
    wanted: Reals,
    allowed: Reals,
    rng: np.random.Generator,
) -> Ballot | None:
    """A plain rule for the votes finds which wrong places are tempting, source by source."""
    cosines, matches, traits = grid.places[:, :-1], cells.votes[slots], cells.traits[slots]
    off = np.full((len(wanted) + len(allowed) + 1, len(cosines)), np.inf)
    for row, truth in zip(off, [*wanted, *allowed], strict=False):
        row[:] = how_far_off(cosines, truth + 0 * cosines)
    wrong = np.flatnonzero(off.min(axis=0) > 1.25)
    near = [np.flatnonzero(row <= max(0.75, row.min())) for row in off[: len(wanted)]]
    votes = np.maximum(matches - np.float32(FULL_VOTE * grid.floor), 0)
    rises = traits.view(TRAITS)["white_peak"][:, 0]
    weights = np.minimum(rises, 2) ** 2 * grid.resolution[cells.about["bin"][slots]]
    order, columns, tempting = list[int](), [], []
    while len(wrong):
        heights = weights @ votes
        highest = wrong[np.argsort(-heights[wrong])[: 8 * TEMPTING]]
        tempting += [*highest[: TEMPTING // 2], *rng.choice(highest, TEMPTING // 2)]
        if not (left := [s for s in range(len(near)) if s not in order]):
            columns += [*np.unique(tempting), *rng.choice(len(cosines), RANDOM)]
            return Ballot(traits, matches[:, columns], len(order))
        order.append(max(left, key=lambda s: heights[near[s]].max()))
        best = near[order[-1]][np.argsort(-heights[near[order[-1]]])]
        columns += [*np.resize(best, NEAR)]
        weights = weights * (votes[:, best[0]] == 0)
    return None
