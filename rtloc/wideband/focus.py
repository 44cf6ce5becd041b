"""Coherent focusing (Wang and Kaveh, 1985) of one source's cells.

Each is turned so that a wave from a trial place is in phase at every frequency. What is left is the
same small path error in every cell, so all of them add into one covariance. Cells lie along the
last axis, in single precision, so that every loop over them vectorises.
"""

from typing import NamedTuple

import numpy as np

from rtloc.jit import Complexes, Integers, Reals, kernel
from rtloc.methods.elementary import cis
from rtloc.wideband.votes import Cells


class Group(NamedTuple):
    """N cells. `focus` fills `turned` and `emphasis`."""

    phasors: Reals  # (2, M, N): real and imaginary parts
    wavenumbers: Reals  # (N,) in rad/m
    weights: Reals  # (N,)
    turned: Reals  # (2, M, N), each cell also turned so that its sum over elements is real
    emphasis: Reals  # (N,) weight × vote × k², the inverse variance of a cell's path error


@kernel
def gather(cells: Cells, slots: Integers, weights: Reals) -> Group:
    phasors = np.empty((2, cells.phasors.shape[1], len(slots)), np.float32)
    wavenumbers = np.empty(len(slots), np.float32)
    for n, slot in enumerate(slots):
        for m in range(phasors.shape[1]):
            phasors[0, m, n] = cells.phasors[slot, m].real
            phasors[1, m, n] = cells.phasors[slot, m].imag
        wavenumbers[n] = cells.about[slot].wavenumber
    return Group(phasors, wavenumbers, weights, np.empty_like(phasors), np.empty_like(weights))


@kernel
def focus(group: Group, paths_m: Reals) -> None:
    """turned = x exp(j k path), less each cell's common phase.

    Each cell votes again, for this very place, by its steered power.
    """
    phasors, wavenumbers, weights, turned, emphasis = group
    size = len(wavenumbers)
    real_sum, imag_sum = np.zeros(size, np.float32), np.zeros(size, np.float32)
    for m in range(len(paths_m)):
        path_m, x, y = np.float32(paths_m[m]), phasors[0, m], phasors[1, m]
        real, imag = turned[0, m], turned[1, m]
        for n in range(size):
            cosine, sine = cis(wavenumbers[n] * path_m)
            real[n], imag[n] = x[n] * cosine - y[n] * sine, x[n] * sine + y[n] * cosine
        for n in range(size):
            real_sum[n] += real[n]
            imag_sum[n] += imag[n]
    to_match = np.float32(len(paths_m) ** -2.0)
    for n in range(size):
        square = real_sum[n] * real_sum[n] + imag_sum[n] * imag_sum[n] + np.float32(1e-12)
        emphasis[n] = weights[n] * square * to_match * wavenumbers[n] * wavenumbers[n]
        real_sum[n] /= np.sqrt(square)
        imag_sum[n] /= np.sqrt(square)
    for m in range(len(paths_m)):
        real, imag = turned[0, m], turned[1, m]
        for n in range(size):
            a, b = real[n], imag[n]
            real[n], imag[n] = a * real_sum[n] + b * imag_sum[n], b * real_sum[n] - a * imag_sum[n]


@kernel
def covariance(group: Group, elements: Integers) -> tuple[Complexes, float]:
    """The mean of y yᴴ over the turned cells, for these `elements`; and their mean wavenumber."""
    turned, emphasis = group.turned, group.emphasis
    total = moment = np.float32(1e-20)
    for n in range(len(emphasis)):
        total += emphasis[n]
        moment += emphasis[n] * group.wavenumbers[n]
    matrix = np.ones((len(elements), len(elements)), np.complex128)
    for i in range(len(elements)):
        a, b = turned[0, elements[i]], turned[1, elements[i]]
        for j in range(i):
            c, d = turned[0, elements[j]], turned[1, elements[j]]
            real = imag = np.float32(0)
            for n in range(len(emphasis)):
                real += emphasis[n] * (a[n] * c[n] + b[n] * d[n])
                imag += emphasis[n] * (b[n] * c[n] - a[n] * d[n])
            matrix[i, j] = complex(real / total, imag / total)
            matrix[j, i] = matrix[i, j].conjugate()
    return matrix, np.float64(moment / total)
