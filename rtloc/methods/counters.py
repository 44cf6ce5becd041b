"""The five counters, as published.

AREG and T-GANE are from "Source Enumeration Approaches Using Eigenvalue Gaps and Machine Learning
Based Threshold for Direction-of-Arrival Estimation"; AIC, MDL and SORTE are its baselines.

Each takes any rising spectrum λ[0] ≤ ... ≤ λ[M−1] of float64, as `eigvalsh` gives it, and returns
how many of its largest values are sources. Gap i is Δ[i] = λ[i+1] − λ[i].
"""

import numpy as np

from rtloc.errors import InputError
from rtloc.jit import Reals, kernel

ROUNDING = 1e-13  # the share of the largest value below which a value or a gap is only rounding


def by_name(method: str, spectrum: Reals, snapshots: float, threshold: float) -> int:
    """The count by one of the five; `threshold` is T-GANE's."""
    if method == "areg":
        return areg(spectrum, 0.0)
    if method == "tgane":
        return tgane(spectrum, float(threshold))
    if method == "sorte":
        return sorte(spectrum)
    return {"aic": aic, "mdl": mdl}[method](spectrum, float(snapshots))


def check_size(method: str, elements: int) -> None:
    """Refuse an array for which `method` is not defined."""
    fewest = {"areg": 3, "sorte": 4}.get(method, 2)
    if elements < fewest:
        raise InputError(f"{method} needs {fewest} elements or more; use the counter auto")


@kernel
def areg_ratios(spectrum: Reals, floor: float) -> Reals:
    """Each gap over the mean of those below it, shape (M − 2,).

        AREG(i) = Δ[i] / (mean(Δ[:i]) + δ),  i = 1 ... M − 2

    `floor` is δ. The paper takes its limit at 0.
    """
    floor = max(floor, ROUNDING * spectrum[-1], 1e-300)
    ratios = np.empty(max(len(spectrum) - 2, 0))
    for i in range(1, len(spectrum) - 1):
        mean_gap = (spectrum[i] - spectrum[0]) / i
        ratios[i - 1] = (spectrum[i + 1] - spectrum[i]) / (mean_gap + floor)
    return ratios


@kernel
def areg(spectrum: Reals, floor: float) -> int:
    """The count above the gap with the greatest ratio: 1 to M − 2, or 1 if M < 3."""
    count, best = 1, 0.0
    for i, ratio in enumerate(areg_ratios(spectrum, floor)):
        if ratio > best:
            count, best = len(spectrum) - 2 - i, ratio
    return count


@kernel
def tgane(spectrum: Reals, threshold: float) -> int:
    """The count above the lowest gap that exceeds `threshold` × Σλ: 0 (if none does) to M − 1."""
    total = 0.0
    for value in spectrum:
        total += value
    for i in range(len(spectrum) - 1):
        if spectrum[i + 1] - spectrum[i] > threshold * total:
            return len(spectrum) - 1 - i
    return 0


@kernel
def _least_criterion(spectrum: Reals, snapshots: float, penalty: float) -> int:
    """The k that minimises  L (M − k) log(a / g) + penalty × k (2M − k).

    a and g are the arithmetic and geometric means of the M − k smallest values.
    """
    size = len(spectrum)
    least = max(ROUNDING * spectrum[-1], 1e-300)
    total = log_total = 0.0
    count, best = 0, np.inf
    for noise in range(1, size + 1):
        value = max(spectrum[noise - 1], least)
        total += value
        log_total += np.log(value)
        k = size - noise
        criterion = snapshots * (noise * np.log(total / noise) - log_total)
        criterion += penalty * k * (2 * size - k)
        if criterion <= best:
            count, best = k, criterion
    return count


@kernel
def aic(spectrum: Reals, snapshots: float) -> int:
    """Akaike's information criterion, in Wax and Kailath's form: 0 to M − 1."""
    return _least_criterion(spectrum, snapshots, 1.0)


@kernel
def mdl(spectrum: Reals, snapshots: float) -> int:
    """Minimum description length, in Wax and Kailath's form: 0 to M − 1."""
    return _least_criterion(spectrum, snapshots, 0.5 * np.log(snapshots))


@kernel
def sorte(spectrum: Reals) -> int:
    """The k that minimises var(Δ[:M−1−k]) / var(Δ[:M−k]): 1 to M − 3, or 1 if M < 4."""
    rounding = (ROUNDING * spectrum[-1]) ** 2
    squares = below = 0.0
    count, best = 1, np.inf
    for gaps in range(1, len(spectrum)):
        squares += (spectrum[gaps] - spectrum[gaps - 1]) ** 2
        variance = squares / gaps - ((spectrum[gaps] - spectrum[0]) / gaps) ** 2
        if gaps > 2 and variance > rounding and below / variance <= best:
            count, best = len(spectrum) - gaps, below / variance
        below = variance
    return count
