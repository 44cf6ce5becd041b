"""Sound that plainly comes from somewhere, and the likely reason why no source accounts for it."""

import numpy as np

from rtloc.health.baselines import Baselines
from rtloc.health.coherence import Coherence
from rtloc.health.wiring import COHERENT
from rtloc.wideband.tuning import IN_PHASE

AMONG_ECHOES = 0.2  # the squared coherence of a wave that is a little weaker than its echoes


def unplaced_sound(
    coherence: Coherence, baselines: Baselines, speed_m_s: float, band_hz: tuple[float, float]
) -> str | None:
    """If some bins are far more coherent than sound from all round would be: the likely cause."""
    first, second = baselines.first, baselines.second
    frequencies_hz, pairs = coherence.frequencies_hz, coherence.coherency[:, first, second]
    diffuse = np.sinc(
        np.outer(2 / speed_m_s * frequencies_hz, baselines.lengths_m).astype(np.float32)
    )
    outside = (frequencies_hz < band_hz[0]) | (frequencies_hz > band_hz[1])
    diffuse[coherence.tonal & ~outside] = 0  # a tone has a source, however it arrives
    excess = np.mean(np.abs(pairs) ** 2 - diffuse**2, axis=1)
    # Sound that is mostly echoes may fairly go unlocated, but outside the band none is tried.
    directed = excess > np.where(outside, AMONG_ECHOES, COHERENT)
    coherent = pairs[directed]
    directed[directed] = coherent.real.min(axis=1) < IN_PHASE * np.abs(coherent).min(axis=1)
    if directed.sum() < 2:
        return None
    heard_hz, powers = frequencies_hz[directed], coherence.powers[directed]
    low_hz, high_hz = heard_hz[
        np.searchsorted(np.cumsum(powers), np.multiply([0.05, 0.95], powers.sum()))
    ]
    heard = f"sound at {low_hz:.0f} to {high_hz:.0f} Hz is heard but not located"
    if powers[outside[directed]].sum() > powers.sum() / 2:
        band = f"the band is {band_hz[0]:g} to {band_hz[1]:g} Hz"
        if band_hz[1] < min(low_hz, 100) and low_hz < 1000 * band_hz[1]:
            return f"sound is heard but not located: {band}; --band is in Hz, not kHz"
        return f"{heard}: {band}; give --band {0.9 * low_hz:.0f}:{1.1 * high_hz:.0f}"
    if coherence.tonal[directed][powers.argmax()]:
        return f"{heard}: a tone's echoes make a standing wave, which has no bearing"
    return f"{heard}: it does not fit the array; run `rtloc check`"
