"""The narrowband PCA-MSVR model: from a signal subspace straight to every source's place.

There is one regressor for each count. Its input is the subspace's projector, which unlike the
paper's covariance does not depend on the sources' powers. Lengths are in apertures, and the
aperture in wavelengths is one more input, so one model serves a band of frequencies.
"""

import math

import numpy as np

from rtloc.jit import Complexes, Integers, Reals, kernel
from rtloc.locator.algebra import orthonormalise
from rtloc.locator.msvr import Regressor, predict
from rtloc.locator.region import Region
from rtloc.models.store import Model, obtain

RECIPE = 1  # raise this whenever `features` or rtloc.train.narrowband changes what is learnt
BAND = 0.08  # the width of one model's band, in the logarithm of frequency
MAX_COUNT = 3


class Guesser:
    """The model of one region."""

    def __init__(self, region: Region, model: Model) -> None:
        self._aperture = region.aperture
        self._detuning = math.log(region.aperture) / BAND - band_of(region)
        self._seen = model["seen"]
        counts = range(1, min(MAX_COUNT, len(region.elements) - 1) + 1)
        self.regressors = {count: Regressor.of(model, f"{count}_") for count in counts}

    @classmethod
    def of(cls, region: Region, background: bool = False) -> "Guesser | None":
        """None while the model is training in the background."""
        array, geometry, band = region.array, region.array.geometry, band_of(region)
        spec = {
            "recipe": RECIPE,
            "band": band,
            "elements": geometry.elements_m / geometry.aperture_m,
            "axes": geometry.axes,
            "sector_deg": array.theta_deg and region.sector_deg,
            "range": array.range_m
            and np.append(array.range_m, geometry.centre_m) / geometry.aperture_m,
        }

        def train() -> Model:
            from rtloc.train.narrowband import train

            return train(Region(array, geometry.aperture_m / math.exp(BAND * band)))

        model = obtain("narrowband", spec, train, background)
        return None if model is None else cls(region, model)

    @staticmethod
    def rehearse(signal: Complexes) -> None:
        """Compile the kernels, with or without a model."""
        row, table = np.zeros(1, np.float32), np.zeros((1, 1), np.float32)
        _places(
            Regressor(row, table, table, table, row), features(signal, np.arange(1), 0.0), 1, 1.0
        )

    def guess(self, signal: Complexes) -> Reals:
        """The places (K, P) for the K rows of `signal`; K must be in `regressors`."""
        inputs = features(signal, self._seen, self._detuning)
        return _places(self.regressors[len(signal)], inputs, len(signal), self._aperture)


def band_of(region: Region) -> int:
    return round(math.log(region.aperture) / BAND)


@kernel
def features(signal: Complexes, seen: Integers, detuning: float) -> Reals:
    """The upper triangle of the projector on `signal`'s rows, at the elements `seen`.

    Real parts lie on and above the diagonal and imaginary parts below it. `detuning`, from −½ to ½
    across the model's band, comes last.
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
def _places(regressor: Regressor, inputs: Reals, count: int, aperture: float) -> Reals:
    outputs = predict(regressor, inputs)
    places = np.empty((count, len(outputs) // count))
    for k in range(count):
        for d in range(places.shape[1]):
            places[k, d] = outputs[k * places.shape[1] + d]
        places[k, -1] /= aperture
    return places
