"""Random arrays with random sounds around them, and the truth about each sound."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from rtloc.array.array import SOUND_M_S, Array
from rtloc.array.geometry import Geometry
from rtloc.jit import Complexes, Reals
from rtloc.messages import Kind
from rtloc.train import sounds
from rtloc.train.disturbances import hum
from rtloc.train.rooms import TAPS, Room, diffuse_noise
from rtloc.train.sounds import RATE_HZ

FRAMES = 6 * RATE_HZ
PADDED = FRAMES + 2 * TAPS - 3200  # a size that transforms quickly
PLACES = 4  # in each room
MIXED = 3  # takes of any sounds with each array. Then comes one of machines, in the same room,
TAKES = MIXED + 2  # and one on a test bench


class Sound(NamedTuple):
    kind: Kind
    point_m: Reals  # at time 0
    turn_rad_s: float  # about the z axis
    start_s: float
    end_s: float

    def point_at_m(self, time_s: float | Reals) -> Reals:
        """Shape (..., 3)."""
        level = complex(*self.point_m[:2]) * np.exp(1j * self.turn_rad_s * np.asarray(time_s))
        return np.stack([level.real, level.imag, self.point_m[2] + 0 * level.real], axis=-1)


class Soundscape(NamedTuple):
    array: Array
    samples: Reals  # (FRAMES, M), float32
    sounds: list[Sound]


class Stage(NamedTuple):
    """An array in a room, and the places that sounds come from."""

    array: Array
    built_m: Reals  # where its elements really are
    channels: Complexes  # (M, bins) their errors
    room: Room
    points_m: Reals  # (PLACES, 3)
    responses: Sequence[Reals]  # (M, TAPS) from each


def any_stage(rng: np.random.Generator) -> Stage:
    array = _any_array(rng)
    points_m = _any_points(array.geometry, rng)
    roughness = rng.choice([0, 0.5, 1, 2])
    built_m = array.positions_m * (1 + 0.005 * roughness * rng.normal())
    built_m = built_m + rng.normal(0, 0.0004 * roughness, built_m.shape)
    room = Room.around(np.r_[built_m, points_m], rng)
    responses = [np.fft.irfft(room.response(built_m, point_m, rng)) for point_m in points_m]
    channels = _channel_errors(len(array), roughness, rng)
    return Stage(array, built_m, channels, room, points_m, responses)


def soundscapes(seed: int) -> Iterator[Soundscape]:
    """TAKES takes with one array."""
    rng = np.random.default_rng(seed)
    array, built_m, channels, _, points_m, responses = any_stage(rng)
    for take in range(MIXED + 1):
        spectra, truth = ambience(built_m, rng), list[Sound]()
        places, draw = rng.permutation(PLACES), _any_kinds if take < MIXED else _machines
        for k, kind in zip(places, draw(len(array), rng), strict=False):
            heard, made = play(kind, built_m, points_m[k], responses[k], rng)
            spectra, truth = spectra + heard, truth + made
        samples = np.fft.irfft(spectra * channels)[:, :FRAMES].T
        if rng.random() < 0.08:
            samples += hum(FRAMES, len(array), rng) * 10 ** rng.uniform(-1.5, 0.3)
        yield Soundscape(array, np.ascontiguousarray(0.01 * samples, np.float32), truth)
    yield bench(array, np.random.default_rng([seed, TAKES]))


def bench(array: Array, rng: np.random.Generator) -> Soundscape:
    """Steady sounds as in a textbook: no echoes, a perfect array, and any amount of white noise."""
    frames, truth = FRAMES // 3, list[Sound]()
    samples = rng.standard_normal((len(array), frames), np.float32) * 10 ** -(5 * rng.random() ** 2)
    wavenumbers = 2 * np.pi * np.fft.rfftfreq(2 * frames, SOUND_M_S / RATE_HZ)
    count = min(rng.choice([1, 1, 2, 3]), len(array) - 1)
    for point_m in rng.permutation(_any_points(array.geometry, rng))[:count]:
        distances_m = np.linalg.norm(array.positions_m - point_m, axis=1, keepdims=True)
        delays = (
            np.exp(-1j * np.float32(distances_m * wavenumbers)) / distances_m * distances_m.min()
        )
        heard = np.fft.irfft(np.fft.rfft(sounds.drone(2 * frames, rng)) * delays)[:, frames:]
        samples += heard * 10 ** rng.uniform(0, 0.6)
        truth.append(Sound("steady", point_m, 0.0, 0.0, frames / RATE_HZ))
    return Soundscape(array, np.ascontiguousarray(0.01 * samples.T, np.float32), truth)


def _any_array(rng: np.random.Generator) -> Array:
    count = rng.choice([2, 3, 4, 4, 4, 4, 5, 5, 6, 7, 8, 8, 8, 8, 12, 16])
    shape = rng.choice(["line", "flat", "solid"], p=[0.36, 0.47, 0.17])
    if shape == "line" or count == 2:
        length_m = min(10 ** rng.uniform(-1.7, -0.7) * (count - 1) + 0.04, 2.2)
        steps = np.arange(count) + rng.choice([0, 0.3]) * rng.uniform(-1, 1, count)
        return Array(np.outer(steps - steps.mean(), [length_m / (count - 1), 0, 0]))
    radius_m = 0.02 * np.sqrt(count / 4) * 17 ** (rng.random() ** 1.5)
    radii_m = radius_m * rng.uniform(rng.choice([0.4, 1]), 1, count)
    radii_m[0] *= count < 6 or rng.random() < 0.7  # some rings have an element at their centre
    turns = 2 * np.pi * (np.arange(count) / (count - (radii_m[0] == 0)) + rng.random())
    heights_m = radius_m * rng.uniform(0.3, 0.8) * (-1) ** np.arange(count) * (shape == "solid")
    positions_m = np.c_[radii_m * np.cos(turns), radii_m * np.sin(turns), heights_m * (count > 3)]
    return Array(positions_m - positions_m.mean(axis=0))


def _any_points(geometry: Geometry, rng: np.random.Generator) -> Reals:
    """Places (PLACES, 3) that the array can tell apart: mostly low, and a few very close."""
    span_deg, apart_deg = (68, 14) if geometry.dims == 1 else (165, 28)
    if geometry.dims > 1 and rng.random() < 0.3:  # all to one side, as from a room's corner
        span_deg = 65
    free_deg = np.sort(rng.uniform(-span_deg, span_deg - apart_deg * (PLACES - 1), PLACES))
    theta = np.radians(free_deg + apart_deg * np.arange(PLACES))
    range_m = 0.45 * 10 ** (rng.random(PLACES) ** 0.85) * max(1.0, geometry.aperture_m) ** 0.5
    highest_deg = {1: [0, 25], 2: [0, 20, 30, 30, 60], 3: [30, 30, -30]}[geometry.dims]
    elevation = np.radians(rng.random(PLACES) * rng.choice(highest_deg))
    if geometry.aperture_m > 0.5 and rng.random() < 0.75:
        k = rng.integers(PLACES)
        range_m[k] = geometry.aperture_m * 0.18 * 3.3 ** rng.random()
        elevation[k] = rng.uniform(0.6, 1.2) * (geometry.dims > 1)
        if geometry.dims == 1 and rng.random() < 0.6:  # one talker behind another
            range_m[k] = geometry.aperture_m * rng.uniform(0.5, 0.8)
            theta[k - 1], range_m[k - 1] = theta[k], range_m[k] * rng.uniform(1.5, 2.2)
            elevation[k - 1] = 0
    level = np.cos(elevation)
    return range_m[:, None] * np.c_[level * np.sin(theta), level * np.cos(theta), np.sin(elevation)]


def _any_kinds(elements: int, rng: np.random.Generator) -> list[Kind]:
    talkers, steady, impulses = (
        (rng.choice([1, 1, 2, 2, 2, 3, 3, 4]), 0, 0),
        (rng.integers(1, 4), 1, rng.random() < 0.2),
        (0, rng.choice([1, 1, 1, 2, 3]), 0),
        (rng.random() < 0.2, rng.random() < 0.2, rng.integers(1, 4)),
        (0, 0, 0),
    )[rng.choice(5, p=[0.4, 0.21, 0.22, 0.15, 0.02])]
    kinds: list[Kind] = ["steady"] * int(steady)
    kinds += ["varying"] * min(int(talkers), max(elements - 1, 1))
    kinds += ["impulse"] * int(impulses)
    return kinds


def _machines(elements: int, rng: np.random.Generator) -> list[Kind]:
    """Several at once are so rare in the other takes that the second would seem an echo."""
    kinds: list[Kind] = ["steady"] * min(int(rng.choice([1, 2, 2, 3])), max(elements - 1, 1))
    return [*kinds, "varying"] if rng.random() < 0.25 else kinds


def play(
    kind: Kind, elements_m: Reals, point_m: Reals, response: Reals, rng: np.random.Generator
) -> tuple[Complexes, list[Sound]]:
    """The spectra (M, bins) of one source at about unit power, and each spell that it sounds."""
    signal, spells_s, level_db = np.zeros(PADDED, np.float32), [(0.0, 6.0)], rng.uniform(-4, 4)
    if kind == "impulse":
        spells_s = []
        for start in RATE_HZ * (np.arange(0.4, 5, 1.3) + rng.uniform(0, 0.8, 4)):
            burst = sounds.impulse(rng)
            signal[int(start) :][: len(burst)] = burst / np.sqrt(len(burst))
            spells_s.append((start / RATE_HZ, (start + len(burst)) / RATE_HZ))
        sounding_s, level_db = 0.06 * len(spells_s), rng.uniform(-6, 15)
    else:
        if kind == "steady":
            whole, level_db = sounds.drone(FRAMES, rng), rng.uniform(-16, 4)
            spells_s = [
                [(0.0, 6.0), (rng.uniform(0.5, 2), 6.0), (0.0, 4.0)][rng.choice([0] * 8 + [1, 2])]
            ]
        else:
            whole = (sounds.talk if rng.random() < 0.88 else sounds.notes)(FRAMES, rng)
            if rng.random() < 0.5:  # turns, or single words
                edges_s = np.cumsum(10 ** rng.uniform([-0.2, -1.1] * 4, [0.4, 0.5] * 4))
                spells_s = [(on, min(off, 6.0)) for on, off in edges_s.reshape(-1, 2) if on < 5.8]
        for on, off in (np.array(spells_s) * RATE_HZ).astype(int):
            ramp = np.minimum(np.minimum(np.arange(off - on), np.arange(off - on)[::-1]) / 160, 1)
            signal[on:off] = ramp * whole[rng.integers(FRAMES - off + on + 1) :][: off - on]
        sounding_s = sum(off - on for on, off in spells_s)

    moves = (
        kind != "impulse" and rng.random() < 0.08 and np.linalg.norm(point_m) > np.ptp(elements_m)
    )
    made = [Sound(kind, point_m, moves * rng.normal(0, 0.5), *spell_s) for spell_s in spells_s]
    if moves:  # the direct wave moves, and the later echoes stay
        start = int((np.linalg.norm(point_m) + np.ptp(elements_m) + 1) / SOUND_M_S * RATE_HZ)
        response = response * (np.arange(TAPS) > start) * 0.6
    heard = np.fft.rfft(response, PADDED) * np.fft.rfft(signal)
    if moves:
        heard += np.fft.rfft(_moving(signal, elements_m, made[0]))
    energy = 2 * np.sum(heard.real**2 + heard.imag**2) / PADDED / len(heard) + 1e-30
    return heard * np.float32(10 ** (level_db / 20) * np.sqrt(sounding_s * RATE_HZ / energy)), made


def _moving(signal: Reals, elements_m: Reals, sound: Sound) -> Reals:
    fine, knots = 8 * np.fft.irfft(np.fft.rfft(signal), 8 * PADDED), np.arange(0, PADDED + 160, 160)
    distances_m = np.linalg.norm(sound.point_at_m(knots / RATE_HZ) - elements_m[:, None], axis=2)
    time, heard = np.arange(PADDED), []
    for row in distances_m:
        distance_m = np.interp(time, knots, row)
        sent = 8 * (time - distance_m / SOUND_M_S * RATE_HZ)
        heard.append(np.interp(sent, np.arange(len(fine)), fine, left=0) / distance_m)
    return np.array(heard, np.float32)


def ambience(elements_m: Reals, rng: np.random.Generator) -> Complexes:
    """The spectra of sound from all round, which may swell like babble, and of sensor noise."""
    diffuse = diffuse_noise(elements_m, PADDED, rng) * sounds.colour(PADDED, rng).astype("f4")
    if rng.random() < 0.2:
        swell = np.interp(np.arange(PADDED), np.arange(0, PADDED, 2048), rng.normal(0, 0.25, 50))
        diffuse = np.fft.rfft(np.fft.irfft(diffuse) * np.exp(swell).astype("f4"))
    hiss = rng.standard_normal((len(diffuse), 2 * diffuse.shape[1]), np.float32).view(np.complex64)
    if rng.random() < 0.15:
        hiss *= sounds.colour(PADDED, rng) * rng.uniform(0.7, 1.4, (len(hiss), 1))
    shares = [(1, 10 ** rng.uniform(-1.5, -0.3)), (0, 1)][rng.random() < 0.3]
    mixed = shares[0] * diffuse / diffuse.std() + shares[1] * hiss / hiss.std()
    level_db = -rng.uniform(7, 35) - 30 * (rng.random() < 0.06) * rng.random()
    return (mixed * 10 ** (level_db / 20) * np.sqrt(PADDED)).astype(np.complex64)


def _channel_errors(elements: int, roughness: float, rng: np.random.Generator) -> Complexes:
    """Each channel's gain, and the ripple that its housing adds, shape (M, bins)."""
    through = np.linspace(0, 1, PADDED // 2 + 1, dtype=np.float32)
    modes = np.exp(-2j * np.pi * np.outer(np.arange(1, 7, dtype="f4"), through)).astype("c8") - 1
    ripple = rng.normal(0, 0.022 * roughness, (elements, 6)).astype("f4") @ modes * np.sqrt(through)
    return (1 + ripple) * np.exp(rng.normal(0, 0.09 * roughness, (elements, 1))).astype("f4")
