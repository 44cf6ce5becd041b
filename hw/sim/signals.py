"""What an emitter sends.

Every signal is a complex envelope about `centre_hz`, of mean power 1 and sampled at twice its
bandwidth, so that a short filter can read it between samples. Any stretch can be read at any time
and is always the same, which makes the simulator independent of block size and free to skip ahead.
"""

from abc import ABC, abstractmethod
from functools import lru_cache
from pathlib import Path

import numpy as np

from rtloc.errors import InputError
from rtloc.hw.files.sound import open_sound
from rtloc.hw.source import Block
from rtloc.jit import Complexes, Reals

MAX_FILE_FRAMES = 1 << 23
NOISE_HOP = 8192
SYLLABLE_S = 0.2


class Signal(ABC):
    def __init__(self, band_hz: tuple[float, float]) -> None:
        self.band_hz = band_hz
        self.centre_hz = (band_hz[0] + band_hz[1]) / 2
        self.rate_hz = 2 * (band_hz[1] - band_hz[0])

    @abstractmethod
    def read(self, start: int, count: int) -> Complexes:
        """Samples `start` to `start + count`; `start` may be negative."""


class Tone(Signal):
    def __init__(self, frequency_hz: float, sample_rate_hz: float) -> None:
        room_hz = sample_rate_hz / 8  # for its start and stop
        super().__init__((frequency_hz - room_hz, frequency_hz + room_hz))

    def read(self, start: int, count: int) -> Complexes:
        return np.ones(count, np.complex64)


class Grains(Signal):
    """A sum of random grains, each two hops long and seeded by its own number."""

    def __init__(self, band_hz: tuple[float, float], hop: int, seed: tuple[int, ...]) -> None:
        super().__init__(band_hz)
        self._hop = hop
        self._offsets_hz = np.fft.fftfreq(2 * hop, 1 / self.rate_hz)
        self._in_band = np.abs(self._offsets_hz) <= self.rate_hz / 4
        self._numbered = lru_cache(3)(
            lambda number: self._grain(number, np.random.default_rng([*seed, number % 2**63]))
        )

    @abstractmethod
    def _grain(self, number: int, rng: np.random.Generator) -> Complexes: ...

    def read(self, start: int, count: int) -> Complexes:
        samples = np.zeros(count, np.complex64)
        for number in range(start // self._hop - 1, (start + count - 1) // self._hop + 1):
            lead = number * self._hop - start
            part = self._numbered(number)[max(-lead, 0) : count - lead]
            samples[max(lead, 0) :][: len(part)] += part
        return samples


class Noise(Grains):
    """Gaussian noise, flat over its band. The grains' sine windows have powers that sum to 1."""

    def __init__(self, band_hz: tuple[float, float], seed: tuple[int, ...]) -> None:
        super().__init__(band_hz, NOISE_HOP, seed)
        self._window = np.sin(np.pi * (np.arange(2 * NOISE_HOP, dtype="f4") + 0.5) / 2 / NOISE_HOP)

    def _grain(self, number: int, rng: np.random.Generator) -> Complexes:
        bins = int(self._in_band.sum())
        spectrum = np.zeros(len(self._in_band), np.complex64)
        spectrum[self._in_band] = rng.standard_normal(2 * bins, np.float32).view(np.complex64)
        return np.fft.ifft(spectrum, norm="forward") * self._window / (2 * bins) ** 0.5


class Speech(Grains):
    """Five syllables a second: a gliding pitch and some breath through three formants."""

    def __init__(self, band_hz: tuple[float, float], seed: tuple[int, ...]) -> None:
        super().__init__(band_hz, max(round(SYLLABLE_S * 2 * (band_hz[1] - band_hz[0])), 64), seed)
        self._pitch_hz = np.random.default_rng(seed).uniform(100, 220)
        self._hops = np.arange(2 * self._hop, dtype=np.float32) / self._hop
        self._frequencies_hz = (self.centre_hz + self._offsets_hz).astype(np.float32)
        self._tilt = self._in_band / np.hypot(1, self._frequencies_hz / 1500)
        turns = self.centre_hz / self.rate_hz * np.arange(2 * self._hop)
        self._downshift = np.exp(-2j * np.pi * turns).astype(np.complex64)

    def _grain(self, number: int, rng: np.random.Generator) -> Complexes:
        if number % 2 and rng.random() < 0.25:  # a pause, but never two running
            return np.zeros(2 * self._hop, np.complex64)
        formants_hz = rng.uniform([300, 900, 2300], [800, 2200, 3400]).tolist()
        tract = sum(1 / (1 + ((self._frequencies_hz - f) / 150) ** 2) for f in formants_hz)
        sound = np.fft.ifft(np.fft.fft(self._excitation(rng)) * ((0.2 + tract) * self._tilt))

        onset, length = rng.uniform(0, 0.3) * (number != 0), rng.uniform(0.6, 1)
        through = np.clip((self._hops - onset) / length, 0, 1)
        sound *= np.minimum(through / 0.05, 1) * np.sqrt(1 - through)
        power = np.vdot(sound, sound).real / self._hop
        return sound * np.sqrt(8 / 7 / power)  # one syllable in eight is a pause

    def _excitation(self, rng: np.random.Generator) -> Complexes:
        """One pulse in each period of a gliding pitch, plus breath."""
        pitch_hz, glide = self._pitch_hz * rng.uniform(0.85, 1.15), rng.uniform(-0.07, 0.07)
        periods = pitch_hz * self._hop / self.rate_hz * self._hops * (1 + glide * self._hops)
        pulses = np.diff(np.floor(periods), prepend=np.float32(0))
        breath = rng.standard_normal(4 * self._hop, np.float32).view(np.complex64)
        return pulses * self._downshift + breath * (0.2 * (pitch_hz / self.rate_hz) ** 0.5)


class Clip(Signal):
    """The part of a user's mono file that lies in the band, looped, starting at `start_s`."""

    def __init__(self, band_hz: tuple[float, float], path: Path, start_s: float) -> None:
        sound, file_rate_hz = _read_mono(path)
        length = -(-len(sound) // 1024) * 1024  # an FFT of prime length is slow
        step_hz = file_rate_hz / length
        low, high = max(int(np.ceil(band_hz[0] / step_hz)), 1), int(band_hz[1] / step_hz)
        spectrum = np.fft.rfft(sound, length)[low:high]
        if not spectrum.any():
            raise InputError(f"{path} is silent in the scene's band; choose another file")
        spectrum *= np.exp(-2j * np.pi * step_hz * (low + np.arange(len(spectrum))) * start_s)
        half = -(-len(spectrum) // 1024) * 512
        super().__init__((low * step_hz, (low + 2 * half) * step_hz))
        loop = np.fft.ifft(np.roll(np.pad(spectrum, (0, 4 * half - len(spectrum))), -half))
        self._loop = loop / float(np.std(loop))

    def read(self, start: int, count: int) -> Complexes:
        return self._loop[(start + np.arange(count)) % len(self._loop)]


def _read_mono(path: Path) -> tuple[Reals, float]:
    parts, frames = [], 0
    with open_sound(path) as source:
        if source.channel_count != 1:
            raise InputError(f"{path} has {source.channel_count} channels; a source must be mono")
        for block in source:
            assert isinstance(block, Block)
            parts.append(np.nan_to_num(block.samples[:, 0], posinf=0, neginf=0))
            if (frames := frames + len(block.samples)) > MAX_FILE_FRAMES:
                raise InputError(f"{path} has over {MAX_FILE_FRAMES:,} samples; cut it shorter")
            rate_hz = block.sample_rate_hz
    return np.concatenate(parts), rate_hz
