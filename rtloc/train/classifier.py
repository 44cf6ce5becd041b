"""Training the wideband classifiers on simulated soundscapes. One set serves every array."""

from itertools import groupby
from typing import Any

import numpy as np

from rtloc.jit import Reals
from rtloc.models.progress import steps
from rtloc.models.recipe import Model
from rtloc.train.examples import examples
from rtloc.train.soundscapes import TAKES, soundscapes
from rtloc.train.tgane import fit_threshold, gap_sets
from rtloc.wideband.classifier import CLASSES, ERRORS, Classifier, Perceptron
from rtloc.wideband.count import rising
from rtloc.wideband.features import DETECTORS, ONSET, STEADY

ROOMS = 1400
HELD_OUT = 6  # one room in this many is kept back, to set the threshold
HIDDEN = (96, 32)
EXAMPLES_SEEN = 7e6  # over all epochs
PENALTY, JITTER = 0.12, 0.15  # on the weights, and added to the inputs: the best on held-out rooms
MEAN_LOG_NORMAL = -0.635  # the mean of log |z| for a standard normal z
SHRINKAGE_UNIT = 0.05  # makes that target as large as the logarithms beside it
PROMPT_S = {"impulse": 0.4, "varying": 0.4, "steady": 1.5}  # how soon a source should be reported
MOST_LOGIT = 10.0


def train_judges() -> Model:
    """Everything in `wideband.chain.Judges`. Seeded; it takes some ten minutes."""
    found = np.concatenate(
        [
            examples(scape, TAKES * room + take)
            for room in steps(range(ROOMS))
            for take, scape in enumerate(soundscapes(room))
        ]
    )
    return fit_judges(found)


def fit_judges(found: np.ndarray) -> Model:
    model = {"tgane": np.array(_gap_threshold(found[found["detector"] == ONSET]))}
    for detector, name in enumerate(DETECTORS):
        model |= fit_classifier(found[found["detector"] == detector]).arrays(f"{name}-")
    return model


def fit_classifier(found: np.ndarray) -> Classifier:
    """From one detector's EXAMPLEs."""
    from sklearn.neural_network import MLPClassifier, MLPRegressor

    is_steady = found["detector"][0] == STEADY
    real = found["label"] == CLASSES.index("steady") if is_steady else found["label"] > 0
    held, placed = found["scene"] // TAKES % HELD_OUT == 0, real & np.isfinite(found["rho"])
    taught, labels = found[~held], list(range(len(CLASSES)))
    classes = _fit(MLPClassifier(alpha=PENALTY), _inputs(taught), taught["label"], classes=labels)
    errors = _fit(MLPRegressor(alpha=PENALTY), _inputs(found[placed]), _error_targets(found[placed]))
    errors.third[:, 0] *= SHRINKAGE_UNIT
    classifier = Classifier(classes, errors, 0.5)
    chances = classifier.judge(np.ascontiguousarray(found["features"][held]))[0]
    probabilities = chances[:, -1] if is_steady else 1 - chances[:, 0]
    return classifier._replace(threshold=_proof_threshold(found[held], real[held], probabilities))


def _inputs(found: np.ndarray) -> Reals:
    return np.ascontiguousarray(found["features"]).view(np.float32).reshape(len(found), -1)


def _fit(network: Any, inputs: Reals, targets: np.ndarray, **options: Any) -> Perceptron:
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
        network.partial_fit(inputs + jitter, targets, **options)
    weights, biases = list(network.coefs_), list(network.intercepts_)
    weights[0], biases[0] = weights[0] / std[:, None], biases[0] - mean / std @ weights[0]
    layers = (np.vstack([w, b]).astype(np.float32) for w, b in zip(weights, biases, strict=True))
    return Perceptron(*layers)


def _proof_threshold(found: np.ndarray, real: np.ndarray, probabilities: Reals) -> float:
    """T-GANE's procedure, with the classifier's logit in place of the eigenvalue gap.

    The noise's set has the highest logit of any ghost in each scene. The signal's has the highest
    that each spell of sound reaches while it is still new. The threshold is that of least error.
    """
    logits = np.log((probabilities + 1e-9) / (1 - probabilities + 1e-9))
    scores = (np.clip(logits, -MOST_LOGIT, MOST_LOGIT) / MOST_LOGIT + 1) / 2
    prompt_s = np.array([0, *(PROMPT_S[kind] for kind in CLASSES if kind)])[found["label"]]

    def highest(chosen: np.ndarray, keys: list[str]) -> Reals:
        groups = np.unique(found[keys][chosen], return_inverse=True)[1]
        best = np.zeros(groups.max() + 1)
        np.maximum.at(best, groups, scores[chosen])
        return best

    ghosts = highest(found["label"] == 0, ["scene"])
    sources = highest(real & (found["since_s"] <= prompt_s), ["scene", "spell"])
    logit = (2 * fit_threshold(ghosts, sources, 3).threshold - 1) * MOST_LOGIT
    return max(float(1 / (1 + np.exp(-logit))), 0.5)


def _gap_threshold(onsets: np.ndarray) -> float:
    """T-GANE as published, on the strengths of each window's peaks: for `--counter tgane`."""
    windows = np.cumsum(onsets["features"]["log_rank"] == 0)
    rows = zip(windows, onsets["candidate"]["strength"], onsets["label"] > 0, strict=True)
    spectra, counts = [], []
    for _, window in groupby(rows, lambda row: row[0]):
        _, strengths, real = zip(*window, strict=True)
        spectra.append(rising(np.array(strengths)))
        counts.append(sum(real))
    heard = np.array(counts) > 0  # the presence test comes first
    return fit_threshold(*gap_sets(np.array(spectra)[heard], np.array(counts)[heard])).threshold


def _error_targets(found: np.ndarray) -> Reals:
    """ERRORS, shape (N, 5). A source's mean error is its steady error, and the rest is scatter."""
    from sklearn.ensemble import HistGradientBoostingRegressor

    candidates, dims = found["candidate"], found["dims"]
    groups = np.unique(found[["scene", "source"]], return_inverse=True)[1]
    weights = 1 / (candidates["scatter"][:, 0] ** 2 + np.median(candidates["scatter"][:, 0]) ** 2)

    def steady(errors: Reals) -> Reals:
        return (np.bincount(groups, weights * errors) / np.bincount(groups, weights))[groups]

    def log_std(errors: Reals, least: float) -> Reals:
        return np.log(np.hypot(errors, least)) - MEAN_LOG_NORMAL

    # A first guess at the shrinkage tells how much of it cannot be foreseen.
    shrinkage, inputs = -found["along"] * (dims == 2), _inputs(found)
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
