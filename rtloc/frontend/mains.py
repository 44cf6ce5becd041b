"""Mains hum, which reaches every channel at once and so looks like a source straight ahead.

Its harmonics are known by three things together: they are alike on all channels, they keep the
phase of a multiple of 50 or 60 Hz, and they come in families. A lone tone has no family, and noise
keeps no phase, so neither is lost, even from straight ahead.
"""

from typing import NamedTuple

import numpy as np

from rtloc.jit import Complexes, Integers, Reals, kernel

MAINS_HZ = (50.0, 60.0)
HARMONICS = 60
MEMORY = 0.9  # from frame to frame: short enough to follow the grid's drift
LOCKED = 0.25  # the share of its bin's power that a harmonic must hold
HEADROOM = 6.0  # two harmonics beat in one bin, to four times the power of each


class Mains(NamedTuple):
    """Each field has shape (2, HARMONICS): a row for 50 Hz and a row for 60."""

    bins: Integers  # the nearest to each harmonic
    turns: Complexes  # the harmonic's turn of phase from frame to frame
    waves: Complexes  # the running mean over frames and elements, turned along with it
    powers: Reals  # the running mean power of its bin

    @classmethod
    def of(cls, bin_hz: float, hop_s: float, last_bin: int) -> "Mains":
        frequencies_hz = np.outer(MAINS_HZ, np.arange(1, HARMONICS + 1))
        bins = np.minimum(np.round(frequencies_hz / bin_hz).astype(int), last_bin)
        turns = np.exp(2j * np.pi * frequencies_hz * hop_s)
        return cls(bins, turns, np.zeros_like(turns), np.zeros_like(frequencies_hz))


@kernel
def mask_hum(mains: Mains, spectrum: Complexes, powers: Reals, frame: int, floors: Reals) -> None:
    """Raise `floors`, the power that each bin's cell must exceed, above any hum in it."""
    common = np.zeros(mains.bins[1, -1] + 1, np.complex64)
    for m in range(len(spectrum)):
        for k in range(len(common)):
            common[k] += spectrum[m, k]
    keep = min(MEMORY, frame / (frame + 1))
    locked = np.zeros(HARMONICS + 4)  # each harmonic's power if it is locked, with two to spare
    for row in range(len(MAINS_HZ)):
        for n in range(HARMONICS):
            k = mains.bins[row, n]
            wave = keep * mains.turns[row, n] * mains.waves[row, n]
            wave += (1 - keep) / len(spectrum) * common[k]
            power = keep * mains.powers[row, n] + (1 - keep) * powers[k]
            line = wave.real**2 + wave.imag**2
            if power > 1000 * powers[k]:  # a burst must not outlast itself
                wave, power, line = 0j, 0.0, 0.0
            mains.waves[row, n], mains.powers[row, n] = wave, power
            locked[n + 2] = line if line > LOCKED * power else 0.0
        for n in range(HARMONICS):
            # Odd harmonics alone are common. Nearer kin may be a lone tone's own main lobe.
            if locked[n + 2] and (locked[n] or locked[n + 4]):
                for k in range(max(mains.bins[row, n] - 2, 0), mains.bins[row, n] + 3):
                    floors[k] = max(floors[k], HEADROOM * locked[n + 2])
