"""Linear algebra on matrices so small that calling LAPACK would cost more than the work."""

import numpy as np

from rtloc.jit import Complexes, Reals, kernel


@kernel
def inner(first: Complexes, second: Complexes) -> Complexes:
    """first secondᴴ: the inner product of every pair of rows."""
    products = np.empty((len(first), len(second)), np.complex128)
    for i in range(len(first)):
        for j in range(len(second)):
            total = 0j
            for m in range(first.shape[1]):
                total += first[i, m] * second[j, m].conjugate()
            products[i, j] = total
    return products


@kernel
def orthonormalise(rows: Complexes) -> Complexes:
    """Replace `rows` by an orthonormal Q, and return the lower triangle T with rows = T Q."""
    count, size = rows.shape
    triangle = np.zeros((count, count), np.complex128)
    for k in range(count):
        energy = 1e-24  # a row that repeats another must not divide by zero
        for m in range(size):
            energy += rows[k, m].real ** 2 + rows[k, m].imag ** 2
        length = np.sqrt(energy)
        triangle[k, k] = length
        for m in range(size):
            rows[k, m] *= 1 / length
        for later in range(k + 1, count):
            for m in range(size):
                triangle[later, k] += rows[later, m] * rows[k, m].conjugate()
            for m in range(size):
                rows[later, m] -= triangle[later, k] * rows[k, m]
    return triangle


@kernel
def project_out(rows: Complexes, basis: Complexes) -> Complexes:
    """Remove from `rows` what the orthonormal `basis` spans, and return its coefficients."""
    shares = inner(rows, basis)
    for i in range(len(rows)):
        for k in range(len(basis)):
            for m in range(rows.shape[1]):
                rows[i, m] -= shares[i, k] * basis[k, m]
    return shares


@kernel
def invert(matrix: Reals | Complexes) -> None:
    """Invert a real or Hermitian positive definite matrix in place, by Gauss-Jordan elimination."""
    size = len(matrix)
    for k in range(size):
        scale = 1 / matrix[k, k].real
        matrix[k, k] = 1.0
        for j in range(size):
            matrix[k, j] *= scale
        for i in range(size):
            if i != k:
                factor = matrix[i, k]
                matrix[i, k] = 0.0
                for j in range(size):
                    matrix[i, j] -= factor * matrix[k, j]
