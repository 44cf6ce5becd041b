"""A scene, heard by an array."""

import time
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rtloc.angles import wrap_deg
from rtloc.errors import InputError
from rtloc.hw.hints import Hints
from rtloc.hw.sim.scene import Emitter, Scene
from rtloc.hw.sim.signals import Clip, Noise, Signal, Speech, Tone
from rtloc.hw.sim.wave import FAR_M, Wave
from rtloc.hw.source import MAX_BACKLOG_S, Block, SampleSource

AUDIO_RATE_HZ = 16_000.0
RADIO_RATE_HZ = 240_000.0
SPEECH_BAND_HZ = (80.0, 12_000.0)
KNOTS = 40  # in a chunk; paths are exact at each, and linear in between
KNOT_S = 0.005
MAX_CHUNK = 1 << 18  # samples, over all elements
MAX_DELAY_FRAMES = 1 << 20
LIVE_BLOCK_S = 0.01


class Simulator(SampleSource):
    """Samples are made in fixed chunks, each a function of its number and the scene alone.

    With `live`, blocks come no sooner than real time, and a reader that falls behind loses some.
    Each `listener` of one scene has noise of its own.
    """

    sample_rate_hz: float
    channel_count: int

    def __init__(self, scene: Scene, hints: Hints, live: bool = False, listener: int = 0) -> None:
        if (array := hints.array) is None:
            raise InputError('the scene names no array; give --array, or array = "line:8x0.08"')
        self.live, self._listener = live, listener
        self.carrier_hz = scene.carrier_hz or hints.carrier_hz
        self.iq = self.carrier_hz is not None
        default_hz = RADIO_RATE_HZ if self.iq else AUDIO_RATE_HZ
        self.sample_rate_hz = scene.sample_rate_hz or hints.sample_rate_hz or default_hz
        self.channel_count = hints.channel_count or len(array)
        array.check_input(self.channel_count)
        if scene.duration_s is not None:
            self.total_frames = max(round(scene.duration_s * self.sample_rate_hz), 1)

        crossing_s = array.geometry.aperture_m / array.wave_speed_m_s(self.iq)
        if (crossing_s + np.ptp(array.delay_s or 0.0)) * self.sample_rate_hz > MAX_DELAY_FRAMES:
            raise InputError(
                "the array's delays span over a million samples; check its units, and the rate"
            )
        self.scene, self.array = scene, array
        self.channels = list(array.channels or range(len(array)))
        self._waves = [
            Wave(emitter, self._signal(emitter, number), array, self.carrier_hz, scene.repeat_s)
            for number, emitter in enumerate(scene.sources, 1)
        ]
        span = min(KNOT_S * self.sample_rate_hz, MAX_CHUNK / KNOTS / self.channel_count)
        self._chunk_frames = KNOTS * max(round(span), 1)
        self._chunk = lru_cache(2)(self._make_chunk)
        self._chunk(0)  # compiles the kernel before the clock starts

    def truth(self, time_s: float) -> list[dict[str, Any]]:
        """Each source that is on at `time_s`, with its number in the scene as `id`."""
        sources = []
        for number, wave in enumerate(self._waves, 1):
            if wave.sounds(time_s):
                theta_deg, range_m, elevation_deg = map(float, wave.where(time_s))
                sources.append(
                    {
                        "id": number,
                        "theta_deg": wrap_deg(theta_deg),
                        "range_m": range_m if range_m < FAR_M else None,
                        "elevation_deg": elevation_deg,
                    }
                )
        return sources

    def render(self, start: int, frames: int) -> NDArray[Any]:
        """Frames `start` to `start + frames`, shape (frames, channels)."""
        first, skip = divmod(start, self._chunk_frames)
        last = (start + frames - 1) // self._chunk_frames
        chunks = [self._chunk(number) for number in range(first, max(last, first) + 1)]
        return (np.concatenate(chunks) if last > first else chunks[0])[skip : skip + frames]

    def __iter__(self) -> Iterator[Block]:
        rate_hz = self.sample_rate_hz
        size = max(round(LIVE_BLOCK_S * rate_hz), 1) if self.live else self._chunk_frames
        end = self.total_frames or 2**63
        began_s, began_unix_s, start = time.monotonic(), time.time(), 0
        while start < end:
            behind_s = time.monotonic() - began_s - start / rate_hz if self.live else 0.0
            lost = min(int(behind_s * rate_hz), end - start - 1) if behind_s > MAX_BACKLOG_S else 0
            start += lost
            samples = self.render(start, min(size, end - start))
            unix_s = began_unix_s + start / rate_hz if self.live else None
            start += len(samples)
            if self.live:
                time.sleep(max(began_s + start / rate_hz - time.monotonic(), 0))
            yield Block(samples, rate_hz, self.carrier_hz, unix_s, lost_frames=lost)

    def _make_chunk(self, number: int) -> NDArray[Any]:
        frames = self._chunk_frames
        knots_s = (number + np.arange(KNOTS + 1) / KNOTS) * frames / self.sample_rate_hz
        heard = np.zeros((len(self.channels), frames), np.complex64)
        for wave in self._waves:
            if number == 0 or wave.reaches(knots_s[0], knots_s[-1]):
                wave.add(heard, knots_s)

        parts = 2 if self.iq else 1
        rng = np.random.default_rng([self.scene.seed, 0, number, self._listener])
        noise = rng.standard_normal((frames, parts * self.channel_count), np.float32)
        noise *= 10 ** (self.scene.noise_db / 20) / parts**0.5
        chunk: NDArray[Any] = noise.view(np.complex64) if self.iq else noise
        chunk[:, self.channels] += heard.T if self.iq else heard.real.T
        return chunk

    def _signal(self, emitter: Emitter, number: int) -> Signal:
        centre_hz, half_hz = self.carrier_hz or 0.0, self.sample_rate_hz / 2
        low_hz, high_hz = centre_hz - half_hz * self.iq, centre_hz + half_hz
        for frequency_hz in (emitter.frequency_hz, *(emitter.band_hz or ())):
            if frequency_hz is not None and not low_hz <= frequency_hz <= high_hz:
                raise InputError(
                    f"source {number} is at {frequency_hz:.10g} Hz, but the samples hold only "
                    f"{low_hz:.10g} to {high_hz:.10g} Hz; move it, or raise `sample_rate_hz`"
                )
        if self.iq and (emitter.file is not None or emitter.signal == "speech"):
            raise InputError(f'source {number} is sound, in a radio scene; use "noise" or "tone"')
        band_hz, seed = emitter.band_hz or (low_hz, high_hz), (self.scene.seed, number)
        if emitter.frequency_hz is not None:
            return Tone(emitter.frequency_hz, self.sample_rate_hz)
        if emitter.file is not None:
            return Clip(band_hz, Path(emitter.file), emitter.start_s)
        if self.iq or emitter.signal == "noise":
            return Noise(band_hz, seed)
        voice_hz = (min(SPEECH_BAND_HZ[0], half_hz / 10), min(SPEECH_BAND_HZ[1], 0.95 * half_hz))
        return Speech(emitter.band_hz or voice_hz, seed)
