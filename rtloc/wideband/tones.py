"""Where a lone tone is, among its own echoes.

A band's echoes average away over its frequencies. A tone has one draw of them, and a fit follows
that draw to any range. So its wave is taken as Rician: a direct wave a from some place, K times as
strong as echoes from all round, whose covariance is Q = sinc(k d) + LOADING × I. At any level,

    likelihood ∝ Σ (1 − match × g / (1 + g))⁻ⱽ / (1 + g)  over K,    g = K aᴴ Q⁻¹ a,

for V voters, and the match of `votes`.
"""

import math
from typing import NamedTuple

import numpy as np

from rtloc.angles import ANYWHERE_RAD
from rtloc.fix import LIKELY, Fix, log_odds
from rtloc.jit import Complexes, Reals
from rtloc.wideband.background import PERIOD, Background
from rtloc.wideband.candidates import is_tone
from rtloc.wideband.detectors import Detection, Detectors
from rtloc.wideband.features import STEADY
from rtloc.wideband.fixes import GUESS
from rtloc.wideband.grid import Grid
from rtloc.wideband.tuning import IN_PHASE, LOADING, NEAR_M

NEARBY = math.pi * GUESS  # in cosines: a bearing that is this near is right
RICE = np.logspace(0, 3, 4)[:, None]  # K, from a room's critical distance to the open air
_TIMES = "age_s", "onset_age_s", "last_age_s", "fresh"  # the same for every steady candidate


class Tone(NamedTuple):
    frequency_hz: float
    power: float
    covariance: Complexes  # (V, V)


def lone_tone(background: Background, grid: Grid) -> Tone | None:
    """The one that is most of the background, unless it is hum, which is in phase everywhere."""
    k = int(background.power.argmax())
    if background.tonality[k] < 0.5:
        return None
    bins = np.arange(max(k - 2, 0), min(k + 3, len(background.power)))  # the window's main lobe
    powers, (real, imag) = background.power[bins], background.covariance[..., k]
    power, covariance = float(powers.sum()), real + 1j * imag
    if power < background.power.sum() / 2 or np.all(real > IN_PHASE * np.abs(covariance)):
        return None
    return Tone(grid.bin_hz * float(grid.first_bin + powers @ bins / power), power, covariance)


def with_tone(fixes: list[Fix], steady: Detection, detectors: Detectors, proof: float) -> list[Fix]:
    """The `fixes` of a `steady` look, with one for a lone tone unless they account for it."""
    tone = lone_tone(detectors.background, detectors.grid)
    if not (tone and len(steady.candidates)):
        return fixes
    bands = [fix for fix in fixes if not is_tone(fix.centre_hz, fix.bandwidth_hz)]
    is_harmonic = any(fix.probability > LIKELY for fix in bands)  # of a machine that is placed
    if is_harmonic or any(fix.probability > proof for fix in fixes):
        return fixes
    times = {name: steady.candidates[name].item(0) for name in _TIMES}
    own = _fix(tone, detectors.grid)._replace(next_s=PERIOD * detectors.hop_s, **times)
    likely = (fix.place[:-1] for fix in fixes if fix.probability > LIKELY)
    is_placed = any(math.dist(place, own.place[:-1]) < NEARBY for place in likely)  # and finer
    return [own, *bands] if own.is_likely and not is_placed else fixes


def _fix(tone: Tone, grid: Grid) -> Fix:
    """It may be anywhere, so three deviations reach all the way round, and to any range."""
    place, chance = mode(posterior(tone, grid), grid.places)
    std, bias = np.empty((2, len(place)))
    std[:-1], std[-1] = grid.step_m / grid.radius_m, grid.step_m / grid.radius_m**2
    bias[:-1], bias[-1] = max(math.sqrt(1 - chance) * ANYWHERE_RAD, math.pi / 3), grid.most_rho
    probability = min(chance, LIKELY)
    return Fix(
        place,
        std,
        bias,
        level_db=10 * math.log10(tone.power),
        probability=probability,
        margin=log_odds(probability) - log_odds(GUESS),
        detector=STEADY,
        maskable=True,
        kind="steady",
        centre_hz=tone.frequency_hz,
        bandwidth_hz=grid.bin_hz,
    )


def posterior(tone: Tone, grid: Grid) -> Reals:
    """The chance of each place, shape (P,). Few sources are nearer than NEAR_M."""
    size, in_bins = len(tone.covariance), tone.frequency_hz / grid.bin_hz
    waves = np.exp(-1j * grid.rad_m_per_bin * in_bins * grid.paths_m)
    inverse = np.linalg.inv(grid.diffuse[round(in_bins) - grid.first_bin] + LOADING * np.eye(size))
    beams = inverse @ waves
    gains = np.vecdot(beams.T, waves.T).real
    heard = np.vecdot(beams.T, (tone.covariance @ beams).T) / np.vdot(inverse, tone.covariance)
    spread = 1 + RICE * gains
    likelihood = np.sum((1 - RICE * heard.real / spread) ** -size / spread, axis=0)
    chances = likelihood * grid.inside / (1 + (NEAR_M * grid.places[:, -1]) ** 2)
    return chances / chances.sum()


def mode(chances: Reals, places: Reals) -> tuple[Reals, float]:
    """The place with most chance NEARBY in direction, and that chance."""
    likeliest = places[np.argsort(-chances)[:128], None, :-1]  # which bounds the cost
    apart = np.linalg.norm(places[:, :-1] - likeliest, axis=2) / NEARBY
    nearby = max(chances * np.exp(-(apart**2)), key=np.sum)
    return np.average(places, axis=0, weights=nearby), float(nearby.sum())
