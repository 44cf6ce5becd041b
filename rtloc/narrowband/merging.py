"""One source in several bands: a wide signal beneath narrow ones, or a strong neighbour's skirts.

A source is the same as a stronger one with the same wave, unless a valley of the spectrum lies
between them: it needs topographic prominence. A valley that is only a narrow notch does not count.
"""

import math
from typing import NamedTuple

import numpy as np

from rtloc.fix import Fix
from rtloc.jit import Complexes, Reals
from rtloc.narrowband.count.echoes import MANIFOLD_ERROR
from rtloc.narrowband.estimator import RETRY_S, BandResult
from rtloc.narrowband.front.band import Band
from rtloc.narrowband.front.segments import PROMINENCE

VARYING_KURTOSIS = 2.0  # that of a source which is on for half the window
NOTCH = 1 / 8  # of a signal's width: fading or modulation may leave such a gap within it


class Part(NamedTuple):
    """A source in one band, or in several."""

    band: Band
    place: Reals
    std: Reals
    bias: Reals
    wave: Complexes
    power: float  # at an element
    peak: float  # in each hertz
    centre_hz: float
    bandwidth_hz: float


def merged_fixes(bands: list[Band], results: list[BandResult | None]) -> list[Fix]:
    """A fix for each source, from what was found in each of these rising bands."""
    parts = [_parts(result) if result else [] for result in results]
    groups: list[list[Part]] = []
    group_of: dict[int, list[Part]] = {}  # by the identity of a member
    numbered = [(part, n) for n, some in enumerate(parts) for part in some]
    for part, n in sorted(numbered, key=lambda pair: -pair[0].peak):
        walks = (_stronger_self(part, n, step, bands, results, parts) for step in (-1, 1))
        if stronger := next(filter(None, walks), None):
            group_of[id(part)] = group_of[id(stronger)]
        else:
            groups.append(group_of.setdefault(id(part), []))
        group_of[id(part)].append(part)

    sources: list[Part] = []
    for source in sorted(map(_combined, groups), key=lambda part: part.centre_hz):
        while sources and _is_notch(sources[-1], source):
            source = _combined([sources.pop(), source])
        sources.append(source)
    return [_fix(source) for source in sources]


def _parts(result: BandResult) -> list[Part]:
    if result.crowding == "overfull":
        return []
    band, (places, std, bias, powers, waves, _) = result.band, result.located
    offsets_hz, *shapes = result.emissions
    fields = powers / waves.shape[1], band.centre_hz + offsets_hz, *shapes
    columns = (field.tolist() for field in fields)
    return [
        Part(band, places[k], std[k], bias[k], waves[k], power, power * peak, centre_hz, width_hz)
        for k, (power, centre_hz, width_hz, peak) in enumerate(zip(*columns, strict=True))
    ]


def _stronger_self(
    part: Part,
    n: int,
    step: int,
    bands: list[Band],
    results: list[BandResult | None],
    parts: list[list[Part]],
) -> Part | None:
    """Walk from band `n` until a valley, looking for the same wave with a higher peak."""
    least = part.peak / PROMINENCE
    while 0 <= n + step < len(bands) and bands[max(n, n + step)].saddle > least:
        n += step
        alike = [other for other in parts[n] if _is_alike(other, part)]
        best = max(alike, key=lambda other: other.peak, default=None)
        if best and best.peak > part.peak:
            return best
        if (best.peak if best else _unexplained(bands[n], results[n])) < least:
            break
    return None


def _unexplained(band: Band, result: BandResult | None) -> float:
    """The most power, at an element and in each hertz, that another source here could have."""
    if result is None:
        return math.inf
    values = result.eigenvalues
    return values[-1 - len(result.located.places)] / len(values) / band.width_hz


def _is_alike(first: Part, second: Part) -> bool:
    return bool(abs(np.vdot(first.wave, second.wave)) ** 2 > 1 - MANIFOLD_ERROR)


def _is_notch(lower: Part, upper: Part) -> bool:
    """Whether these are one signal. Two that one band's count has separated are not."""
    widths_hz = lower.bandwidth_hz, upper.bandwidth_hz
    is_near = upper.centre_hz - lower.centre_hz - sum(widths_hz) / 2 < NOTCH * max(widths_hz)
    return is_near and lower.band is not upper.band and _is_alike(lower, upper)


def _combined(group: list[Part]) -> Part:
    """The most powerful part, with the power and the spectrum of all."""
    if len(group) == 1:
        return group[0]
    power = sum(part.power for part in group) + 1e-300
    centre_hz = sum(part.power / power * part.centre_hz for part in group)
    square = sum(
        part.power / power * (part.bandwidth_hz**2 + 12 * (part.centre_hz - centre_hz) ** 2)
        for part in group
    )
    strongest = max(group, key=lambda part: part.power)
    return strongest._replace(power=power, centre_hz=centre_hz, bandwidth_hz=math.sqrt(square))


def _fix(source: Part) -> Fix:
    return Fix(
        source.place,
        source.std,
        source.bias,
        level_db=10 * math.log10(source.power + 1e-300),
        age_s=source.band.age_s,
        fresh=source.band.fresh,
        next_s=RETRY_S,
        kind="varying" if source.band.kurtosis > VARYING_KURTOSIS else "steady",
        centre_hz=source.centre_hz,
        bandwidth_hz=source.bandwidth_hz,
    )
