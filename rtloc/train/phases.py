"""Training the wideband PCA-MSVR: from a focused covariance to the phase that is left in it."""

import numpy as np

from rtloc.array.geometry import Geometry
from rtloc.array.wavefront import path_jacobian, paths_m
from rtloc.jit import Complexes, Reals
from rtloc.models.progress import steps
from rtloc.models.store import Model
from rtloc.train.msvr import fit
from rtloc.wideband.steps import features

SAMPLES = 1500
SUPPORTS = 160
COMPONENTS = 40
MOST_SHAPES = 8
LARGEST_RAD = 0.9  # the RMS phase by which a first guess may be out
CELLS = 40


def train_phase_model(elements_m: Reals, geometry: Geometry) -> Model:
    """For the voting elements `elements_m`, shape (V, 3). Seeded."""
    rng = np.random.default_rng(0)
    changes = np.array([_path_changes(elements_m, geometry, rng) for _ in range(SAMPLES)])
    _, values, shapes = np.linalg.svd(changes.reshape(-1, len(elements_m)), full_matrices=False)
    shapes = shapes[: min(np.sum(values > 0.02 * values[0]), MOST_SHAPES)]

    inputs, phases = [], []
    for change in steps(list(changes)):
        phase = rng.standard_normal(len(change)) @ change
        phase *= LARGEST_RAD * rng.random() ** 1.5 / phase.std()
        phase += 0.05 * rng.standard_normal(len(phase))  # no real wave is quite a sphere
        inputs.append(features(_focused_covariance(phase, rng)))
        phases.append(phase)
    regressor = fit(
        np.array(inputs),
        np.array(phases) @ shapes.T,
        components=COMPONENTS,
        gamma=0.05,
        penalty=300,
        epsilon=0.02,
        supports=SUPPORTS,
    )
    return {**regressor.arrays(), "shapes": shapes}


def _path_changes(elements_m: Reals, geometry: Geometry, rng: np.random.Generator) -> Reals:
    """At a random place, an orthonormal basis (D + 1, V) for how the paths change about it."""
    direction = rng.standard_normal(3)
    rho = rng.random() ** 2 / geometry.nearest_m
    place = np.append(direction[: geometry.dims] / np.linalg.norm(direction), rho)
    jacobian = path_jacobian(elements_m, place, paths_m(elements_m, place))
    basis, values, _ = np.linalg.svd(jacobian - jacobian.mean(axis=0), full_matrices=False)
    return basis.T * (values > 1e-6 * values[0])[:, None]


def _focused_covariance(phase: Reals, rng: np.random.Generator) -> Complexes:
    """Of noisy cells over a random band, when `phase` is the path error at its mean wavenumber."""
    ratios = 1 + rng.uniform(0, 0.7) * rng.uniform(-1, 1, (CELLS, 1))
    noise = rng.standard_normal((CELLS, len(phase), 2)) @ [1, 1j] * rng.uniform(0, 0.4)
    turned = np.exp(1j * np.angle(np.exp(-1j * ratios / ratios.mean() * phase) + noise))
    return turned.T @ turned.conj() / CELLS
