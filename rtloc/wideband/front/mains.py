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
MEMORY = 0.92  # from frame to frame
STRAY_HZ = 0.2  # how far the grid's frequency is followed
LOCKED = 0.15  # the share of its bin's power that a harmonic must hold
HEADROOM = 3.0  # over its bin's mean power, since neighbouring harmonics beat


class Mains(NamedTuple):
    """Each array has a row for 50 Hz and a row for 60."""

    hop_s: float
    fundamentals_hz: Reals  # (2,) as measured
    bins: Integers  # (2, HARMONICS) the nearest to each harmonic
    waves: Complexes  # its running mean over frames and elements, turned along with it
    powers: Reals  # the running mean power of its bin

    @classmethod
    def of(cls, bin_hz: float, hop_s: float, last_bin: int) -> "Mains":
        frequencies_hz = np.outer(MAINS_HZ, np.arange(1, HARMONICS + 1))
        bins = np.minimum(np.round(frequencies_hz / bin_hz).astype(int), last_bin)
        waves, powers = np.zeros(bins.shape, complex), np.zeros(bins.shape)
        return cls(hop_s, np.array(MAINS_HZ), bins, waves, powers)


@kernel
def mask_hum(mains: Mains, spectrum: Complexes, powers: Reals, frame: int, floors: Reals) -> None:
    """Raise `floors`, the power that each bin's cell must exceed, above any hum in it."""
    common = np.zeros(mains.bins[1, -1] + 1, np.complex64)
    for m in range(len(spectrum)):
        for k in range(len(common)):
            common[k] += spectrum[m, k]
    keep = min(MEMORY, frame / (frame + 1))
    gain, least = (1 - keep) / len(spectrum), min(max(LOCKED, 2 * (1 - keep)), 0.5)
    locked = np.zeros(HARMONICS + 4)  # the power of each harmonic that is, with two spare each end
    for row, nominal_hz in enumerate(MAINS_HZ):
        hz = mains.fundamentals_hz[row] if frame else nominal_hz
        step, turn = np.exp(2j * np.pi * hz * mains.hop_s), 1 + 0j
        lead = leverage = 0.0
        for n in range(HARMONICS):
            k, turn = mains.bins[row, n], turn * step
            # A burst must not outlast itself.
            old = keep if mains.powers[row, n] < 1000 * powers[k] else 0.0
            expected = old * turn * mains.waves[row, n]
            wave = expected + complex(gain * common[k].real, gain * common[k].imag)
            power = old * mains.powers[row, n] + (1 - keep) * powers[k]
            mains.waves[row, n], mains.powers[row, n], locked[n + 2] = wave, power, 0.0
            line = wave.real**2 + wave.imag**2
            if line > least * power:
                locked[n + 2] = power
                lead += (n + 1) * (wave * expected.conjugate()).imag / line
                leverage += (n + 1) ** 2
        hz += 0.2 * lead / (leverage + 1) / (2 * np.pi * mains.hop_s)
        mains.fundamentals_hz[row] = min(max(hz, nominal_hz - STRAY_HZ), nominal_hz + STRAY_HZ)
        for n in range(HARMONICS):
            # Odd harmonics alone are common. Nearer kin may be a lone tone's own main lobe.
            if locked[n + 2] and (locked[n] or locked[n + 4]):
                for k in range(max(mains.bins[row, n] - 2, 0), mains.bins[row, n] + 3):
                    floors[k] = max(floors[k], HEADROOM * locked[n + 2])
