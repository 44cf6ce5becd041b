"""What the coherence between channels says about their wiring, whatever the sources are.

Each test rests on what any wave must do, and gives no verdict when there is nothing to hear. For
sound they pass over tones, since a standing wave has nodes, and opposite signs beside them.
"""

import numpy as np

from rtloc.health.baselines import Baselines
from rtloc.health.coherence import FRAMES, Coherence
from rtloc.jit import Integers, Reals

COHERENT = 0.5  # the squared coherence at an SNR of 4 dB, and 16 times what chance gives
HEARING = (0.1, 0.5)  # of the coherence that is due: a channel is dead below, and alive above
CLOSE_RAD = 1.0  # elements this close have a coherency of cos 1 = 0.54 or more, less their noise
ASKEW = 0.4  # of the leads' RMS: cheap microphones' own phases leave less than this unexplained


def hearing(coherence: Coherence, baselines: Baselines, iq: bool) -> Integers:
    """For each element: 1 if it hears what others do, −1 if it has only noise, or 0 if unknown.

    An element is due as much coherence as is found between any two that are as far apart as it is
    from its nearest neighbour. Its best partner shows how much of that it has.
    """
    squares = np.abs(coherence.coherency[iq | ~coherence.tonal]) ** 2
    best = np.maximum.accumulate(squares[:, baselines.first, baselines.second], axis=1)
    due = best[:, baselines.nearest]
    due *= due > COHERENT
    shared = np.einsum("fm,fmn->mn", due, squares - 1 / FRAMES)
    np.fill_diagonal(shared, 0)
    heard = shared.max(axis=1) / (np.sum(due**2, axis=0) + 1e-30)
    # A carrier fills two bins or more, and so does any sound.
    known = np.count_nonzero(due, axis=0) >= 2
    return known * ((heard > HEARING[1]).astype(int) - (heard < HEARING[0]))


def polarity(coherence: Coherence, baselines: Baselines, speed_m_s: float) -> Reals | None:
    """Each element's sign, most being +1; or None if the sound cannot tell.

    Elements that are much closer than a wavelength move together, wherever the sound comes from.
    """
    first, second, size = baselines.first, baselines.second, len(baselines.nearest)
    phases = 2 * np.pi / speed_m_s * coherence.frequencies_hz[:, None] * baselines.lengths_m
    close = (phases < CLOSE_RAD) & ~coherence.tonal[:, None]
    bins = close.sum(axis=0)
    means = (close * coherence.coherency.real[:, first, second]).sum(axis=0) / np.maximum(bins, 1)
    means *= (np.abs(means) > np.cos(CLOSE_RAD)) & (bins >= 2)
    signs, known, together = np.ones(size), np.arange(size) == 0, np.zeros((size, size))
    if means.min() >= 0:
        return signs if means.any() else None
    together[first, second] = together[second, first] = means
    for _ in range(len(signs) - 1):  # along the strongest links, from the first element
        links = np.abs(together) * np.outer(known, ~known)
        m, n = np.unravel_index(links.argmax(), links.shape)
        if not links[m, n]:
            return None
        signs[n], known[n] = signs[m] * np.sign(together[m, n]), True
    if np.any(together * np.outer(signs, signs) < 0):
        return None
    return signs if signs.sum() >= 0 else -signs


def out_of_order(coherence: Coherence, baselines: Baselines, speed_m_s: float) -> bool:
    """Whether the sound reaches the channels in an order that no smooth wavefront explains.

    At long wavelengths, Im γ / k is one element's lead over another, averaged over all sources.
    """
    wavenumbers = 2 * np.pi / speed_m_s * coherence.frequencies_hz
    long = (wavenumbers * baselines.lengths_m[0] < 2.5) & ~coherence.tonal
    if long.sum() < 2:
        return False
    slopes = wavenumbers[long] @ coherence.coherency[long].imag.sum(axis=2)
    weight, size = wavenumbers[long] @ wavenumbers[long], len(slopes)
    leads_m = slopes / size / weight  # their mean is 0
    left_m, chance_m2 = baselines.roughness @ leads_m, size / (FRAMES * weight)
    return bool(left_m @ left_m > max(ASKEW**2 * (leads_m @ leads_m), chance_m2 / 16))
