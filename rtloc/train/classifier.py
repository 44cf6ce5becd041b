"""Fitting one detector's two perceptrons to its EXAMPLEs."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rtloc.jit import Reals
from rtloc.wideband.classifier import CLASSES, ERRORS, Perceptron, forward
from rtloc.wideband.features import STEADY

HIDDEN = (96, 32)
EXAMPLES_SEEN = 7e6  # over all epochs
PENALTY, JITTER = 0.12, 0.15  # on the weights, and added to the inputs: the best on held-out rooms
MEAN_ABSOLUTE = np.sqrt(2 / np.pi)  # of a standard normal variable
WILDEST = 6.0  # an error counts as at most this many times the expected one
SHRINKAGE_UNIT = 0.05  # makes that target as large as the logarithms beside it

Step = Callable[[Any, Reals, np.ndarray], None]  # one epoch


def fit_classes(found: np.ndarray) -> Perceptron:
    from sklearn.neural_network import MLPClassifier

    return _fit(MLPClassifier(alpha=PENALTY), inputs_of(found), found["label"], _class_step)


def fit_errors(found: np.ndarray) -> Perceptron:
    """From the EXAMPLEs that are sources."""
    from sklearn.neural_network import MLPRegressor

    inputs, targets = inputs_of(found), _error_targets(found)
    errors = _fit(MLPRegressor(alpha=PENALTY), inputs, targets, _error_step)
    # Errors have long tails. A track leans on its better fixes, so its deviation is what holds 68%
    # of theirs. A steady source keeps its one error, so two deviations must hold 95% of those.
    bearing = list(ERRORS.fields or ()).index("bearing")
    ratios = np.exp(targets[:, bearing] - forward(errors, inputs)[:, bearing])
    is_steady = found["detector"][0] == STEADY
    ratio = np.quantile(ratios, 0.954) / 2 if is_steady else np.quantile(ratios, 0.683)
    errors.third[-1, bearing] += np.log(MEAN_ABSOLUTE * ratio)
    errors.third[:, 0] *= SHRINKAGE_UNIT
    return errors


def inputs_of(found: np.ndarray) -> Reals:
    return np.ascontiguousarray(found["features"]).view(np.float32).reshape(len(found), -1)


def _fit(network: Any, inputs: Reals, targets: np.ndarray, step: Step) -> Perceptron:
    """Adam with a falling step. The inputs' standardisation is then folded into the first layer."""
    mean, std = inputs.mean(axis=0), inputs.std(axis=0) + np.float32(1e-3)
    inputs, rng = (inputs - mean) / std, np.random.default_rng(0)
    epochs = int(np.clip(EXAMPLES_SEEN / len(inputs), 8, 60))
    network.set_params(hidden_layer_sizes=HIDDEN, batch_size=256, random_state=0)
    for epoch in range(epochs):
        # A step that is changed between calls takes effect only with a new optimiser.
        vars(network).pop("_optimizer", None)
        network.set_params(learning_rate_init=3e-3 * (1 - epoch / epochs) ** 1.5)
        jitter = np.float32(JITTER) * rng.standard_normal(inputs.shape, np.float32)
        step(network, inputs + jitter, targets)
    weights, biases = list(network.coefs_), list(network.intercepts_)
    weights[0], biases[0] = weights[0] / std[:, None], biases[0] - mean / std @ weights[0]
    layers = (np.vstack([w, b]).astype(np.float32) for w, b in zip(weights, biases, strict=True))
    return Perceptron(*layers)


def _class_step(network: Any, inputs: Reals, labels: np.ndarray) -> None:
    network.partial_fit(inputs, labels, classes=range(len(CLASSES)))


def _error_step(network: Any, inputs: Reals, targets: Reals) -> None:
    """Fisher scoring, so that each deviation matches the mean error and not its geometric mean."""
    if hasattr(network, "coefs_"):
        logs, targets = network.predict(inputs)[:, 1:], targets.copy()
        targets[:, 1:] = logs + np.minimum(np.exp(targets[:, 1:] - logs), WILDEST) - 1
    network.partial_fit(inputs, targets)


def _error_targets(found: np.ndarray) -> Reals:
    """ERRORS, shape (N, 5). A source's mean error is its steady error, and the rest is scatter."""
    from sklearn.ensemble import HistGradientBoostingRegressor

    candidates, dims = found["candidate"], found["dims"]
    groups = np.unique(found[["scene", "source"]], return_inverse=True)[1]
    weights = 1 / (candidates["scatter"][:, 0] ** 2 + np.median(candidates["scatter"][:, 0]) ** 2)

    def steady(errors: Reals) -> Reals:
        return (np.bincount(groups, weights * errors) / np.bincount(groups, weights))[groups]

    def log_std(errors: Reals, least: float) -> Reals:
        return np.log(np.hypot(errors, least) / MEAN_ABSOLUTE)

    # A first guess at the shrinkage tells how much of it cannot be foreseen.
    shrinkage, inputs = -found["along"] * (dims == 2), inputs_of(found)
    guess = HistGradientBoostingRegressor(max_iter=40, max_leaf_nodes=8, random_state=0)
    unforeseen = np.where(
        dims == 2, shrinkage - guess.fit(inputs, shrinkage).predict(inputs), found["along"]
    )
    to_rad = candidates["wavenumber"][:, None] / (candidates["dilution"] + 1e-30)
    across_rad = to_rad[:, 0] / np.where(
        dims == 1, 1, np.sqrt((1 + (to_rad[:, 0] / to_rad[:, 1]) ** 2) / 2)
    )

    targets = np.zeros(len(found), ERRORS)
    targets["shrinkage"] = shrinkage / SHRINKAGE_UNIT
    targets["scatter"] = log_std((found["across"] - steady(found["across"])) * across_rad, 0.004)
    targets["bearing"] = log_std(steady(found["across"]) * across_rad, 0.004)
    targets["range"] = log_std(steady(found["rho"]) * to_rad[np.arange(len(dims)), dims], 0.01)
    targets["elevation"] = log_std(steady(unforeseen), 0.003)
    return targets.view(np.float32).reshape(len(found), -1)
