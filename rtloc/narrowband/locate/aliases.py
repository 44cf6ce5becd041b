"""Spatial aliasing: with elements over half a wavelength apart, several bearings give one wave.

A wave does not change if the cosines s move by a *grating lobe* Δ, for which Δ·b is a whole number
of wavelengths on every baseline b (Van Trees, "Optimum Array Processing", 2.4).
"""

import numpy as np

from rtloc.jit import Reals, kernel
from rtloc.narrowband.locate.refine import Solution, refine
from rtloc.narrowband.locate.region import VISIBLE, Region, outside_sector
from rtloc.narrowband.locate.selection import MAX_MISFIT, misfit_limit, unconstrained
from rtloc.narrowband.locate.subspace import Subspace

REACH = 3.0  # of the lobes kept: 2 spans every direction, and a capture has shorter waves too
MAX_CANDIDATES = 2000  # bounds the time that a very sparse array takes


def grating_lobes(region: Region) -> Reals:
    """Each Δ over the wavelength in metres, shape (L, D), that changes a wave by little."""
    elements = region.elements[:, : region.dims]
    baselines = (elements[:, None] - elements)[np.triu_indices(len(elements), 1)]
    basis = np.empty((0, region.dims))  # the shortest independent baselines
    for baseline in baselines[np.argsort(np.linalg.norm(baselines, axis=1))]:
        more = np.vstack([basis, baseline])
        if np.linalg.matrix_rank(more, 0.01 * np.linalg.norm(baseline)) > len(basis):
            basis = more
        if len(basis) == region.dims:
            break
    most = np.minimum(
        REACH * np.linalg.norm(basis, axis=1), MAX_CANDIDATES ** (1 / region.dims) / 2
    )
    turns = np.stack(np.meshgrid(*(np.arange(-n, n + 1) for n in most.astype(int))), axis=-1)
    turns = turns.reshape(-1, len(basis))
    lobes = turns[turns.any(axis=1)] @ np.linalg.pinv(basis).T
    # On an uneven array the lobe is only near there, so take a least-squares step towards it.
    waves = np.exp(2j * np.pi * lobes @ elements.T)
    left = np.angle(waves * waves.sum(axis=1, keepdims=True).conj()) / (2 * np.pi)
    lobes -= left @ np.linalg.pinv(elements).T
    gains = np.abs(np.exp(2j * np.pi * lobes @ elements.T).mean(axis=1)) ** 2
    kept = (gains > 1 - MAX_MISFIT) & (np.linalg.norm(lobes, axis=1) < REACH)
    return np.ascontiguousarray(lobes[kept] / region.wavelength_m)


@kernel
def has_alias(lobes: Reals, wavelength_m: float, places: Reals) -> bool:
    """Whether a lobe takes any of `places` to what may be a real direction."""
    for k in range(len(places)):
        for n in range(len(lobes)):
            square = 0.0
            for d in range(lobes.shape[1]):
                square += (places[k, d] + lobes[n, d] * wavelength_m) ** 2
            if square < VISIBLE**2:
                return True
    return False


def choose_among_aliases(
    region: Region, lobes: Reals, subspace: Subspace, places: Reals
) -> tuple[Solution | None, Reals]:
    """The solution to report, or None for `places`; and how far off the other aliases are, (K, D).

    Aliases count if they are within the array file's sector and the data do not reject them. The
    one chosen is the nearest to a line's broadside, or else to a flat array's own plane.
    """
    free = unconstrained(region, len(places))
    first = chosen = refine(region, subspace.signal, places, free)
    spans = np.zeros((len(places), region.dims))
    for k in range(len(places)):
        cosines = chosen.places[k, :-1] + lobes * region.wavelength_m
        rivals = [chosen]
        for alias in cosines[np.linalg.norm(cosines, axis=1) < VISIBLE]:
            start = chosen.places.copy()
            start[k, :-1] = alias
            rivals.append(refine(region, subspace.signal, start, free))
        rivals = [one for one in rivals if not outside_sector(region, one.places)[k]] or [chosen]
        limit = misfit_limit(region, subspace, min(one.misfit for one in [chosen, *rivals]))
        rivals = [one for one in rivals if one.misfit <= limit] or [chosen]
        aliases = np.array([one.places[k, :-1] for one in rivals])
        best = int(np.argmin(np.abs(np.linalg.norm(aliases, axis=1) - (region.dims > 1))))
        chosen, spans[k] = rivals[best], np.abs(aliases - aliases[best]).max(axis=0)
    return None if chosen is first else chosen, spans
