"""Whether one steady peak is another's echo, from what their beams share.

An echo is a delayed copy of its source, and two machines have nothing in common. With R the
background's covariance and w the beam towards a wave a, beam p hears this much of peak q's sound,
beyond its direct wave:

    B(f) = w_pᴴ R w_q / w_qᴴ R w_q − w_pᴴ a_q

Over frequency, that transforms to an echogram. Its energy at each lag is a peak's feature both
ways: as the one that hears the others' echoes, and as the one whose echoes they hear.
"""

from typing import NamedTuple

import numpy as np

from rtloc.jit import Complexes, Integers, Reals, kernel
from rtloc.methods.fourier import Plan, bit_reversed, transform
from rtloc.wideband.features import SPANS
from rtloc.wideband.grid import Grid
from rtloc.wideband.steady import inner, multiply
from rtloc.wideband.tuning import SHORT

# In frames: early and late, then the same before the sound. The last span lies about lag 0.
_EDGES = 1 / 2 + np.array([1 / SHORT**2 - 1, 1 / SHORT - 1, 0, 1 - 1 / SHORT, 1 - 1 / SHORT**2]) / 2


class Echograms(NamedTuple):
    plan: Plan
    spans: Integers  # (N,) the span of each lag that `transform` gives
    weights: Reals  # (K,) of the bins, which sum to 1

    @classmethod
    def of(cls, grid: Grid) -> "Echograms":
        size = 1 << (len(grid.resolution) - 1).bit_length()
        spans = np.searchsorted(_EDGES, -bit_reversed(size) % size / size, "right") - 1
        return cls(Plan.of(size, 1), spans % SPANS, grid.resolution / grid.resolution.sum())


@kernel
def of_echoes(
    features: np.ndarray, echograms: Echograms, covariance: Reals, ideals: Reals, beams: Reals
) -> None:
    """Fill each peak's FEATURES `log_heard` and `log_echoed`. The rest are as in `Steady`."""
    count, lags, bins = len(features), len(echograms.spans), len(echograms.weights)
    gains, beyond = np.empty((count, bins), np.float32), np.empty_like(beams[0])
    for p in range(count):
        for k, gain in enumerate(inner(beams[p], ideals[p])):
            gains[p, k] = gain
    heard, echoed = np.zeros((count, lags), np.float32), np.zeros((count, lags), np.float32)
    shared = np.zeros((1, lags), np.complex64)
    for q in range(count):
        _beyond_direct(covariance, ideals[q], beams[q], gains[q], beyond)
        for p in range(count):
            if p != q:
                _share(beams[p], gains[p], beyond, echograms.weights, shared[0])
                parts = transform(echograms.plan, shared)
                for n in range(lags):
                    energy = parts[0, n] * parts[0, n] + parts[1, n] * parts[1, n]
                    heard[p, n], echoed[q, n] = max(heard[p, n], energy), max(echoed[q, n], energy)
    for p in range(count):
        _log_sums(heard[p], echograms.spans, features[p].log_heard)
        _log_sums(echoed[p], echograms.spans, features[p].log_echoed)


@kernel
def _beyond_direct(covariance: Reals, ideal: Reals, beam: Reals, gains: Reals, wave: Reals) -> None:
    """Fill `wave` with R w / wᴴ R w − a, where w is the `beam` over its `gains` for a."""
    multiply(covariance, beam, wave)
    scales = inner(beam, wave)
    for k in range(len(gains)):
        scales[k] = gains[k] / (scales[k] + np.float32(1e-20))
    for part in range(2):
        for v in range(ideal.shape[1]):
            for k in range(len(gains)):
                wave[part, v, k] = wave[part, v, k] * scales[k] - ideal[part, v, k]


@kernel
def _share(beam: Reals, gains: Reals, wave: Reals, weights: Reals, shared: Complexes) -> None:
    """Fill `shared` with `weights` × wᴴ `wave`, in each bin."""
    real, imag = np.zeros(len(weights), np.float32), np.zeros(len(weights), np.float32)
    for v in range(beam.shape[1]):
        a, b, c, d = beam[0, v], beam[1, v], wave[0, v], wave[1, v]
        for k in range(len(weights)):
            product = a[k] * c[k] + b[k] * d[k], a[k] * d[k] - b[k] * c[k]
            real[k] += product[0]
            imag[k] += product[1]
    for k in range(len(weights)):
        scale = weights[k] / gains[k]
        shared[k] = complex(scale * real[k], scale * imag[k])


@kernel
def _log_sums(energies: Reals, spans: Integers, logs: Reals) -> None:
    sums = np.zeros(SPANS)
    for n, span in enumerate(spans):
        sums[span] += energies[n]
    for span in range(SPANS):
        logs[span] = np.log(sums[span] + 1e-4)
