"""Linear algebra on one small Hermitian matrix for each frequency bin.

Matrices have shape (M, M, F) and vectors (M, F), in single precision. The bins come last, so that
every inner loop runs over them and vectorises. Only the lower triangle of a matrix is kept. Its
Cholesky factor L, with A = L Lᴴ, is kept with the reciprocals of its diagonal.

Only the work of every frame is compiled whole. What is done a few times a second calls these from
Python, which shortens a first start.
"""

import numpy as np

from rtloc.jit import Complexes, Reals, kernel

# Added to whatever decays or divides: far below any signal, and far above the subnormal numbers,
# on which some processors are a hundred times slower.
TINY = np.float32(1e-18)


@kernel
def _times(scale: np.float32, z: np.complex64) -> np.complex64:
    """Half the work of `scale * z`, which makes `scale` complex first."""
    return np.complex64(complex(scale * z.real, scale * z.imag))


@kernel
def copy(to: Complexes, row: Complexes) -> None:
    for f in range(len(to)):
        to[f] = row[f]


@kernel
def add_conjugate_product(total: Complexes, a: Complexes, b: Complexes) -> None:
    for f in range(len(total)):
        total[f] += a[f] * b[f].conjugate()


@kernel
def _subtract_product(total: Complexes, a: Complexes, b: Complexes) -> None:
    for f in range(len(total)):
        total[f] -= a[f] * b[f]


@kernel
def _subtract_conjugate_product(total: Complexes, a: Complexes, b: Complexes) -> None:
    for f in range(len(total)):
        total[f] -= a[f] * b[f].conjugate()


@kernel
def _times_real_part(row: Complexes, scale: Complexes) -> None:
    for f in range(len(row)):
        row[f] = _times(scale[f].real, row[f])


@kernel
def mean_square(x: Complexes, out: Reals) -> None:
    """out = |x|² / M."""
    share = np.float32(1 / len(x))
    out[:] = TINY
    for m in range(len(x)):
        row = x[m]
        for f in range(len(out)):
            out[f] += share * (row[f].real * row[f].real + row[f].imag * row[f].imag)


def mean_diagonal(matrix: Complexes) -> Reals:
    """tr(A) / M."""
    return np.asarray(matrix.real.trace() / len(matrix) + TINY)


@kernel
def rescale(matrix: Complexes, scale: Reals) -> None:
    """A = scale × A."""
    floor = np.complex64(complex(TINY, TINY))
    for i in range(len(matrix)):
        for j in range(i + 1):
            row = matrix[i, j]
            for f in range(len(row)):
                row[f] = _times(scale[f], row[f]) + floor


@kernel
def add_scaled(matrix: Complexes, scale: Reals, other: Complexes) -> None:
    """A += scale × other."""
    for i in range(len(matrix)):
        for j in range(i + 1):
            row, term = matrix[i, j], other[i, j]
            for f in range(len(row)):
                row[f] += _times(scale[f], term[f])


@kernel
def add_outer(matrix: Complexes, weight: Reals, x: Complexes) -> None:
    """A += weight × x xᴴ."""
    for i in range(len(matrix)):
        for j in range(i + 1):
            row, a, b = matrix[i, j], x[i], x[j]
            for f in range(len(row)):
                row[f] += _times(weight[f], a[f] * b[f].conjugate())


@kernel
def cholesky(matrix: Complexes, columns: int) -> None:
    """Replace the first `columns` of A, which is positive definite, by those of its factor."""
    for j in range(columns):
        for i in range(j, len(matrix)):
            for k in range(j):
                _subtract_conjugate_product(matrix[i, j], matrix[i, k], matrix[j, k])
        pivot = matrix[j, j]
        for f in range(len(pivot)):
            pivot[f] = np.float32(1) / np.sqrt(max(pivot[f].real, TINY))
        for i in range(j + 1, len(matrix)):
            _times_real_part(matrix[i, j], pivot)


@kernel
def forward(factor: Complexes, x: Complexes, columns: int) -> None:
    """Forward substitution through the first `columns`. Through all of them, x = L⁻¹ x.

    The rows after `columns` are left with what the earlier rows do not predict of them.
    """
    for i in range(len(x)):
        for j in range(min(i, columns)):
            _subtract_product(x[i], factor[i, j], x[j])
        if i < columns:
            _times_real_part(x[i], factor[i, i])


@kernel
def backward(factor: Complexes, x: Complexes) -> None:
    """x = L⁻ᴴ x."""
    for i in range(len(x) - 1, -1, -1):
        for j in range(i + 1, len(x)):
            _subtract_conjugate_product(x[i], x[j], factor[j, i])
        _times_real_part(x[i], factor[i, i])


@kernel
def quadratic_form(matrix: Complexes, x: Complexes, out: Reals) -> None:
    """out = xᴴ A x."""
    out[:] = TINY
    for i in range(len(x)):
        for j in range(i + 1):
            row, a, b, count = matrix[i, j], x[i], x[j], np.float32(1 if i == j else 2)
            for f in range(len(out)):
                out[f] += count * (a[f].conjugate() * row[f] * b[f]).real
