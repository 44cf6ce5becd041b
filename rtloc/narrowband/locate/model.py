"""The narrowband PCA-MSVR model: from a signal subspace straight to every source's place.

There is one regressor for each count. Its input is the subspace's projector, which unlike the
paper's covariance does not depend on the sources' powers. Lengths are in apertures, and the
aperture in wavelengths is one more input, so one model serves a band of frequencies.
"""

import math
from typing import NamedTuple

import numpy as np

from rtloc.array.array import Array
from rtloc.jit import Complexes, Integers, Reals, kernel
from rtloc.methods.algebra import orthonormalise
from rtloc.methods.msvr import Regressor, predict
from rtloc.models.store import Model, obtain
from rtloc.narrowband.locate.region import Region

RECIPE = 2  # raise this whenever `features` or rtloc.train.narrowband changes what is learnt
BAND = 0.08  # the width of one model's band, in the logarithm of frequency
MAX_COUNT = 3


class Guesser(NamedTuple):
    """The model for one count, at one frequency."""

    regressor: Regressor
    seen: Integers  # the elements that it looks at
    detuning: float  # from −½ to ½ across the model's band


def guessers(array: Array, region: Region, background: bool = False) -> dict[int, Guesser]:
    """The model for each count that has one; none while they train in the background."""
    position = math.log(region.aperture) / BAND
    band = round(position)
    limits = array.range_m and [region.near, region.far, *region.centre]
    spec = {
        "recipe": RECIPE,
        "band": band,
        "elements": region.elements / region.aperture,
        "axes": region.axes,
        "sector_deg": [region.first_deg, region.width_deg],
        "range": limits and np.divide(limits, region.aperture),
    }

    def train() -> Model:
        from rtloc.train.narrowband import train

        return train(array, array.geometry.aperture_m / math.exp(BAND * band))

    if (model := obtain("narrowband", spec, train, background)) is None:
        return {}
    return {
        count: Guesser(Regressor.of(model, f"{count}_"), model["seen"], position - band)
        for count in trained_counts(array)
    }


def trained_counts(array: Array) -> range:
    return range(1, min(MAX_COUNT, len(array) - 1) + 1)


@kernel
def features(signal: Complexes, seen: Integers, detuning: float) -> Reals:
    """The upper triangle of the projector on `signal`'s rows at the elements `seen`; `detuning`.

    In the square that is flattened, real parts lie on and above the diagonal, imaginary ones below.
    """
    size = len(seen)
    basis = np.empty((len(signal), size), np.complex128)
    for k in range(len(signal)):
        for m in range(size):
            basis[k, m] = signal[k, seen[m]]
    orthonormalise(basis)
    values = np.empty(size * size + 1)
    for m in range(size):
        for n in range(m, size):
            entry = 0j
            for k in range(len(basis)):
                entry += basis[k, m] * basis[k, n].conjugate()
            values[n * size + m] = entry.imag
            values[m * size + n] = entry.real
    values[-1] = detuning / 4  # on the scale of the others
    return values


@kernel
def guess(region: Region, guesser: Guesser, signal: Complexes) -> Reals:
    """The places (K, P) for the K rows of `signal`."""
    outputs = predict(guesser.regressor, features(signal, guesser.seen, guesser.detuning))
    places = np.empty((len(signal), region.dims + 1))
    for k in range(len(places)):
        first, length = k * (region.dims + 1), 1.0
        if region.dims == 3:
            length = np.sqrt(
                outputs[first] ** 2 + outputs[first + 1] ** 2 + outputs[first + 2] ** 2
            )
        for d in range(region.dims):
            places[k, d] = outputs[first + d] / length
        places[k, -1] = outputs[first + region.dims] / region.aperture
    return places
