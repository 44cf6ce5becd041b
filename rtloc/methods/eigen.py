"""Eigenvalues and eigenvectors of a Hermitian matrix.

At a small array's size most of a LAPACK call is overhead, and calling it from numba takes seconds
to compile. This is the same method: Householder reflections to a real tridiagonal matrix, then
implicitly shifted QR steps (Golub and Van Loan, "Matrix Computations", 8.3).
"""

from typing import NamedTuple

import numpy as np

from rtloc.jit import Complexes, Reals, kernel

LAPACK_FROM = 24  # the size from which LAPACK is the faster
NEGLIGIBLE = 1e-15  # beside a trace of 1
MAX_STEPS = 30  # for each eigenvalue; two are usual


class Eigen(NamedTuple):
    values: Reals  # (M,), rising
    vectors: Complexes  # (M, M), as columns


def decompose(matrix: Complexes) -> Eigen:
    """By whichever solver is faster."""
    if len(matrix) < LAPACK_FROM:
        return Eigen(*eigenpairs(matrix, len(matrix)))
    values, vectors = np.linalg.eigh(matrix)
    return Eigen(values, np.ascontiguousarray(vectors))


def eigenvalues(matrix: Complexes) -> Reals:
    """As `decompose`, without the vectors."""
    return eigenpairs(matrix, 0)[0] if len(matrix) < LAPACK_FROM else np.linalg.eigvalsh(matrix)


@kernel
def eigenpairs(matrix: Complexes, wanted: int) -> tuple[Reals, Complexes]:
    """For kernels: all M rising eigenvalues, and as columns the last `wanted` eigenvectors."""
    size = len(matrix)
    scale = 1e-300
    for i in range(size):
        scale += abs(matrix[i, i].real)
    work = np.empty((size, size), np.complex128)
    for i in range(size):
        for j in range(size):
            work[i, j] = matrix[i, j] * (1 / scale)
    diagonal, beside, phases = _tridiagonalise(work)
    rows = np.zeros((size, size if wanted else 0))
    for i in range(rows.shape[1]):
        rows[i, i] = 1.0
    _diagonalise(diagonal, beside, rows)

    values, vectors = np.empty(size), np.empty((size, wanted), np.complex128)
    for i in range(size):
        rank = 0
        for j in range(size):
            rank += diagonal[j] < diagonal[i] or (diagonal[j] == diagonal[i] and j < i)
        values[rank] = diagonal[i] * scale
        if rank >= size - wanted:
            for m in range(size):
                vectors[m, rank - size + wanted] = phases[m] * rows[i, m]
    for k in range(size - 3, -1, -1):  # undo the reflections
        for n in range(wanted):
            share = 0j
            for m in range(k + 1, size):
                share += work[k, m].conjugate() * vectors[m, n]
            for m in range(k + 1, size):
                vectors[m, n] -= share * work[k, m]
    return values, vectors


@kernel
def _tridiagonalise(work: Complexes) -> tuple[Reals, Reals, Complexes]:
    """The diagonal, the one beside it, and the phase of each row that makes that one real.

    Step k reflects by I − v vᴴ, and leaves v in row k of `work`, to the right of the diagonal.
    """
    size = len(work)
    diagonal, beside = np.empty(size), np.zeros(size)
    phases, moved = np.empty(size, np.complex128), np.empty(size, np.complex128)
    phases[0] = 1
    for k in range(size - 1):
        square = 0.0
        for m in range(k + 1, size):
            work[k, m] = work[m, k]
            square += work[k, m].real ** 2 + work[k, m].imag ** 2
        head = work[k, k + 1]
        length, head_length = np.sqrt(square), np.sqrt(head.real**2 + head.imag**2)
        turn = head * (1 / head_length) if head_length > 1e-150 else 1 + 0j
        diagonal[k], beside[k] = work[k, k].real, length
        phases[k + 1] = phases[k] * (turn if k == size - 2 else -turn)
        if k == size - 2:
            break
        work[k, k + 1] += turn * length
        gain = 1 / np.sqrt(length * (length + head_length)) if length > 1e-100 else 0.0
        for m in range(k + 1, size):
            work[k, m] *= gain
        half = 0.0
        for i in range(k + 1, size):
            total = 0j
            for j in range(k + 1, size):
                total += work[i, j] * work[k, j]
            moved[i] = total
            half += (work[k, i].conjugate() * total).real / 2
        for i in range(k + 1, size):
            moved[i] -= half * work[k, i]
        for i in range(k + 1, size):
            first, second = work[k, i], moved[i]
            for j in range(k + 1, size):
                work[i, j] -= first * moved[j].conjugate() + second * work[k, j].conjugate()
    diagonal[-1] = work[-1, -1].real
    return diagonal, beside, phases


@kernel
def _diagonalise(diagonal: Reals, beside: Reals, rows: Reals) -> None:
    """Rotate `beside` away, for a matrix whose trace is about 1; `rows` turn with it."""
    for last in range(len(diagonal) - 1, 0, -1):
        for _ in range(MAX_STEPS):
            first = last
            while first > 0 and abs(beside[first - 1]) > NEGLIGIBLE:
                first -= 1
            if first == last:
                break
            half, corner = (diagonal[last - 1] - diagonal[last]) / 2, beside[last - 1] ** 2
            shift = diagonal[last] - corner / (half + np.copysign(np.sqrt(half**2 + corner), half))
            x, bulge = diagonal[first] - shift, beside[first]
            for k in range(first, last):
                length = np.sqrt(x * x + bulge * bulge)
                cos, sin = x / length, bulge / length
                if k > first:
                    beside[k - 1] = length
                turned = sin * (diagonal[k + 1] - diagonal[k]) + 2 * cos * beside[k]
                diagonal[k] += sin * turned
                diagonal[k + 1] -= sin * turned
                x = beside[k] = cos * turned - beside[k]
                if k + 1 < last:
                    bulge, beside[k + 1] = sin * beside[k + 1], cos * beside[k + 1]
                for m in range(rows.shape[1]):
                    upper, lower = rows[k, m], rows[k + 1, m]
                    rows[k, m], rows[k + 1, m] = (
                        cos * upper + sin * lower,
                        cos * lower - sin * upper,
                    )
