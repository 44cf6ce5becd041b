"""Random rooms with several machines in them, which are not always points."""

from collections.abc import Iterator

import numpy as np

from rtloc.jit import Complexes
from rtloc.train import sounds
from rtloc.train.soundscapes import (
    FRAMES,
    PADDED,
    PLACES,
    Sound,
    Soundscape,
    Stage,
    ambience,
    any_stage,
    play,
)

TAKES = 4


def machine_rooms(seed: int) -> Iterator[Soundscape]:
    """TAKES takes, or none on two elements. Some have a talker, or a machine that changes."""
    rng = np.random.default_rng([seed, TAKES])
    stage = any_stage(rng)
    if len(stage.array) < 3:
        return
    responses, noise = [_spread(stage, k, rng) for k in range(PLACES)], ambience(stage.built_m, rng)
    for _ in range(TAKES):
        spectra, truth = noise * np.float32(2 ** rng.uniform(-1, 1)), list[Sound]()
        machines = min(rng.choice([1, 1, 1, 2, 2, 2, 2, 3, 3, 4]), len(stage.array) - 1)
        for n, k in enumerate(rng.permutation(PLACES)[: machines + (rng.random() < 0.2)]):
            where = stage.built_m, stage.points_m[k], stage.responses[k]
            if n == machines or rng.random() < 0.25:
                heard, made = play("varying" if n == machines else "steady", *where, rng)
            else:
                heard = _running(responses[k], rng)
                made = [Sound("steady", stage.points_m[k], 0.0, 0.0, FRAMES / sounds.RATE_HZ)]
            spectra, truth = spectra + heard, truth + made
        samples = np.fft.irfft(spectra * stage.channels)[:, :FRAMES].T
        yield Soundscape(stage.array, np.ascontiguousarray(0.01 * samples, np.float32), truth)


def _spread(stage: Stage, k: int, rng: np.random.Generator) -> Complexes:
    """The response (M, bins) to a machine at place `k`.

    Its other side may make a noise of its own, here the same one half a take later. That comes from
    no new direction, so only its echoes stay in a remainder, as they do if the room changes.
    """
    point_m, response = stage.points_m[k], np.fft.rfft(stage.responses[k], PADDED)
    if rng.random() < 0.6:
        return response
    side_m = point_m + rng.normal(0, 0.03, 3) * np.linalg.norm(point_m)
    other = np.fft.rfft(np.fft.irfft(stage.room.response(stage.built_m, side_m, rng)), PADDED)
    return response + (rng.random() * (-1) ** np.arange(other.shape[1])).astype("f4") * other


def _running(response: Complexes, rng: np.random.Generator) -> Complexes:
    """The spectra of a machine that is always on, at about unit power. Most make a noise."""
    sound = (sounds.noise if rng.random() < 0.6 else sounds.drone)(PADDED, rng)
    heard = response * np.fft.rfft(sound).astype("c8")
    rms = np.linalg.norm(heard) * np.sqrt(2 / len(heard)) / PADDED
    return heard * np.float32(10 ** rng.uniform(-0.4, 0.1) / rms)
