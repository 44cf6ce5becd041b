"""Evidence from a radio carrier, or from tones: phases alone, known only within a cycle."""

from dataclasses import dataclass

import numpy as np

from rtloc.array.geometry import Geometry
from rtloc.array.wavefront import steering
from rtloc.diagnose.evidence import Wirings
from rtloc.diagnose.spectra import Cells, covariances
from rtloc.jit import Complexes, Integers, Reals
from rtloc.methods.counters import areg
from rtloc.narrowband.count.presence import unit_diagonal
from rtloc.narrowband.front.band import Band

MOST_FREQUENCIES = 3
WEAKEST_DB = 15.0  # below the strongest source; anything weaker may be its echo
MOST_GRID_VALUES = 2_000_000
BATCH_VALUES = 20_000_000


@dataclass
class Phases:
    """For each frequency heard, its wavelength and a basis (M, k) of its signal subspace.

    `levelled` says that the channels' powers were made equal, so that only phase is left to fit.
    """

    subspaces: list[tuple[float, Complexes]]
    levelled: bool
    max_misfit: float = 0.7

    def __post_init__(self) -> None:
        count = len(self.subspaces[0][1])
        observations = sum(basis.shape[1] for _, basis in self.subspaces)
        self.weight: Reals = np.full(observations, 1 / observations)
        self.longest_lag_m = max(wavelength_m for wavelength_m, _ in self.subspaces) / 2
        self.descents = min(2500 // count**2, 30)

    @classmethod
    def of_stations(cls, bands: list[Band], speed_m_s: float) -> "Phases | None":
        """From the strongest bands. Those with the fewest emitters say most, so they come first."""
        subspaces = []
        for band in sorted(bands, key=lambda band: -band.covariance.trace().real)[
            : 2 * MOST_FREQUENCIES
        ]:
            values, vectors = np.linalg.eigh(unit_diagonal(band.covariance))
            strong = np.sum(values > values[-1] * 10 ** (-WEAKEST_DB / 10))
            count = min(areg(values, values[0] / 4), strong)
            subspaces.append((speed_m_s / band.centre_hz, vectors[:, -count:]))
        subspaces.sort(key=lambda subspace: subspace[1].shape[1])
        return cls(subspaces[:MOST_FREQUENCIES], levelled=True) if subspaces else None

    @classmethod
    def of_tones(cls, cells: Cells, shared: Reals, speed_m_s: float) -> "Phases | None":
        """From the strongest spectral peaks that the channels share; None if there are none."""
        covariance = covariances(cells.values)
        power = np.einsum("fmm->f", covariance).real
        left = power * (shared.mean(axis=1) > 0.5) * (power > 10 * np.median(power))
        subspaces: list[tuple[float, Complexes]] = []
        while len(subspaces) < MOST_FREQUENCIES and left.max() > power.max() * 10 ** (
            -WEAKEST_DB / 10
        ):
            line = slice(max(left.argmax() - 3, 0), left.argmax() + 4)
            frequency_hz = float(np.average(cells.frequency_hz[line], weights=power[line]))
            basis = np.linalg.eigh(covariance[line].sum(axis=0))[1][:, -1:]
            subspaces.append((speed_m_s / frequency_hz, basis))
            left[line] = 0
        return cls(subspaces, levelled=False) if subspaces else None

    def fit(self, geometry: Geometry, wirings: Wirings) -> tuple[Reals, Reals]:
        errors, places = [], []
        count = len(geometry.elements_m)
        for wavelength_m, basis in self.subspaces:
            grid = _grid(geometry, wavelength_m)
            waves = steering(geometry.elements_m, grid, wavelength_m).astype(np.complex64)
            waves /= np.abs(waves) if self.levelled else 1
            waves /= np.linalg.norm(waves, axis=1, keepdims=True)
            undo = wirings.sign * np.exp(2j * np.pi * wirings.lag_m / wavelength_m)
            bases = np.take_along_axis(undo[..., None] * basis, wirings.order[..., None], axis=1)
            batches = min(1 + bases.size * len(grid) // BATCH_VALUES, len(bases))
            found = [
                _rap_music(b, waves) for b in np.array_split(bases.astype(np.complex64), batches)
            ]
            missed, best = (np.concatenate(part) for part in zip(*found, strict=True))
            # M × missed is the sum of squared phase errors. Allow 25° in all, and 11° an element.
            errors.append(count * missed / (0.2 + 0.04 * count))
            places.append(grid[best])
        return np.concatenate(errors, axis=1), np.concatenate(places, axis=1)

    def can_search(self, geometry: Geometry) -> bool:
        cosines, rings = _axes(geometry, min(wavelength_m for wavelength_m, _ in self.subspaces))
        values = len(cosines) ** geometry.dims * len(rings) * len(geometry.elements_m)
        return values < MOST_GRID_VALUES

    def admits(self, geometry: Geometry) -> bool:
        """Not if neighbours are so far apart that some direction fits any phases."""
        apart_m = np.linalg.norm(geometry.elements_m[1:] - geometry.elements_m[0], axis=1).min()
        return 0.1 < apart_m / self.longest_lag_m < 1.2 and self.can_search(geometry)

    def starts(self, geometry: Geometry) -> list[Integers]:
        rng = np.random.default_rng(0)
        return [rng.permutation(len(geometry.elements_m)) for _ in range(30 * self.descents)]

    def suspects(self, geometry: Geometry, order: Integers) -> list[int]:
        return []


def _rap_music(bases: Complexes, waves: Complexes) -> tuple[Reals, Integers]:
    """RAP-MUSIC: for each basis (H, M, k), the k waves (G, M) that lie most nearly within it.

    Returns the share of each that lies outside, once the earlier ones are projected out, and
    their indices; both (H, k).
    """
    inside = bases.conj().transpose(0, 2, 1) @ waves.T
    outside = np.maximum(1 - (np.abs(inside) ** 2).sum(axis=1), 1e-4)
    rows, missed, best = np.arange(len(bases)), [], []
    for _ in range(bases.shape[2]):
        share = outside / (outside + (np.abs(inside) ** 2).sum(axis=1))
        best.append(share.argmin(axis=1))
        missed.append(share[rows, best[-1]])
        along = inside[rows, :, best[-1]][..., None]
        along /= np.linalg.norm(along, axis=1, keepdims=True) + 1e-12
        inside -= along * (along.conj().transpose(0, 2, 1) @ inside)
    return np.transpose(missed), np.transpose(best)


def _axes(geometry: Geometry, wavelength_m: float) -> tuple[Reals, Reals]:
    """Cosines and inverse ranges, fine enough to leave about 10° of phase at the array's edge."""
    wavelengths = geometry.aperture_m / wavelength_m
    nearest_m = max(geometry.aperture_m * 0.7, wavelength_m)
    bend = wavelengths * geometry.aperture_m / (8 * nearest_m)
    return (
        np.linspace(-1, 1, 2 * min(int(8 * wavelengths + 12), MOST_GRID_VALUES) + 1),
        np.linspace(0, 1 / nearest_m, min(int(10 * bend), MOST_GRID_VALUES) + 1),
    )


def _grid(geometry: Geometry, wavelength_m: float) -> Reals:
    cosines, rings = _axes(geometry, wavelength_m)
    grid = np.stack(np.meshgrid(*[cosines] * geometry.dims, rings), -1)
    grid = grid.reshape(-1, geometry.dims + 1)
    length, step = np.linalg.norm(grid[:, :-1], axis=1), cosines[1] - cosines[0]
    return grid[(length < 1 + step) & ((length > 1 - step) | (geometry.dims < 3))]
