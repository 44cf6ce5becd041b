"""The work of each frame, in order."""

from typing import NamedTuple

import numpy as np

from rtloc.jit import Complexes, Reals
from rtloc.separate import beams, mixture
from rtloc.separate.dereverb import Dereverberator, dereverberate
from rtloc.separate.mixture import HISTORY_FRAMES, MEMORY_FRAMES, Classes, Scratch

REFRESH_FRAMES = 8  # between M-steps: 0.18 s, about a syllable. Each costs several frames
# Beside the diffuse field. Real microphones differ by about 1 dB, which mis this much power.
SENSOR_NOISE = 0.01


class Field(NamedTuple):
    """What all classes share."""

    diffuse: Complexes  # (M, M, F): the coherence of a diffuse field
    history: Complexes  # (HISTORY_FRAMES, M, bins): the dereverberated frames, as a ring
    scratch: Scratch


def make_field(elements_m: Reals, wavenumbers: Reals, bins: int) -> Field:
    """The mixture has the lowest of the `bins`, whose `wavenumbers` (F,) are in rad/m."""
    apart_m = np.linalg.norm(elements_m[:, None] - elements_m, axis=2)[..., None]
    diffuse = np.sinc(apart_m * wavenumbers / np.pi) + SENSOR_NOISE * (apart_m == 0)
    return Field(
        diffuse.astype(np.complex64),
        np.zeros((HISTORY_FRAMES, len(elements_m), bins), np.complex64),
        mixture.make_scratch(len(elements_m), len(wavenumbers)),
    )


def advance(
    wpe: Dereverberator, field: Field, classes: Classes, spectra: Complexes, first: int
) -> Complexes:
    """The sources' spectra (K − 1, T, bins) in the new frames `spectra` (T, M, bins)."""
    out = np.empty((len(classes.power) - 1, len(spectra), spectra.shape[2]), np.complex64)
    for t, frame in enumerate(range(first, first + len(spectra))):
        slot = frame % HISTORY_FRAMES
        x = field.history[slot]
        x[:] = spectra[t]
        dereverberate(wpe, x, frame)
        classes.posterior[:, slot] = classes.weight[:, slot] = 0
        mixture.learn(classes, x, slot, 1.0, field.scratch)
        if (frame + 1) % REFRESH_FRAMES == 0:
            mixture.forget(classes, REFRESH_FRAMES)
            mixture.fit(classes, field.diffuse)
            for k in range(1, len(classes.power)):
                beams.design(classes, k, field.scratch)
        for k in range(1, len(classes.power)):
            beams.render(classes, k, x, slot, out[k - 1, t])
    return out


def revisit(field: Field, classes: Classes, first: int, end: int) -> Complexes:
    """Classify frames `first` up to `end` again, and give the last class's spectra (1, T, bins).

    The other classes first give up what they learnt from those frames, or they would keep them.
    """
    slots, last = [frame % HISTORY_FRAMES for frame in range(first, end)], len(classes.power) - 1
    ages = REFRESH_FRAMES * (end // REFRESH_FRAMES - np.arange(first, end) // REFRESH_FRAMES)
    frames = list(zip(slots, np.exp(-ages / MEMORY_FRAMES).tolist(), strict=True))
    for slot, worth in frames:
        mixture.withdraw(classes, field.history[slot], slot, worth)
    mixture.fit(classes, field.diffuse)
    for slot, worth in frames:
        mixture.learn(classes, field.history[slot], slot, worth, field.scratch)
    mixture.fit(classes, field.diffuse)
    beams.design(classes, last, field.scratch)
    out = np.empty((1, len(slots), field.history.shape[2]), np.complex64)
    for slot, spectrum in zip(slots, out[0], strict=True):
        beams.render(classes, last, field.history[slot], slot, spectrum)
    return out
