"""Each source's response: the wave, echoes and all, in which it reaches the array in every bin.

That is its relative transfer function. A window fills too few bins to show its echoes, so it is
learnt over some seconds, as the principal eigenvector of each bin's cells, by Oja's rule. `direct`
then says how far the echoes have moved the source's fits.
"""

from typing import Any, NamedTuple

import numpy as np

from rtloc.jit import Complexes, Integers, Reals, kernel
from rtloc.wideband.direct import direct_place
from rtloc.wideband.grid import Grid
from rtloc.wideband.tuning import COARSEST, LAGS, MEMORY_FRAMES, MOST_PEAKS, OWNING, STALE
from rtloc.wideband.votes import Cells

# A look only reads the responses, or adds to them too, or comes with one for each of its peaks.
RECALLS, LEARNS, BRINGS = range(3)

RESPONSE = np.dtype(
    [
        ("place", np.float64, 4),  # the mean of its fits
        ("weight", np.float64),  # of its cells,
        ("unsolved", np.float64),  # and of those that came after the next three were worked out:
        ("step", np.float64, 3),  # from those cosines to the direct wave's,
        ("directness", np.float64),  # that wave's share of the beam,
        ("coverage", np.float64),  # and the share of the bins that were known
        ("began", np.int64),  # its first frame,
        ("until", np.int64),  # and the one after its last
    ]
)


class Responses(NamedTuple):
    """For R sources, at V voters and in K bins."""

    about: np.ndarray  # (R,) of RESPONSE
    waves: Reals  # (R, 2, V, K), real and imaginary parts
    weights: Reals  # (R, K)

    @classmethod
    def empty(cls, grid: Grid) -> "Responses":
        size, bins = len(grid.voters), len(grid.resolution)
        waves = np.zeros((MOST_PEAKS, 2, size, bins), np.float32)
        return cls(np.zeros(MOST_PEAKS, RESPONSE), waves, np.zeros((MOST_PEAKS, bins), np.float32))

    def forget_before(self, frame: int) -> None:
        self.about["weight"][self.about["began"] < frame] = 0


class Memory(NamedTuple):
    """The responses that one look has."""

    responses: Responses
    use: int
    frame: int  # the number of the next


@kernel
def faded(response: Any, frame: int) -> float:
    """The weight that a RESPONSE has left by `frame`."""
    return response["weight"] * np.exp((response["until"] - frame) / MEMORY_FRAMES)


@kernel
def apart(response: Any, place: Reals, radius_m: float) -> float:
    """How far it is from `place`, in cosines. Range counts by how much it bends the wave."""
    square = 0.0
    for d in range(len(place)):
        square += (
            (response["place"][d] - place[d]) * (radius_m if d == len(place) - 1 else 1)
        ) ** 2
    return np.sqrt(square)


@kernel
def row_for(memory: Memory, peak: int, place: Reals, radius_m: float, taken: Integers) -> int:
    """Take the row of the source at `place`, or else a new one if this look learns, or else −1."""
    about, row, least = memory.responses.about, -1, COARSEST
    if memory.use == BRINGS:
        for d in range(len(place)):
            about[peak].place[d] = place[d]
        return peak
    for r, response in enumerate(about):
        distance = apart(response, place, radius_m)
        if response.weight and distance < least and not taken[r]:
            row, least = r, distance
    if row < 0 and memory.use == LEARNS:
        row = _vacate(about, memory.frame, taken)
    if row >= 0:
        taken[row] = True
    return row


@kernel
def _vacate(about: np.ndarray, frame: int, taken: Integers) -> int:
    """Empty the lightest row that is not `taken`."""
    row, least = 0, np.inf
    for r, response in enumerate(about):
        if faded(response, frame) < least and not taken[r]:
            row, least = r, faded(response, frame)
    about[row].weight = about[row].unsolved = about[row].coverage = about[row].until = 0
    return row


@kernel
def learn(
    memory: Memory, row: int, cells: Cells, slots: Integers, shares: Reals, place: Reals
) -> None:
    """If this look learns, add those of its cells that are new to `row`, and its fitted `place`.

    `shares` (N,) are the source's own. Its poor cells count too, since they show the echoes best.
    """
    responses, use, frame = memory
    if use != LEARNS:
        return
    response, waves, weights = responses.about[row], responses.waves[row], responses.weights[row]
    old, new = faded(response, frame), 0.0
    kept = np.float32(old / (response.weight + 1e-30))
    for k in range(len(weights)):
        weights[k] *= kept
    for part in range(2):
        for v in range(waves.shape[1]):
            for k in range(len(weights)):
                waves[part, v, k] *= kept
    for n, slot in enumerate(slots):
        about = cells.about[slot]
        if about.frame >= response.until and shares[n] > 0.4:  # the rest would add under 1%
            weight = np.sqrt(about.weight) * shares[n] ** OWNING
            _add(waves, about.bin, cells.values[slot], weight)
            weights[about.bin], new = weights[about.bin] + weight, new + weight
    for d in range(len(place)):
        response.place[d] += (place[d] - response.place[d]) * (new / (old + new) if old else 1.0)
    response.began = response.began if old else cells.about[slots[0]].frame
    response.weight, response.unsolved = old + new, kept * response.unsolved + new
    response.until = frame


@kernel
def _add(waves: Reals, k: int, x: Complexes, weight: float) -> None:
    """Oja's rule for bin `k`:  h += weight × x xᴴh / (|x| |h|),  where |x|² is V."""
    real = imag = energy = 0.0
    for v in range(len(x)):
        a, b, c, d = waves[0, v, k], waves[1, v, k], x[v].real, x[v].imag
        real, imag, energy = real + a * c + b * d, imag + b * c - a * d, energy + a * a + b * b
    real, scale = (real, weight / np.sqrt(energy * len(x))) if energy else (1.0, weight)
    for v in range(len(x)):
        waves[0, v, k] += scale * (real * x[v].real - imag * x[v].imag)
        waves[1, v, k] += scale * (real * x[v].imag + imag * x[v].real)


@kernel
def solve(responses: Responses, row: int, grid: Grid) -> None:
    """Work out a row's `step` again, if it has learnt enough since the last time."""
    response, dims = responses.about[row], grid.places.shape[1] - 1
    if response.unsolved <= STALE * response.weight:
        return
    known, total = responses.weights[row].copy(), 0.0
    for k in range(len(known)):
        known[k] /= known[k] + np.float32(1)  # the room's late echoes do not average away
        total += known[k]
    response.unsolved, response.coverage = 0.0, total / len(known) * (total > LAGS)
    if response.coverage:
        place = response.place[: dims + 1].copy()
        response.directness = direct_place(grid, responses.waves[row], known, place)
        for d in range(dims):
            response.step[d] = place[d] - response.place[d]
