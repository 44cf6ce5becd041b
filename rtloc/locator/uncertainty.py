"""How wrong a fit may be: from noise, and from an array that is not quite as described.

Noise is known from the eigenvalues. The array's own errors (gains, phases, positions, echoes) are
not, but they are as likely to push a wave off the manifold, where the residual shows them, as
along it, where they move the answer. So the residual measures the bias.
"""

import numpy as np

from rtloc.jit import Complexes, Reals, kernel
from rtloc.locator.algebra import inner, invert
from rtloc.locator.refine import Linear, curvature, descent, energy
from rtloc.locator.subspace import Subspace

UNSEEN_ERROR = 0.2  # each element's error, in radians and nepers, where no residual could show it
SCALE_ERROR = 0.01  # in ρ: a wrong size or speed fits perfectly


@kernel
def redundancy(size: int, count: int, width: int, rank: int) -> int:
    """How many more real equations the subspace gives than the places have coordinates."""
    return 2 * rank * (size - count) - count * width


@kernel
def unseen_variance(spare: int, size: int) -> float:
    """The variance, in each real number of a unit steering vector, of errors that `spare`
    redundant equations may have missed by chance."""
    return UNSEEN_ERROR**2 / (1 + max(spare, 0)) ** 3 / size


@kernel
def _coupling(rows: Complexes, variances: Reals) -> Complexes:
    """rows diag(variances) rowsᴴ."""
    scaled = rows.copy()
    for k in range(len(rows)):
        for i in range(len(variances)):
            scaled[k, i] *= variances[i]
    return inner(scaled, rows)


@kernel
def _spread(inverse: Reals, middle: Reals) -> Reals:
    """The diagonal of inverse middle inverse."""
    variances = np.zeros(len(inverse))
    for i in range(len(inverse)):
        for j in range(len(inverse)):
            for k in range(len(inverse)):
                variances[i] += inverse[i, j] * middle[j, k] * inverse[k, i]
    return variances


@kernel
def _array_variances(fit: Linear, step: Reals, noise: Complexes, rank: int) -> Reals:
    """For each source, the variance of each real number's error in its unit steering vector.

    It is what remains of the residual, along that source's signal, after `step` and beyond what
    `noise` explains. The factor on it is that of Student's t, for the few equations behind it.
    """
    count, size = fit.residual.shape
    width = len(step) // count
    left = fit.residual.copy()
    for row in range(count):
        for i in range(len(step)):
            for m in range(size):
                left[row, m] -= step[i] * fit.mixing[i // width, row] * fit.slopes[i, m]
    spare = redundancy(size, count, width, rank)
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
        variances[k] = max(variances[k], pooled / total) * (each + 2) / each
        variances[k] += unseen_variance(spare, size)
    return variances


@kernel
def assess(
    subspace: Subspace, places: Reals, fit: Linear, max_rho: float, sphere: bool
) -> tuple[Reals, Reals, Reals]:
    """The random error and the bias of `places`, both (K, P), and each source's power (K,).

    With H the Gauss-Newton matrix and G the covariance of the gradient, errors have the covariance
    H⁻¹ G H⁻¹. `places` need not be the free minimum: the way there is counted as bias. `sphere`
    says that |s| is 1 by definition. A power is the sum over the elements.
    """
    count, width = places.shape
    coupling = inner(fit.mixing, fit.mixing)
    inverse = curvature(fit.slopes, coupling)
    for i in range(len(inverse)):
        k, d = divmod(i, width)
        scale = coupling[k, k].real
        inverse[i, i] += 1e-9 * scale
        if sphere and d < width - 1:
            for e in range(width - 1):
                inverse[i, k * width + e] += 1e5 * scale * places[k, d] * places[k, e]
    invert(inverse)
    pull, step = descent(fit), np.zeros(len(inverse))
    for i in range(len(step)):
        for j in range(len(step)):
            step[i] += inverse[i, j] * pull[j]
    noise = _coupling(fit.mixing, subspace.noise)
    faults = _coupling(coupling, _array_variances(fit, step, noise, subspace.rank))
    random = _spread(inverse, curvature(fit.slopes, noise))
    steady = _spread(inverse, curvature(fit.slopes, faults))

    std, bias, powers = np.empty(places.shape), np.empty(places.shape), np.zeros(count)
    for k in range(count):
        for d in range(width):
            i = k * width + d
            most = 2 * max_rho if d == width - 1 else 1.0
            # What the data leave free does not move with them, so it must be owned up to apart.
            free = (1e-9 * coupling[k, k].real * inverse[i, i] * most) ** 2
            scale = SCALE_ERROR * places[k, d] * (d == width - 1)
            std[k, d] = min(np.sqrt(abs(random[i])), most)
            bias[k, d] = min(np.sqrt(abs(steady[i]) + step[i] ** 2 + scale**2 + free), most)
        for row in range(count):
            share = abs(fit.mixing[k, row]) ** 2 / subspace.weights[row]
            powers[k] += share * subspace.powers[row]
    return std, bias, powers
