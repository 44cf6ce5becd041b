"""Each bin's power once the background is whitened:  xᴴ (C + λ I)⁻¹ x,  for its covariance C.

A fan comes from few directions, so a word from another stands out of this though it adds little to
the plain power. The fan's own swells do not. C + λ I is factored as L D Lᴴ, for all bins at once.
"""

from typing import NamedTuple

import numpy as np

from rtloc.jit import Complexes, Integers, Reals, kernel
from rtloc.jit.memory import padded_zeros
from rtloc.wideband.background import add_product


class Factor(NamedTuple):
    """For V elements and K bins, or a few more. Real and imaginary parts are on the first axis."""

    lower: Reals  # (2, V, V, K) L D
    pivots: Reals  # (V, K) −1 / D
    freedom: Reals  # (K,) tr((C + λ I)⁻¹ C): in how many dimensions the background lies
    row: Reals  # (2, V, K) room for xᴴ

    @classmethod
    def identity(cls, size: int, bins: int) -> "Factor":
        lower, row = padded_zeros((2, size, size, bins), "f4"), padded_zeros((2, size, bins), "f4")
        pivots = padded_zeros((size, bins), "f4")
        pivots[:] = -1
        return cls(lower, pivots, np.full(bins, size, "f4"), row)


@kernel
def factorise(factor: Factor, covariance: Reals, frames: int) -> None:
    """Of a `covariance` (2, V, V, K) over so many `frames`, which set λ = V / frames.

    That is about the variance of a sample covariance's eigenvalues, by Marchenko and Pastur's law.
    """
    lower, pivots, freedom, row = factor
    size, bins = len(pivots), len(freedom)
    loading = np.float32(size / frames)
    for i in range(size):
        for j in range(i + 1):
            for k in range(bins):
                lower[0, i, j, k] = covariance[0, i, j, k] + loading * np.float32(i == j)
                lower[1, i, j, k] = covariance[1, i, j, k]
            _eliminate(factor, lower[0, i], lower[1, i], 0, j)
        for k in range(bins):
            pivots[i, k] = np.float32(-1) / lower[0, i, i, k]
    for k in range(bins):
        freedom[k] = size
    for i in range(size):  # less λ times each diagonal entry of the inverse
        for j in range(i, size):
            for k in range(bins):
                row[0, j, k], row[1, j, k] = i == j, 0
        _subtract_form(factor, i, loading, freedom)


@kernel
def whitened_powers(
    factor: Factor, spectrum: Complexes, voters: Integers, first: int, gains: Reals, powers: Reals
) -> None:
    """Fill `powers` (K,) from the `first` bin of `spectrum` on. The background keeps its own."""
    for v, voter in enumerate(voters):
        real, imag, values = factor.row[0, v], factor.row[1, v], spectrum[voter, first:]
        for k in range(len(powers)):
            real[k], imag[k] = gains[v] * values[k].real, -gains[v] * values[k].imag
    for k in range(len(powers)):
        powers[k] = 0
    _subtract_form(factor, 0, np.float32(-1), powers)
    for k in range(len(powers)):
        powers[k] /= factor.freedom[k]


@kernel
def _subtract_form(factor: Factor, first: int, scale: np.float32, totals: Reals) -> None:
    """totals −= scale × xᴴ (C + λ I)⁻¹ x, for the xᴴ in `row`, which is 0 before `first`."""
    real, imag = factor.row[0], factor.row[1]
    for j in range(first, len(real)):
        _eliminate(factor, real, imag, first, j)
        for k in range(len(totals)):
            square = real[j, k] * real[j, k] + imag[j, k] * imag[j, k]
            totals[k] += scale * factor.pivots[j, k] * square


@kernel
def _eliminate(factor: Factor, real: Reals, imag: Reals, first: int, j: int) -> None:
    """Take from entry `j` of a row (V, K) what the columns from `first` up to it explain."""
    for i in range(first, j):
        c, d = factor.lower[0, j, i], factor.lower[1, j, i]
        add_product(real[j], imag[j], factor.pivots[i], real[i], imag[i], c, d)
