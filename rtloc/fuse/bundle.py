"""Fitting a source's places and the arrays' poses together: a bundle adjustment.

The Schur complement removes the places from each Gauss-Newton step (Triggs and others, "Bundle
adjustment: a modern synthesis", 2000). Bearings cannot tell a site from a copy that is shifted,
turned or scaled, so the first two arrays keep their places.

There are T instants and A arrays. A pose is x_m, y_m and a heading in radians.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag
from scipy.spatial.distance import cdist

from rtloc.angles import wrap_deg
from rtloc.fuse.bearings import Bearings, measure
from rtloc.fuse.likelihood import TAILS, residuals
from rtloc.fuse.station import Station
from rtloc.fuse.triangulate import Prior
from rtloc.jit import Reals
from rtloc.messages import Source

ALIKE_M = 0.5  # echoes bend a bearing in much the same way from places this close together
# The error that each step allows for, so that a poor start is not taken for outliers.
LENIENCE_DEG = (*[20.0] * 10, *[10.0] * 3, *[5.0] * 3, *[2.0] * 3, *[0.7] * 12)
FIRST_STEPS = 6  # in which only the places move, from the middle of the site
LONGEST_STEP = 0.15  # of a pose, in metres or radians
ROUGH_DEG, ROUGH_M = 60.0, 1.0  # how little the given poses are trusted
WILD = 10.0  # an instant's χ² for each spare bearing, beyond which it is not believed
LONELY = 3.0  # instants: a walker leaves more than this at each place
WORST_MISFIT = 20.0
MEDIAN_SQUARE = 0.455  # of a standard normal variable

Instant = Sequence[Source | None]  # what each array hears


class Adjusted(NamedTuple):
    cost: float
    stations: list[Station]
    variance: Reals  # (A, 3), of each pose, by the bearings alone
    miss_deg: Reals  # (A,), the typical error of each one's bearings
    agreed: float  # the share of instants at which the bearings meet


class _Equations(NamedTuple):
    """The normal equations of one step, with the places eliminated."""

    information: Reals  # (3A, 3A)
    slope: Reals  # (3A,)
    own_step_m: Reals  # (T, 3): how each place would move if no pose did,
    response: Reals  # (T, 3A, 3): and how much more for each change of pose
    sound: Reals  # (T,): how far each instant is believed, from 0 to 1


def adjust(stations: list[Station], heard: Sequence[Instant], prior: Prior) -> Adjusted:
    known = np.array([[source is not None for source in instant] for instant in heard])
    free = np.array([[n >= 2, n >= 2, True] for n in range(len(stations))]).ravel()
    trust = np.tile([ROUGH_M**-2, ROUGH_M**-2, math.radians(ROUGH_DEG) ** -2], len(stations))
    points_m, moved = np.tile(prior.centre_m, (len(heard), 1)), np.zeros(len(free))
    for step, lenience_deg in enumerate(LENIENCE_DEG):
        bearings = _bearings(stations, heard, lenience_deg)
        at = residuals(bearings, points_m.repeat(len(stations), axis=0)).reshape(known.shape)
        weights = (TAILS + 1) / (TAILS + at["errors"] ** 2) * (known & at["ahead"])[..., None]
        equations = _equations(stations, points_m, at, weights, prior)
        change = np.zeros(len(free))
        if step >= FIRST_STEPS:
            matrix = (equations.information + np.diag(trust))[np.ix_(free, free)]
            change[free] = -np.linalg.solve(matrix, (equations.slope + trust * moved)[free])
            change /= max(np.abs(change).max() / LONGEST_STEP, 1)
        step_m = equations.own_step_m + change @ equations.response
        share = at["distance_m"].min(axis=1) / 2 / (np.linalg.norm(step_m, axis=1) + 1e-12)
        points_m = points_m + step_m * np.minimum(share, 1)[:, None]
        stations, moved = _moved(stations, change), moved + change

    # Each instant spends two of its bearings on its own place, so residuals understate the errors.
    spare = 1 - 2 * len(heard) / known.sum()
    across = np.where(known, np.abs(at["errors"][..., 0]), np.nan) / math.sqrt(spare)
    scale = max(float(np.nanmedian(across)) ** 2 / MEDIAN_SQUARE, 0.25)
    variance = np.zeros(len(free))
    matrix = (equations.information + 1e-6 * np.diag(trust))[np.ix_(free, free)]
    variance[free] = scale * np.abs(np.diag(np.linalg.inv(matrix)))
    misfits = (TAILS + 1) / 2 * np.log1p(at["errors"] ** 2 / TAILS).sum(axis=2)
    misfits = np.where(at["ahead"], np.minimum(misfits, WORST_MISFIT), WORST_MISFIT)
    return Adjusted(
        float(misfits[known].sum() - prior.log_density(points_m).sum()),
        stations,
        variance.reshape(-1, 3),
        np.degrees(np.nanmedian(across / at["precision"][..., 0], axis=0)),
        float(equations.sound.mean()),
    )


def _equations(
    stations: list[Station],
    points_m: Reals,
    at: np.ndarray,
    weights: Reals,
    prior: Prior,
) -> _Equations:
    """`at` (T, A) has the residuals, and `weights` (T, A, 3) the weight of each error."""
    by_point = at["slopes"]
    # To move or turn an array is to move or turn the source the other way.
    offsets_m = points_m[:, None] - np.array([station.position_m for station in stations])
    by_x, by_y = by_point[..., 0], by_point[..., 1]
    turning = by_y * offsets_m[..., [0]] - by_x * offsets_m[..., [1]]
    by_pose = np.stack([-by_x, -by_y, turning], -1)
    # The instants at one place are together worth one. One that fits badly, or is far from all
    # others, has an echo among its bearings, and is worth next to nothing.
    dof = np.maximum(np.count_nonzero(weights[..., 0], axis=1) - 2, 1)
    sound = 1 / (1 + (np.sum(at["errors"] ** 2 * (weights > 0), axis=(1, 2)) / dof / WILD) ** 4)
    crowd = (
        np.exp(cdist(points_m[:, :2], points_m[:, :2], "sqeuclidean") * (-2 / ALIKE_M**2)) @ sound
    )
    worth = sound / (crowd + LONELY**2 / (crowd + 1e-9))

    def product(first: Reals, second: Reals) -> Reals:
        return np.swapaxes(first * weights[..., None], 2, 3) @ second

    pull, errors = prior.precision(points_m, 0.05), at["errors"][..., None]
    inverse = np.linalg.inv(product(by_point, by_point).sum(axis=1) + pull[..., None] * np.eye(3))
    slopes = product(by_point, errors).sum(axis=1)[..., 0] + pull * (points_m - prior.centre_m)
    own_step_m = -np.einsum("tij,tj->ti", inverse, slopes)
    coupling = product(by_pose, by_point).reshape(len(points_m), -1, 3)
    response, coupling = -coupling @ inverse, worth[:, None, None] * coupling
    direct = block_diag(*np.tensordot(worth, product(by_pose, by_pose), 1))
    slope = np.tensordot(worth, product(by_pose, errors), 1).ravel()
    return _Equations(
        direct + np.tensordot(coupling, response, ([0, 2], [0, 2])),
        slope + np.einsum("tij,tj->i", coupling, own_step_m),
        own_step_m,
        response,
        sound,
    )


def _bearings(stations: list[Station], heard: Sequence[Instant], std_deg: float) -> Bearings:
    """Shape (T × A,). One that is missing has a stand-in, which gets no weight."""
    exact = [replace(each, position_std_m=0.01, heading_std_deg=std_deg) for each in stations]
    nothing = Source(0, False, 0.0, *[None] * 6)
    sources = [source or nothing for instant in heard for source in instant]
    return measure(exact * len(heard), sources, flat=False)


def _moved(stations: list[Station], change: Reals) -> list[Station]:
    return [
        replace(
            station,
            position_m=station.position_m + np.array([x_m, y_m, 0]),
            heading_deg=wrap_deg(station.heading_deg + math.degrees(turn)),
        )
        for station, (x_m, y_m, turn) in zip(stations, change.reshape(-1, 3), strict=True)
    ]
