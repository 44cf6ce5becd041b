"""The narrowband PCA-MSVR model: from a signal subspace straight to every source's place.

There is one regressor for each count. Its input is the subspace's projector, which unlike the
paper's covariance does not depend on the sources' powers. Lengths are in apertures, and the
aperture in wavelengths is one more input, so one model serves a band of frequencies.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from rtloc.jit import Complexes, Integers, Reals, kernel
from rtloc.methods.algebra import orthonormalise
from rtloc.methods.msvr import Regressor, predict
from rtloc.narrowband.locate.region import Region

LOG_BAND = 0.08  # the width of one model's band, in the logarithm of frequency


class Predictor(NamedTuple):
    """The model for one count."""

    regressor: Regressor
    seen: Integers  # the elements that it looks at
    aperture: float  # in wavelengths, at the middle of its band


def model_aperture(region: Region) -> float:
    """The aperture, in wavelengths, at the middle of the band of models that holds `region`."""
    return math.exp(LOG_BAND * round(math.log(region.aperture) / LOG_BAND))


def predictors(model: Mapping[str, Any], aperture: float) -> dict[int, Predictor]:
    """For each count that a stored model has."""
    counts = [int(key.partition("_")[0]) for key in model if key.endswith("_offset")]
    return {n: Predictor(Regressor.of(model, f"{n}_"), model["seen"], aperture) for n in counts}


@kernel
def features(signal: Complexes, seen: Integers, detuning: float) -> Reals:
    """The upper triangle of the projector on `signal`'s rows at the elements `seen`; `detuning`.

    In the square that is flattened, real parts lie on and above the diagonal, imaginary ones below.
    `detuning` runs from −½ to ½ across the model's band.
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


def predict_places(region: Region, predictor: Predictor, signal: Complexes) -> Reals:
    """The places (K, P) for the K rows of `signal`."""
    detuning = math.log(region.aperture / predictor.aperture) / LOG_BAND
    outputs = predict(predictor.regressor, features(signal, predictor.seen, detuning))
    places = outputs.reshape(len(signal), -1)
    places[:, -1] /= region.aperture
    if region.dims == 3:
        places[:, :-1] /= np.linalg.norm(places[:, :-1], axis=1, keepdims=True)
    return places
