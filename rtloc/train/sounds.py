"""Random sounds of every kind, at unit power, for training the wideband classifier."""

import numpy as np

from rtloc.jit import Reals

RATE_HZ = 16_000


def talk(frames: int, rng: np.random.Generator) -> Reals:
    """One voice: vowels, fricatives and stops in syllables, with stress and short pauses."""
    pitch_hz, tilt = rng.uniform(85, 250), rng.uniform(0.6, 1.9)
    breath, hiss = 10 ** rng.uniform(-1.4, -0.4), 10 ** rng.uniform(-1.3, -0.2)
    sound, start = np.zeros(frames + RATE_HZ), 0
    while start < frames:
        stress = 10 ** rng.normal(0, 0.22)
        if rng.random() < 0.6:
            consonant = _fricative(rng) if rng.random() < 0.6 else _burst(rng, 0.002, 0.015)
            sound[start : start + len(consonant)] += hiss * stress * consonant
            start += int(len(consonant) * rng.uniform(0.5, 1))
        vowel = _vowel(rng, pitch_hz * rng.uniform(0.8, 1.25), tilt, breath)
        sound[start : start + len(vowel)] += stress * vowel
        start += int(len(vowel) * rng.uniform(0.7, 1))
        start += int(
            RATE_HZ * rng.choice([0, 0.05, 0.25], p=[0.55, 0.35, 0.1]) * rng.uniform(0.5, 1.5)
        )
    return _unit(sound[:frames])


def notes(frames: int, rng: np.random.Generator) -> Reals:
    """Music, beeps or birdsong: a train of notes, held or gliding, with one or many partials."""
    lowest_hz, glide = 10 ** rng.uniform(2.1, 3.5), rng.choice([0, 0.02, 0.6])
    partials, note_s = rng.choice([1, 3, 12]), 10 ** rng.uniform(-1.1, -0.5)
    sound, start = np.zeros(frames + RATE_HZ), 0
    while start < frames:
        through = np.linspace(0, 1, int(RATE_HZ * note_s * rng.uniform(0.6, 1.6)))
        pitch_hz = lowest_hz * rng.uniform(1, 1.6) * (1 + glide * rng.uniform(-0.7, 1.5) * through)
        phase = 2 * np.pi * np.cumsum(pitch_hz) / RATE_HZ
        note = sum(
            np.sin(n * phase) * (n * pitch_hz < RATE_HZ / 2) / n for n in range(1, partials + 1)
        )
        sound[start : start + len(through)] += note * _envelope(through, rng.uniform(0.02, 0.5))
        start += int(len(through) * rng.uniform(0.9, 1.8))
    return _unit(sound[:frames])


def impulse(rng: np.random.Generator) -> Reals:
    """A click, a clap, a knock or a ping, over within some tens of milliseconds."""
    if rng.random() < 0.85:
        return _burst(rng, 0.0003, 0.018)
    time_s = np.arange(rng.integers(20, 700)) / RATE_HZ
    sweep = rng.uniform(800, 5000) + rng.uniform(-300, 2000) * time_s / time_s[-1]
    return _unit(np.hanning(len(time_s)) * np.sin(2 * np.pi * sweep * time_s))


def drone(frames: int, rng: np.random.Generator) -> Reals:
    """A steady sound: noise, a machine's harmonics, both together as in a fan, or one tone."""
    choice = rng.random()
    if choice < 0.25:
        hz = 10 ** rng.uniform(2.55, 3.7)
        return harmonics(frames, rng, hz, hz)
    fundamental_hz = 10 ** rng.uniform(1.65, 2.65)
    top_hz = max(fundamental_hz * rng.uniform(4, 25), 550)
    if choice < 0.45:
        return harmonics(frames, rng, fundamental_hz, top_hz)
    lines = harmonics(frames, rng, fundamental_hz, top_hz) if choice < 0.7 else 0
    return _unit(noise(frames, rng) + rng.uniform(0.1, 0.8) * lines)


def harmonics(frames: int, rng: np.random.Generator, fundamental_hz: float, top_hz: float) -> Reals:
    orders = np.arange(1, min(top_hz, 7500) // fundamental_hz + 1)
    amplitudes = rng.uniform(0.3, 1, len(orders)) * orders ** -rng.uniform(0, 1)
    cycle = np.fft.irfft(np.r_[0, amplitudes * np.exp(2j * np.pi * rng.random(len(orders)))], 8192)
    return _unit(cycle[(np.arange(frames) * (8192 * fundamental_hz / RATE_HZ)).astype(int) % 8192])


def noise(frames: int, rng: np.random.Generator) -> Reals:
    """White to brown, or now and then in a band."""
    if rng.random() < 0.2:
        low_hz = 10 ** rng.uniform(2.3, 3.6)
        return _filtered(rng.standard_normal(frames), low_hz, low_hz * rng.uniform(1.3, 5))
    spectrum = np.fft.rfft(rng.standard_normal(frames))
    return _unit(np.fft.irfft(spectrum * colour(frames, rng), frames))


def colour(frames: int, rng: np.random.Generator) -> Reals:
    """A random falling amplitude spectrum, for the `rfft` of so many frames."""
    frequencies_hz = np.fft.rfftfreq(frames, 1 / RATE_HZ)
    return np.maximum(frequencies_hz / 100, 1) ** -rng.uniform(0, 0.9)


def _vowel(rng: np.random.Generator, pitch_hz: float, tilt: float, breath: float) -> Reals:
    """Glottal pulses and breath, through formants that glide from one vowel to another."""
    through = np.linspace(0, 1, 128 * rng.integers(9, 33))
    pitches_hz = pitch_hz * (1 + rng.normal(0, 0.12) * through + rng.normal(0, 0.08) * through**2)
    periods = np.cumsum(np.abs(pitches_hz)) / RATE_HZ
    instants = np.interp(np.arange(1, periods[-1]), periods, np.arange(len(periods)))
    pulses = np.zeros(len(through) + 1)
    pulses[instants.astype(int)] = 1 - instants % 1
    pulses[instants.astype(int) + 1] = instants % 1
    hz = np.fft.rfftfreq(len(through), 1 / RATE_HZ)
    source = np.fft.rfft(pulses[:-1]) / np.hypot(1, hz / 600) ** tilt
    whisper = np.fft.rfft(rng.standard_normal(len(through))) * (pitch_hz / RATE_HZ) ** 0.5
    source += breath * whisper / np.hypot(1, hz / 1500) ** (tilt / 2) / 3
    ends = []
    for _ in range(2):
        formants_hz = rng.uniform([250, 850, 2200, 3300], [850, 2300, 3200, 4500])
        tract = sum(1 / (1 + 1j * (hz - f) / (50 + f / 25)) for f in formants_hz)
        ends.append(np.fft.irfft(source * (tract + 0.05)))
    glided = (1 - through) * ends[0] + through * ends[1]
    return _unit(glided * _envelope(through, rng.uniform(0.05, 0.5)))


def _fricative(rng: np.random.Generator) -> Reals:
    through = np.linspace(0, 1, 128 * rng.integers(5, 18))
    hiss = _filtered(rng.standard_normal(len(through)), rng.uniform(1200, 5000), 7500)
    return _unit(hiss * _envelope(through, rng.uniform(0.2, 0.7)))


def _burst(rng: np.random.Generator, quickest_s: float, slowest_s: float) -> Reals:
    """Noise that starts at once and dies away, through a causal band-pass filter."""
    decay = RATE_HZ * quickest_s * (slowest_s / quickest_s) ** rng.random()
    time = np.arange(128 * (int(4 * decay) // 128 + 2))
    burst = rng.standard_normal(len(time)) * np.exp(-time / decay)
    return _filtered(burst, rng.uniform(100, 700), 10 ** rng.uniform(3, 4))


def _filtered(sound: Reals, low_hz: float, high_hz: float) -> Reals:
    """Through second-order Butterworth high-pass and low-pass filters."""
    s = 1j * np.fft.rfftfreq(len(sound), 1 / RATE_HZ)
    low, high = s / low_hz, s / high_hz
    response = low**2 / (1 + 2**0.5 * low + low**2) / (1 + 2**0.5 * high + high**2)
    return _unit(np.fft.irfft(np.fft.rfft(sound) * response, len(sound)))


def _envelope(through: Reals, attack: float) -> Reals:
    return np.sin(np.pi / 2 * np.minimum(np.minimum(through / attack, (1 - through) / 0.3), 1)) ** 2


def _unit(sound: Reals) -> Reals:
    return sound / np.sqrt(np.mean(sound**2) + 1e-30)
