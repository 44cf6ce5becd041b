"""Ways to move a trial place towards the source whose cells are focused on it.

Each measures the path error that is left at every element, and `take_step` turns that into a step.
"""

from typing import NamedTuple

import numpy as np

from rtloc.array.wavefront import path_jacobian
from rtloc.jit import Complexes, Integers, Reals, kernel
from rtloc.methods.algebra import invert
from rtloc.methods.eigen import eigenpairs
from rtloc.methods.msvr import Regressor, predict
from rtloc.wideband.focus import Group, covariance
from rtloc.wideband.tuning import MOST_COSINE, RHO_RIDGE_M4


class PhaseModel(NamedTuple):
    """PCA-MSVR from a focused covariance to the phase that is left, at any frequency."""

    regressor: Regressor
    shapes: Reals  # (K, V): the leading ways in which the paths can change; its outputs weigh them


@kernel
def features(matrix: Complexes) -> Reals:
    """The upper triangle of the projector on the principal eigenvector, shape (V (V − 1),).

    A focused wave is nearly in phase, so power iteration starts from that.
    """
    size = len(matrix)
    vector = np.ones(size, np.complex128)
    for _ in range(4):
        image, energy = np.zeros(size, np.complex128), 1e-30
        for i in range(size):
            for j in range(size):
                image[i] += matrix[i, j] * vector[j]
            energy += image[i].real ** 2 + image[i].imag ** 2
        for i in range(size):
            vector[i] = image[i] * energy**-0.5
    triangle, f = np.empty(size * (size - 1)), 0
    for i in range(size):
        for j in range(i + 1, size):
            entry = vector[i] * vector[j].conjugate()
            triangle[f], triangle[f + 1], f = entry.real, entry.imag, f + 2
    return triangle


@kernel
def predicted_errors_m(model: PhaseModel, group: Group, voters: Integers) -> Reals:
    """By PCA-MSVR, at the elements `voters`."""
    matrix, wavenumber = covariance(group, voters)
    errors_m = np.zeros(len(voters))
    for k, phase in enumerate(predict(model.regressor, features(matrix))):
        for v in range(len(voters)):
            errors_m[v] += model.shapes[k, v] * phase / wavenumber
    return errors_m


@kernel
def music_errors_m(group: Group, voters: Integers) -> Reals:
    """By Newton's method on the MUSIC spectrum of the focused covariance, at `voters`."""
    matrix, wavenumber = covariance(group, voters)
    signal, total = eigenpairs(matrix, 1)[1][:, 0], 0j
    for value in signal:
        total += value
    errors_m = np.empty(len(signal))
    for v, value in enumerate(signal):
        errors_m[v] = -(value / total).imag * len(signal) / wavenumber if total else 0.0
    return errors_m


@kernel
def measured_errors_m(group: Group) -> Reals:
    """By Gauss-Newton on the steered power, at every element.

    A path error e leaves the phase −k e, so e = −Σ w sin(phase) / k over Σ w cos(phase).
    """
    turned, emphasis = group.turned, group.emphasis
    errors_m, curvature = np.empty(turned.shape[1]), 1e-20
    for m in range(len(errors_m)):
        slope = bend = np.float32(0)
        for n in range(len(emphasis)):
            slope -= emphasis[n] * turned[1, m, n] / group.wavenumbers[n]
            bend += emphasis[n] * turned[0, m, n]
        errors_m[m], curvature = slope, curvature + float(bend) / len(errors_m)
    for m in range(len(errors_m)):
        errors_m[m] /= curvature
    return errors_m


@kernel
def linearise(elements_m: Reals, place: Reals, paths_m: Reals) -> tuple[Reals, Reals]:
    """J, the paths' Jacobian less its mean, which a common phase hides; and (JᵀJ + ridge)⁻¹."""
    jacobian = path_jacobian(elements_m, place, paths_m)
    count, size = jacobian.shape
    for d in range(size):
        mean = 0.0
        for m in range(count):
            mean += jacobian[m, d] / count
        for m in range(count):
            jacobian[m, d] -= mean
    inverse = np.zeros((size, size))
    for i in range(size):
        inverse[i, i] = RHO_RIDGE_M4 if i == size - 1 else 1e-10
        for j in range(size):
            for m in range(count):
                inverse[i, j] += jacobian[m, i] * jacobian[m, j]
    invert(inverse)
    return jacobian, inverse


@kernel
def take_step(
    place: Reals, jacobian: Reals, inverse: Reals, errors_m: Reals, most_rho: float
) -> None:
    """Move `place` by the least-squares step, and leave in `errors_m` what no step explains."""
    size = len(place)
    pull = np.zeros(size)
    pull[-1] = -RHO_RIDGE_M4 * place[-1]
    for m in range(len(errors_m)):
        for d in range(size):
            pull[d] += jacobian[m, d] * errors_m[m]
    for d in range(size):
        step, most = 0.0, most_rho if d == size - 1 else MOST_COSINE
        for j in range(size):
            step += inverse[d, j] * pull[j]
        place[d] = min(max(place[d] + step, -most), most)
        for m in range(len(errors_m)):
            errors_m[m] -= jacobian[m, d] * step
