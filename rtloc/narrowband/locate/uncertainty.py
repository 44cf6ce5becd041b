"""How wrong a fit may be: from noise, and from an array that is not quite as described.

Noise is known from the eigenvalues. The array's own errors (gains, phases, positions, echoes) are
not, but they are as likely to push a wave off the manifold, where the residual shows them, as
along it, where they move the answer. So the residual measures the bias.
"""

from typing import NamedTuple

import numpy as np

from rtloc.jit import Complexes, Integers, Reals, kernel
from rtloc.methods.algebra import inner, invert
from rtloc.narrowband.locate.refine import (
    FIXED_RANGE,
    ON_RIM,
    Linearisation,
    energy,
    gauss_newton,
    negative_gradient,
    regularise,
)
from rtloc.narrowband.locate.region import Region
from rtloc.narrowband.locate.subspace import Subspace

UNDETECTED_ERROR = 0.2  # an element's, in radians and nepers, where no residual could show it
RIDGE = 1e-9  # keeps the inverse finite where the data leave a coordinate free
INFLATION = 1.2  # echoes and coupling lie along the manifold more often than chance would have it
SCALE_ERROR = 0.01  # in ρ: a wrong size or speed fits perfectly


class Located(NamedTuple):
    """K sources. `std` and `bias` are as in a `Fix`."""

    places: Reals  # (K, P)
    std: Reals
    bias: Reals
    powers: Reals  # (K,), summed over the elements
    waves: Complexes  # (K, M), of unit length
    is_ambiguous: bool = False  # whether a grating lobe fits one of them as well


def degrees_of_freedom(region: Region, subspace: Subspace, constraints: Integers) -> int:
    """How many more real equations the subspace gives than the places have unknowns."""
    spare = 2 * subspace.rank * (len(region.elements) - len(constraints))
    for flags in constraints.tolist():
        spare -= region.dims + 1 - (flags & FIXED_RANGE > 0) - (flags & ON_RIM > 0)
    return spare


@kernel
def inflation(equations: float) -> float:
    """The factor on a variance measured from so few `equations`, for the tails of Student's t."""
    return INFLATION * (equations + 6) / equations


@kernel
def undetected_variance(spare: int, size: int) -> float:
    """The variance, in each real number of a unit steering vector, of errors that `spare`
    redundant equations may have missed by chance."""
    return UNDETECTED_ERROR**2 / (1 + max(spare, 0)) ** 3 / size


@kernel
def _coupling(rows: Complexes, variances: Reals) -> Complexes:
    """rows diag(variances) rowsᴴ."""
    scaled = rows.copy()
    for k in range(len(rows)):
        for i in range(len(variances)):
            scaled[k, i] *= variances[i]
    return inner(scaled, rows)


@kernel
def _sandwich(inverse: Reals, middle: Reals) -> Reals:
    """The diagonal of inverse middle inverse."""
    variances = np.zeros(len(inverse))
    for i in range(len(inverse)):
        for j in range(len(inverse)):
            for k in range(len(inverse)):
                variances[i] += inverse[i, j] * middle[j, k] * inverse[k, i]
    return variances


@kernel
def _array_variances(
    fit: Linearisation, step: Reals, noise: Complexes, rank: int, spare: int
) -> Reals:
    """For each source, the variance of each real number's error in its unit steering vector.

    It is what remains of the residual, along that source's signal, after `step` and beyond what
    `noise` explains.
    """
    count, size = fit.residual.shape
    width = len(step) // count
    left = fit.residual.copy()
    for row in range(count):
        for i in range(len(step)):
            for m in range(size):
                left[row, m] -= step[i] * fit.mixing[i // width, row] * fit.slopes[i, m]
    each = max(spare / rank, 1.0)
    left_products, coupling = inner(left, left), inner(fit.mixing, fit.mixing)
    variances, pooled, total = np.empty(count), 0.0, 0.0
    for k in range(count):
        excess = -noise[k, k].real
        for i in range(count):
            for j in range(count):
                along = fit.mixing[k, i].conjugate() * left_products[i, j] * fit.mixing[k, j]
                excess += along.real / each
        exposure = energy(coupling[k : k + 1])
        variances[k] = max(excess / exposure, 0.0)
        pooled, total = pooled + variances[k] * coupling[k, k].real, total + coupling[k, k].real
    for k in range(count):  # gains and positions are wrong for every source alike
        variances[k] = max(variances[k], pooled / total) * inflation(each)
        variances[k] += undetected_variance(spare, size)
    return variances


def with_errors(
    region: Region, subspace: Subspace, places: Reals, fit: Linearisation, constraints: Integers
) -> Located:
    """The sources at `places`, with their errors by the sandwich formula (Huber, 1967).

    With H the Gauss-Newton matrix and G the covariance of the gradient, errors have the covariance
    H⁻¹ G H⁻¹. Whatever `constraints` hold is taken as known. `places` need not be the minimum: the
    way there is counted as bias.
    """
    spare, limits = degrees_of_freedom(region, subspace, constraints), region.least_bias
    errors = _errors(subspace, places, fit, constraints, spare, limits, region.max_rho)
    return Located(places.copy(), *errors, fit.waves)


@kernel
def _errors(
    subspace: Subspace,
    places: Reals,
    fit: Linearisation,
    constraints: Integers,
    spare: int,
    least_bias: Reals,
    max_rho: float,
) -> tuple[Reals, Reals, Reals]:
    """The `std`, `bias` and `powers` of `Located`."""
    count, width = places.shape
    coupling = inner(fit.mixing, fit.mixing)
    inverse = gauss_newton(fit.slopes, coupling)
    regularise(inverse, places, constraints, 0.0)
    for i in range(len(inverse)):
        inverse[i, i] += RIDGE * coupling[i // width, i // width].real
    invert(inverse)
    downhill, step = negative_gradient(fit), np.zeros(len(inverse))
    for i in range(len(step)):
        for j in range(len(step)):
            step[i] += inverse[i, j] * downhill[j]
    noise = _coupling(fit.mixing, subspace.noise)
    faults = _coupling(coupling, _array_variances(fit, step, noise, subspace.rank, spare))
    random = _sandwich(inverse, gauss_newton(fit.slopes, noise))
    steady = _sandwich(inverse, gauss_newton(fit.slopes, faults))

    std, bias, powers = np.empty(places.shape), np.empty(places.shape), np.zeros(count)
    for k in range(count):
        for d in range(width):
            i = k * width + d
            most = 2 * max_rho if d == width - 1 else 1.0
            # What the data leave free does not move with them, so it is added apart.
            free = (RIDGE * coupling[k, k].real * inverse[i, i] * most) ** 2
            scale = SCALE_ERROR * places[k, d] * (d == width - 1)
            std[k, d] = min(np.sqrt(abs(random[i])), most)
            biased = np.sqrt(abs(steady[i]) + step[i] ** 2 + scale**2 + free)
            bias[k, d] = min(max(biased, least_bias[d]), most)
        for row in range(count):
            share = abs(fit.mixing[k, row]) ** 2 / subspace.weights[row]
            powers[k] += share * subspace.powers[row]
    return std, bias, powers
