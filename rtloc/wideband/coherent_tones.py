"""Several sources of one tone, in sound that would otherwise be taken as wideband.

Every time-frequency cell then holds the same mixed wave, so votes cannot part them, and no counter
can count them. Given their number, the narrowband locator can.
"""

import numpy as np

from rtloc.array.array import Array
from rtloc.fix import Fix
from rtloc.jit import Complexes, Reals
from rtloc.methods.eigen import decompose
from rtloc.narrowband.front.band import WINDOW_S
from rtloc.narrowband.locate.locator import GRID_BAND, NarrowbandLocator, fixes
from rtloc.narrowband.locate.region import APERTURES
from rtloc.settings import NARROW, Settings
from rtloc.wideband.tuning import PURITY

LINE_BINS = 3.5  # on each side of its peak, a Hann window holds all but 10⁻⁴ of a tone's power
HANN_OVERLAP = 1.94  # neighbouring bins that are worth one independent snapshot


class ToneWatch:
    """Locates `settings.sources` sources whenever `band_hz` holds only one tone and noise."""

    def __init__(
        self, array: Array, sample_rate_hz: float, band_hz: tuple[float, float], settings: Settings
    ) -> None:
        self._array, self._rate_hz, self._count = array, sample_rate_hz, settings.sources or 1
        self._method = "music" if settings.locator == "music" else "search"
        self._speed_m_s = array.wave_speed_m_s(iq=False)
        limits_hz = np.multiply(APERTURES, self._speed_m_s / array.geometry.aperture_m)
        self._band_hz = np.clip(band_hz, 2 * limits_hz[0], limits_hz[1] / 2)
        self._most_frames = round(min(settings.window_s or WINDOW_S, WINDOW_S) * sample_rate_hz)
        self._tune(self._band_hz[0])
        self.reset()

    def reset(self) -> None:
        self._samples = np.empty((0, len(self._array)), np.float32)

    def update(self, samples: Reals) -> list[Fix] | None:
        """The sources' fixes, or None if the window is not one tone."""
        self._samples = held = np.concatenate([self._samples, samples])[-self._most_frames :]
        frequency_hz = np.fft.rfftfreq(len(held), 1 / self._rate_hz)
        inside = (frequency_hz >= self._band_hz[0]) & (frequency_hz <= self._band_hz[1])
        if inside.sum() < 4 * LINE_BINS:  # too few for a line to stand out among
            return None
        taper = np.hanning(len(held))
        taper *= np.sqrt(2 / (len(held) * taper @ taper))  # so that bins add up to the mean power
        spectra, frequency_hz = (
            np.fft.rfft(held * taper[:, None], axis=0)[inside],
            frequency_hz[inside],
        )
        if (tone_hz := lone_tone_hz(frequency_hz, spectra)) is None:
            return None
        if abs(tone_hz / self._tuned_hz - 1) > GRID_BAND / 2:
            self._tune(tone_hz)
        near = spectra[np.abs(frequency_hz / tone_hz - 1) < NARROW]  # with noise from around it
        near = near * self._array.correction(tone_hz)
        region = self._locator.region.at(self._speed_m_s / tone_hz)
        eigen = decompose(near.T @ near.conj())
        located = self._locator.fit(region, eigen, self._count, len(near) / HANN_OVERLAP)
        age_s, fresh = len(held) / self._rate_hz / 2, min(len(samples) / len(held), 1.0)
        return [fix._replace(age_s=age_s, fresh=fresh) for fix in fixes(located)]

    def _tune(self, tone_hz: float) -> None:
        self._tuned_hz = tone_hz
        self._locator = NarrowbandLocator(self._array, self._speed_m_s / tone_hz, self._method)


def lone_tone_hz(frequency_hz: Reals, spectra: Complexes) -> float | None:
    """The frequency of the one line in `spectra` (bins, M), if all else is level noise."""
    powers = np.mean(np.abs(spectra) ** 2, axis=1)
    peak_hz = frequency_hz[powers.argmax()]
    line = np.abs(frequency_hz - peak_hz) <= LINE_BINS * (frequency_hz[1] - frequency_hz[0])
    # The median of a mean of M noise powers is 1 − 1/3M of their mean.
    floor = np.median(powers[~line]) / (1 - 1 / (3 * spectra.shape[1]))
    excess = powers - floor
    tone, chance = excess[line].sum(), 4 * floor * np.sqrt(len(powers) / spectra.shape[1])
    if tone <= 10 * chance or excess[~line].sum() > PURITY * tone + chance:
        return None
    return float(excess[line] @ frequency_hz[line] / tone)
