"""Locating a known number of sources from one covariance at one wavelength."""

import math

import numpy as np

from rtloc.array.array import Array
from rtloc.array.wavefront import steering
from rtloc.jit import Complexes, Reals
from rtloc.locator.fix import Fix
from rtloc.locator.model import Guesser
from rtloc.locator.music import closeness, music
from rtloc.locator.refine import energy, linearise
from rtloc.locator.region import Region
from rtloc.locator.solver import Answer, Solver
from rtloc.locator.subspace import Subspace, weigh

MODEL_MISFIT = 0.002  # the share of the signal that the model's answer may miss and still stand


class NarrowbandLocator:
    """`auto` refines PCA-MSVR's answer; `msvr` reports it as it is; `music` needs no model.

    Both of the first two search where the model has no answer that fits. Making a locator compiles
    its kernels and gets its model; with `background` it searches until the model is trained. It
    keeps nothing from one call to the next.
    """

    def __init__(
        self, array: Array, wavelength_m: float, method: str = "auto", background: bool = False
    ) -> None:
        self.max_count = len(array) - 1
        self._method = method
        self._region = Region(array, wavelength_m)
        self._solver = Solver(self._region)
        self._per_metre = np.append(np.ones(self._region.dims), 1 / wavelength_m)
        self._guesser = None if method == "music" else Guesser.of(self._region, background)
        self._rehearse()

    @property
    def method(self) -> str:
        """The method in use just now: "search" while the model trains."""
        return "search" if self._guesser is None and self._method != "music" else self._method

    def locate(
        self,
        covariance: Complexes,
        count: int,
        snapshots: float,
        eigen: tuple[Reals, Complexes] | None = None,
    ) -> list[Fix]:
        """Up to `max_count` fixes. `eigen` saves work if `np.linalg.eigh` has been called already.

        `covariance` is the complex128 mean of x xᴴ over this many independent `snapshots`, with
        the array's measured errors removed. `level_db` is a source's mean power at an element.
        """
        count = min(count, self.max_count)
        if count == 0:
            return []
        values, vectors = eigen or np.linalg.eigh(covariance)
        if not values[-1] > 0:
            return []
        if self.method == "search":
            self._guesser = Guesser.of(self._region, background=True)
        subspace = weigh(values, np.ascontiguousarray(vectors), count, float(snapshots))
        answer = self._by_music(subspace) if self._method == "music" else self._by_model(subspace)
        places, std, bias = self._within_limits(answer) * self._per_metre
        return [
            Fix(places[k], std[k], bias[k], 10 * math.log10(power / len(values) + 1e-300))
            for k, power in enumerate(answer.powers.tolist())
        ]

    def spectrum(self, covariance: Complexes, count: int) -> tuple[list[float], list[float]]:
        """Rising bearings from the centre, with no heading, and the highest that MUSIC's spectrum
        gets on each, scaled to a peak of 1. With no source it is the beam's power instead."""
        geometry, region = self._region.array.geometry, self._region
        theta_deg = np.arange(-179.0, 181.0)
        if region.dims == 1:
            ahead = np.c_[np.sin(np.radians(theta_deg)), np.cos(np.radians(theta_deg))]
            theta_deg = theta_deg[ahead @ geometry.axes[1, :2] > -1e-9]
        elevation_deg = ([0.0], [0.0, 30.0, 60.0], [-45.0, 0.0, 45.0])[region.dims - 1]
        rings = np.linspace(0, region.max_rho / 2, 16 // len(elevation_deg))
        places = geometry.place(theta_deg, np.inf, np.reshape(elevation_deg, (-1, 1)))
        places = places + np.multiply.outer(rings, np.eye(region.dims + 1)[-1])[:, None, None]
        waves = steering(region.elements, places.reshape(-1, region.dims + 1), 1.0)
        waves /= np.linalg.norm(waves, axis=1, keepdims=True)
        if count := min(count, self.max_count):
            basis = np.linalg.eigh(covariance).eigenvectors[:, -count:].T
            heights = np.maximum(1 - closeness(waves, basis), 1e-3) ** -0.5
        else:
            heights = np.sum(waves.conj() @ covariance * waves, axis=1).real
        heights = heights.reshape(-1, len(theta_deg)).max(axis=0)
        return theta_deg.tolist(), (heights / max(heights.max(), 1e-300)).tolist()

    def _by_model(self, subspace: Subspace) -> Answer:
        guess = None
        if self._guesser and len(subspace.signal) in self._guesser.regressors:
            guess = self._guesser.guess(subspace.signal)
        answer, misfit = self._solver.solve(subspace, guess)
        if self._method == "msvr" and guess is not None:
            if self._region.dims == 3:
                guess[:, :3] /= np.linalg.norm(guess[:, :3], axis=1, keepdims=True)
            fit = linearise(self._region.elements, subspace.signal, guess)
            allowed = 4 * guess.size + MODEL_MISFIT * subspace.weights.sum()
            if energy(fit.residual) <= misfit + allowed:
                return self._solver.answer(subspace, guess, fit)
        return answer

    def _by_music(self, subspace: Subspace) -> Answer:
        basis = subspace.signal / np.sqrt(subspace.weights[:, None])
        places = music(self._region, self._solver.grid, basis)
        found = len(places)
        if found < len(basis):  # unresolved: judge the peaks against as many eigenvectors
            signal, weights, noise, powers, rank = subspace
            subspace = Subspace(
                signal[:found], weights[:found], noise[:found], powers[:found], min(rank, found)
            )
        fit = linearise(self._region.elements, subspace.signal, places)
        return self._solver.answer(subspace, places, fit)

    def _within_limits(self, answer: Answer) -> Reals:
        """Places, random errors and biases, (3, K, P).

        Where the array file confines sources to within a factor of two in range, and noise would
        make the interval wider than that, the file is the better witness.
        """
        stacked = np.array(answer[:3])
        near_m, far_m = self._region.array.range_m or (0.0, math.inf)
        if far_m < 2 * near_m:
            rho, std, bias = stacked[..., -1]
            least, most = self._region.rho_limits(answer.places).T
            width = most - least
            cap = np.where(np.abs(rho - least - width / 2) < 0.6 * width, width / 2.3, np.inf)
            bias[:] = np.minimum(np.maximum(bias, std - cap), cap)
            std[:] = np.minimum(std, cap)
        return stacked

    def _rehearse(self) -> None:
        """Run every kernel once, so that none is compiled while samples wait."""
        size = self.max_count + 1
        subspace = weigh(np.arange(1.0, size + 1), np.eye(size, dtype=complex), 1, 1000.0)
        if self._method == "music":
            self._within_limits(self._by_music(subspace))
        else:
            Guesser.rehearse(subspace.signal)
            answer, _ = self._solver.solve(subspace, None)
            self._region.hidden(answer.places)
            energy(linearise(self._region.elements, subspace.signal, answer.places).residual)
