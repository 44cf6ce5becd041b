"""Training the model of `rtloc.narrowband.locate.model` on simulated scenes."""

from functools import partial

import numpy as np

from rtloc.array.array import Array
from rtloc.array.wavefront import all_paths_m
from rtloc.jit import Integers, Reals
from rtloc.models.progress import steps
from rtloc.models.recipe import Model, Recipe
from rtloc.narrowband.locate.model import LOG_BAND, features, model_aperture
from rtloc.narrowband.locate.region import Region
from rtloc.narrowband.locate.response import learnt_factors
from rtloc.train.msvr import fit
from rtloc.train.scenes import random_places
from rtloc.train.situations import draw_wishart

SIZES = {1: (3000, 256), 2: (12000, 896), 3: (12000, 896)}  # count: scenes, support vectors
MAX_SEEN = 12  # a larger array has more beams than a model can learn, so it sees only the middle
SNAPSHOTS = 1024
SNR_DB = (6.0, 20.0)
GAIN_ERROR_DB, PHASE_ERROR_DEG = 0.5, 4.0  # the deviations of a calibrated KrakenSDR's channels


def recipe(array: Array, region: Region) -> Recipe:
    """Arrays of one shape share a model, if they are about as many wavelengths across."""
    aperture = model_aperture(region)
    limits = array.range_m and [region.near, region.far, *region.centre]
    spec = {
        "aperture": np.log(aperture),
        "elements": region.elements / region.aperture,
        "axes": region.axes,
        "sector_deg": [region.first_deg, region.width_deg],
        "range": limits and np.divide(limits, region.aperture),
    }
    central = region.at(array.geometry.aperture_m / aperture)
    # Errors would halve the precision in range of a model that is confined to a few ranges.
    return Recipe("narrowband", partial(train, array, central, not array.range_m), spec)


def trained_counts(array: Array) -> list[int]:
    return [count for count in SIZES if count < len(array)]


def train(array: Array, region: Region, channel_errors: bool) -> Model:
    """A regressor for each count, over the band that is centred on the region's wavelength."""
    seen = _middle(region.elements)
    model: Model = {"seen": seen}
    for count in steps(trained_counts(array)):
        scenes, supports = SIZES[count]
        rng = np.random.default_rng(count)
        places = random_places(array, region, scenes, count, rng)
        inputs = _observe(region, seen, places, channel_errors, rng)
        places[..., -1] *= region.aperture
        regressor = fit(
            inputs,
            places.reshape(scenes, -1),
            components=64,
            gamma=0.5,
            penalty=3000.0,
            epsilon=0.001,
            supports=supports,
            iterations=3,
        )
        model |= regressor.arrays(f"{count}_")
    return model


def _middle(elements: Reals) -> Integers:
    """The most central element and its nearest neighbours."""
    central = elements[np.linalg.norm(elements, axis=1).argmin()]
    return np.sort(np.linalg.norm(elements - central, axis=1).argsort(kind="stable")[:MAX_SEEN])


def _observe(
    region: Region, seen: Integers, places: Reals, channel_errors: bool, rng: np.random.Generator
) -> Reals:
    """Each scene's features, at a random frequency in the band and a random SNR."""
    (scenes, count, width), elements = places.shape, region.elements[seen]
    detuning = rng.uniform(-0.55, 0.55, (scenes,))
    paths = all_paths_m(elements, places.reshape(-1, width)).reshape(scenes, count, -1)
    waves = np.exp(-2j * np.pi * paths * np.exp(LOG_BAND * detuning)[:, None, None])
    waves /= np.maximum(1 + places[..., -1:] * paths, 1e-3)
    if region.learnt:
        factors = learnt_factors(region.learnt, places.reshape(-1, width))
        waves *= factors[:, seen].reshape(waves.shape)
    if channel_errors:  # from none to all of them, since arrays differ
        errors = rng.standard_normal((scenes, 1, len(seen), 2)) * rng.random((scenes, 1, 1, 1))
        waves *= np.exp(
            errors @ [GAIN_ERROR_DB * np.log(10) / 20, 1j * np.radians(PHASE_ERROR_DEG)]
        )
    power = 10 ** (rng.uniform(*SNR_DB, (scenes, 1, 1)) / 10)
    expected = power * waves.mT @ waves.conj() + np.eye(len(elements))
    vectors = np.linalg.eigh(draw_wishart(rng, expected, SNAPSHOTS)).eigenvectors
    signals, every = vectors[..., -count:].mT.copy(), np.arange(len(elements))
    return np.array([features(signals[n], every, detuning[n]) for n in range(scenes)])
