"""The near-field paper's PCA-MSVR, and the four methods that it is compared with.

A learner takes features (N, F) and scaled targets, and returns a function from features to targets.
The paper gives no settings, so each learner's are chosen on a third of its own training scenes.
"""

import itertools
import warnings
from functools import partial

import numpy as np
from scipy.signal import find_peaks
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

from rtloc.methods.msvr import predict
from rtloc.train.msvr import fit
from tools.papers.near_field_scenes import RANGES, UNIFORM, waves

PAPER_VARIANCE = 0.95


def features(covariances):
    """The real and imaginary parts of each upper triangle, scaled to unit length: (N, 64)."""
    size = covariances.shape[-1]
    upper, above = np.triu_indices(size), np.triu_indices(size, 1)
    rows = np.c_[covariances[:, *upper].real, covariances[:, *above].imag]
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def msvr(inputs, targets, variance, gamma, penalty):
    model = fit(inputs, targets, variance=variance, gamma=gamma, penalty=penalty, epsilon=0.01)
    return lambda rows: np.array([predict(model, row) for row in np.ascontiguousarray(rows)])


def grnn(inputs, targets, spread):
    """Specht's general regression neural network: a Gaussian-weighted mean of the targets."""

    def answer(rows):
        squares = np.sum((rows[:, None] - inputs) ** 2, axis=-1)
        weights = np.exp(-(squares - squares.min(axis=1, keepdims=True)) / (2 * spread**2))
        return weights @ targets / weights.sum(axis=1, keepdims=True)

    return answer


def back_propagation(inputs, targets, alpha):
    """One hidden layer of 20 tanh units."""
    mean, scale = inputs.mean(axis=0), inputs.std(axis=0).mean()
    network = MLPRegressor(
        hidden_layer_sizes=20, activation="tanh", solver="lbfgs", alpha=alpha, random_state=0
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        network.fit((inputs - mean) / scale, targets)
    return lambda rows: network.predict((rows - mean) / scale)


_KERNELS = {"gamma": (0.03, 0.1, 0.3, 1.0), "penalty": (3.0, 30.0, 300.0)}
LEARNERS = {
    "PCA-MSVR": (partial(msvr, variance=PAPER_VARIANCE), _KERNELS),
    "MSVR": (partial(msvr, variance=None), _KERNELS),
    "GRNN": (grnn, {"spread": (0.01, 0.03, 0.1, 0.2)}),
    "BP": (back_propagation, {"alpha": (0.01, 1.0)}),
}


def learn(name, covariances, scenes):
    """A function from covariances to scenes, and the training call with its settings chosen."""
    learner, choices = LEARNERS[name]
    inputs, targets = features(covariances), scenes.reshape(len(scenes), -1)
    mean, scale = targets.mean(axis=0), targets.std(axis=0)
    targets = (targets - mean) / scale
    held = np.arange(len(inputs)) % 3 == 1

    def held_out_error(settings):
        answer = learner(inputs[~held], targets[~held], **settings)
        return np.mean((answer(inputs[held]) - targets[held]) ** 2)

    options = [dict(zip(choices, v, strict=True)) for v in itertools.product(*choices.values())]
    training = partial(learner, inputs, targets, **min(options, key=held_out_error))
    answer = training()

    def locate(tested):
        return (answer(features(tested)) * scale + mean).reshape(len(tested), *scenes.shape[1:])

    return locate, training


def two_step_music(covariance, count, wavelength):
    """Angles by one search, then each range by another, on the uniform line.

    In the Fresnel approximation about the centre, curvature cancels between mirrored elements, so
    the covariance's anti-diagonal is a far-field signal at twice the spacing.
    """
    size, centre = len(UNIFORM), UNIFORM.mean()
    mirrored = np.fliplr(covariance).diagonal()
    windows = np.lib.stride_tricks.sliding_window_view(mirrored, size // 2 + 1)
    noise = np.linalg.eigh(windows.T @ windows.conj()).eigenvectors[:, :-count]
    angles = np.radians(np.arange(-90, 90.01, 0.1))
    far = np.exp(4j * np.pi * np.outer(UNIFORM[: len(noise)], np.sin(angles)) / wavelength)
    heights = -np.linalg.norm(noise.conj().T @ far, axis=0)
    tops = np.append(find_peaks(heights)[0], heights.argmax())
    tops = np.resize(sorted(set(tops), key=lambda top: -heights[top]), count)

    noise = np.linalg.eigh(covariance).eigenvectors[:, :-count]
    distances = np.linspace(RANGES[0] - centre, RANGES[1] + centre, 276)
    found = []
    for angle in angles[tops]:
        x, y = centre + distances * np.sin(angle), distances * np.cos(angle)
        ray = np.c_[np.degrees(np.arctan2(x, y)), np.hypot(x, y)]
        ray = ray[(ray[:, 1] >= RANGES[0]) & (ray[:, 1] <= RANGES[1])]
        near = waves(ray, UNIFORM, wavelength, spreading=False)
        found.append(ray[np.linalg.norm(noise.conj().T @ near, axis=0).argmin()].tolist())
    return np.array(sorted(found))
