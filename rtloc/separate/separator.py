"""The stage: samples and tracks in, each track's next samples out."""

import math
from dataclasses import dataclass

import numpy as np

from rtloc.array.array import Array
from rtloc.array.wavefront import paths_m
from rtloc.jit import Reals
from rtloc.separate import engine
from rtloc.separate.dereverb import make_dereverberator
from rtloc.separate.frames import Analyser, Framing
from rtloc.separate.mixture import HISTORY_FRAMES, fit, make_class, unlearn
from rtloc.separate.sound import Sound, Target

MOST_ELEMENTS = 8  # the cost grows with the cube of their number
TOP_HZ = 8000.0  # of the mixture, unless the band reaches higher. Speech has little power above
LEAD_FRAMES = 16  # a sound begins 0.36 s before its onset: a word may start too softly to place
NEAREST = 0.1  # a place that falls on an element must not give that one an infinite gain
MOVED_RAD = 0.3  # of phase across the array at the top bin. Less is not worth steering anew


@dataclass
class _Voice:
    """One track's class. `aim` is where its prior points, and its sound may have `faded` out."""

    id: int
    aim: list[float] | None = None
    faded: bool = True


class Separator:
    """Separates the sound of every track. It is causal, and keeps the last 1.4 s."""

    def __init__(
        self, array: Array, sample_rate_hz: float, band_hz: tuple[float, float] | None = None
    ) -> None:
        geometry, speed_m_s = array.geometry, array.wave_speed_m_s(iq=False)
        elements = spread_out(geometry.elements_m, MOST_ELEMENTS)
        self._elements_m, self._rate_hz = geometry.elements_m[elements], sample_rate_hz
        self._framing = Framing(sample_rate_hz, geometry.aperture_m / speed_m_s)
        self._analyser = Analyser(self._framing, array, elements, sample_rate_hz)
        frequencies_hz = self._framing.frequencies_hz
        modelled = frequencies_hz <= max(TOP_HZ, band_hz[1] if band_hz else 0.0)
        self._wavenumbers = 2 * np.pi * frequencies_hz[modelled] / speed_m_s
        self._aperture_m, self._still_m = geometry.aperture_m, MOVED_RAD / self._wavenumbers[-1]
        self._size = len(elements), len(self._wavenumbers)
        self._field = engine.make_field(self._elements_m, self._wavenumbers, len(frequencies_hz))
        self._fade = np.sin(np.linspace(0, np.pi / 2, self._framing.hop, dtype=np.float32)) ** 2
        self._start(0.0)
        # Compile now, not while samples wait.
        silence = np.zeros((self._framing.hop, len(array)), np.float32)
        self.process(silence, 0.0, [Target(0, np.zeros(geometry.dims + 1))])
        self.reset()

    def reset(self) -> None:
        """Forget everything. A gap between the times that `process` is given does the same."""
        self._next_s = math.nan

    def process(self, samples: Reals, end_s: float, targets: list[Target]) -> dict[int, Sound]:
        """The next sound of each wanted target, by id, given `samples` (n, M) that end at `end_s`.

        A new target's sound reaches back to before its onset. Later ones follow on exactly.
        """
        start_s = end_s - len(samples) / self._rate_hz
        if not abs(start_s - self._next_s) < 0.5 / self._rate_hz:
            self._start(start_s)
        self._next_s = end_s
        by_id = {target.id: target for target in targets}
        self._keep([voice.id in by_id for voice in self._voices])
        for k, voice in enumerate(self._voices, 1):
            self._steer(k, by_id[voice.id])
        known = {voice.id for voice in self._voices}
        pasts = {t.id: self._add(t, end_s) for t in targets if t.id not in known}

        spectra, first = self._analyser.push(samples), self._frame
        self._frame += len(spectra)
        separated = engine.advance(self._wpe, self._field, self._classes, spectra, first)
        if not self._voices:
            return {}
        sounds = {}
        waves = self._framing.synthesise(separated, self._tails)
        for voice, wave in zip(self._voices, waves, strict=True):
            if by_id[voice.id].wanted:
                whole = np.concatenate([pasts[voice.id], wave]) if voice.id in pasts else wave
                sounds[voice.id] = self._finish(voice, whole, by_id[voice.id].ending)
            else:
                voice.faded = True
        return sounds

    def _start(self, time_s: float) -> None:
        self._origin_s, self._next_s, self._frame = time_s, time_s, 0
        self._analyser.reset()
        self._wpe = make_dereverberator(*self._size)
        self._classes = make_class(*self._size)
        self._voices: list[_Voice] = []
        self._tails: Reals = np.zeros((0, self._framing.hop), np.float32)
        fit(self._classes, self._field.diffuse)

    def _keep(self, kept: list[bool]) -> None:
        if not all(kept):
            self._voices = [voice for voice, stays in zip(self._voices, kept, strict=True) if stays]
            self._classes = self._classes.keeping([True, *kept])
            self._tails = self._tails[kept]

    def _add(self, target: Target, now_s: float) -> Reals:
        """Give `target` a class, and return its sound in the frames that have passed."""
        hop_s = self._framing.hop / self._rate_hz
        since = round((now_s - target.onset_s) / hop_s)
        first = self._frame - min(max(since, 0) + LEAD_FRAMES, HISTORY_FRAMES, self._frame)
        self._classes = self._classes.joined(make_class(*self._size))
        self._voices.append(_Voice(target.id))
        self._steer(len(self._voices), target)
        spectra = engine.revisit(self._field, self._classes, first, self._frame)
        tail = np.zeros((1, self._framing.hop), np.float32)
        past = self._framing.synthesise(spectra, tail)[0]
        self._tails = np.concatenate([self._tails, tail])
        return past

    def _steer(self, k: int, target: Target) -> None:
        """Point the prior of class `k` at `target`.

        What a bin has learnt goes stale as a move turns its phases, by a factor of e for a radian.
        """
        voice, (*cosines, rho) = self._voices[k - 1], target.place.tolist()
        rho = max(rho, 0.0)
        # No path across the array changes by much more than its width times a change of these.
        aim = [*cosines, rho * self._aperture_m / 8]
        if voice.aim:
            moved_m = math.dist(aim, voice.aim) * self._aperture_m
            if moved_m < self._still_m:
                return
            unlearn(self._classes, k, np.exp(-moved_m * self._wavenumbers, dtype=np.float32))
        voice.aim, paths = aim, paths_m(self._elements_m, np.array([*cosines, rho]))
        nearness = 1 / np.maximum(1 + rho * paths, NEAREST)
        gains = nearness / np.sqrt(np.mean(nearness**2))
        phases = np.outer(paths, self._wavenumbers).astype(np.float32)
        self._classes.steering[k] = gains[:, None] * (np.cos(phases) - 1j * np.sin(phases))

    def _finish(self, voice: _Voice, wave: Reals, ending: bool) -> Sound:
        """Date `wave`, which ends with the last whole hop, and fade it where it starts or stops."""
        hop, early = self._framing.hop, round(self._analyser.delay_s * self._rate_hz)
        end = (self._frame - 1) * hop - early
        wave = wave[max(len(wave) - max(end, 0), 0) :]  # nothing from before the first sample
        if length := min(len(wave), hop):
            if voice.faded:
                wave[:length] *= self._fade[:length]
            if ending:
                wave[-length:] *= self._fade[:length][::-1]
            voice.faded = ending
        return Sound(self._origin_s + (max(end, 0) - len(wave)) / self._rate_hz, wave)


def spread_out(elements_m: Reals, most: int) -> list[int]:
    """Up to `most` elements: the nearest to the centre, then each the farthest from the others."""
    chosen = [int(np.linalg.norm(elements_m, axis=1).round(6).argmin())]
    while len(chosen) < min(most, len(elements_m)):
        apart_m = np.linalg.norm(elements_m[:, None] - elements_m[chosen], axis=2)
        chosen.append(int(apart_m.min(axis=1).round(6).argmax()))
    return chosen
