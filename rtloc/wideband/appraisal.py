"""What a rising cell is worth, as a small trained network judges from its surroundings.

Few cells hold one direct wave and little else. Such a cell has risen sharply, late in its frame;
its neighbours in frequency hold the same wave, and the frame before did not. The network gives

the weight of its votes, and the floor from which they rise: a pure cell votes for few places.

`rtloc.train.appraiser` fits it, so that the votes of a whole window pick out the true places.
"""

from typing import NamedTuple

import numpy as np

from rtloc.jit import Complexes, Integers, Reals, kernel
from rtloc.methods.elementary import log
from rtloc.wideband.tuning import MOST_FLOOR, MOST_WEIGHT, PURE

# A cell's traits are ratios. The network takes their logarithms.
_NAMES = (
    "voters",
    "dims",
    "bin",
    "radius",  # the array's, in radians of phase
    # Its power over:
    "background",
    "peak",  # its bin's, held and decaying
    "previous",
    "smoothed",
    "usual",  # its bin's mean over the last seconds
    "beside",  # the louder of the next bins
    # The same, whitened.
    "white_background",
    "white_peak",
    "white_previous",
    "freedom",  # the background's
    # The frame.
    "company",  # how far the next bins have risen
    "crowd",  # the share of all bins that have
    # Its wave.
    "unevenness",  # of its magnitudes, which for one wave are equal
    "change",  # 1 − its coherence with the frame before,
    "discord",  # and with the next bins
    "centred",  # from the phase between those bins, which is the time within the frame: its cosine
    "late",  # and its sine, each plus 2
)
TRAITS = np.dtype([(name, np.float32) for name in _NAMES])
TRAIT_COUNT = len(_NAMES)


class Appraiser(NamedTuple):
    """One hidden layer of H rectifiers, for T traits."""

    limits: Reals  # (2, T) the least and greatest that it was trained on
    hidden: Reals  # (T + 1, H), with the bias last
    output: Reals  # (2, H + 1) likewise


@kernel
def appraise(appraiser: Appraiser, traits: Reals) -> tuple[np.float32, ...]:
    """(weight, floor). `traits` (T,) become their logarithms."""
    limits, hidden, output = appraiser
    for i in range(len(traits)):
        traits[i] = log(min(max(limits[0, i], traits[i]), limits[1, i]))
    weight, floor = output[0, -1], output[1, -1]
    for j in range(hidden.shape[1]):
        unit = hidden[TRAIT_COUNT, j]
        for i in range(TRAIT_COUNT):  # of a fixed length, so it unrolls, and the units vectorise
            unit += traits[i] * hidden[i, j]
        unit = max(unit, np.float32(0))
        weight += unit * output[0, j]
        floor += unit * output[1, j]
    one = np.float32(1)
    return MOST_WEIGHT / (one + np.exp(-weight)), MOST_FLOOR / (one + np.exp(-floor))


@kernel
def describe_wave(
    traits: np.void, spectrum: Complexes, voters: Integers, column: int, before: Reals
) -> None:
    """The traits of the wave in one `column` of `spectrum`. `before` (2, V) is the last frame's."""
    own = lower = upper = earlier = magnitude = np.float32(1e-30)
    with_lower = with_upper = with_earlier = np.complex64(0)
    for v, voter in enumerate(voters):
        below, x, above = (
            spectrum[voter, column - 1],
            spectrum[voter, column],
            spectrum[voter, column + 1],
        )
        then, square = np.complex64(complex(before[0, v], before[1, v])), _square(x)
        own, magnitude = own + square, magnitude + np.sqrt(square)
        lower, with_lower = lower + _square(below), with_lower + below * x.conjugate()
        upper, with_upper = upper + _square(above), with_upper + x * above.conjugate()
        earlier, with_earlier = earlier + _square(then), with_earlier + x * then.conjugate()
    scale = np.float32(1) / np.sqrt(own)
    with_lower *= scale / np.sqrt(lower)
    with_upper *= scale / np.sqrt(upper)
    traits["unevenness"] = 1 + PURE - (magnitude * scale) ** 2 / len(voters)
    traits["change"] = 1 + PURE - _square(with_earlier * scale) / earlier
    traits["discord"] = 1 + PURE - (_square(with_lower) + _square(with_upper)) / 2
    traits["centred"] = 2 - (with_lower.real + with_upper.real) / 2
    traits["late"] = 2 - (with_lower.imag + with_upper.imag) / 2


@kernel
def _square(value: np.complex64) -> np.float32:
    return value.real * value.real + value.imag * value.imag
