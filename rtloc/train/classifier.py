"""Fitting one detector's three perceptrons to its EXAMPLEs."""

import numpy as np
from scipy.special import softmax

from rtloc.jit import Integers, Reals
from rtloc.train.perceptron import fit_perceptron
from rtloc.wideband.classifier import CLASSES, ERRORS, Perceptron, forward
from rtloc.wideband.features import STEADY
from rtloc.wideband.leanings import LEANINGS

WIDE, NARROW = (128, 64), (64, 32)  # hidden layers
MEAN_ABSOLUTE = np.sqrt(2 / np.pi)  # of a standard normal variable
WILDEST = 6.0  # an error counts as at most this many times the expected one
TAILS = 4.0  # Student's degrees of freedom, for a place's errors
USUAL = 0.03  # in cosines: about the size of an error, and of the correction for one leaning


def inputs_of(found: np.ndarray) -> Reals:
    return np.ascontiguousarray(found["features"]).view(np.float32).reshape(len(found), -1)


def fit_classes(
    found: np.ndarray, start: Perceptron | None = None, epochs: int | None = None
) -> Perceptron:
    """By cross entropy."""
    truth = np.eye(len(CLASSES), dtype=np.float32)[found["label"]]

    def slopes(logits: Reals, batch: Integers) -> Reals:
        return softmax(logits, axis=1) - truth[batch]

    return fit_perceptron(inputs_of(found), (*WIDE, len(CLASSES)), slopes, start, epochs)


def fit_corrections(found: np.ndarray) -> Perceptron:
    """From the EXAMPLEs that are sources, by Student's likelihood of the errors that are left.

    Three more outputs learn those errors' scales meanwhile, so that a precise place counts as much
    as a rough one.
    """
    frames, sizes = _frames(found), np.abs(found["candidate"]["leanings"][:, 0]).mean(axis=0)
    units = USUAL / np.maximum(sizes, USUAL)
    leanings = frames @ found["candidate"]["leanings"] * units
    errors, is_sensed = np.vecdot(frames, _errors(found)[:, None]), np.vecdot(frames, frames)

    def slopes(outputs: Reals, batch: Integers) -> Reals:
        left = errors[batch] + np.vecdot(leanings[batch], outputs[:, None, :LEANINGS])
        variances = USUAL**2 * np.exp(2 * outputs[:, LEANINGS:])
        pulls = (TAILS + 1) * left / (TAILS * variances + left**2)
        by_scale = is_sensed[batch] - pulls * left
        return np.c_[np.vecdot(leanings[batch].mT, pulls[:, None]), by_scale]

    fitted = fit_perceptron(inputs_of(found), (*NARROW, LEANINGS + 3), slopes)
    return fitted._replace(third=fitted.third[:, :LEANINGS] * units)


def fit_errors(found: np.ndarray, corrections: Perceptron) -> Perceptron:
    """From the EXAMPLEs that are sources, by Laplace's likelihood."""
    inputs, targets = inputs_of(found), _left_by(corrections, found)
    usual = np.log(np.exp(targets).mean(axis=0))

    def slopes(logs: Reals, batch: Integers) -> Reals:
        return 1 - np.minimum(np.exp(targets[batch] - usual - logs), WILDEST)

    errors = fit_perceptron(inputs, (*NARROW, len(usual)), slopes)
    errors.third[-1] += usual
    return honest(found, corrections, errors)


def honest(found: np.ndarray, corrections: Perceptron, errors: Perceptron) -> Perceptron:
    """`errors`, with the bearing's scaled to suit these EXAMPLEs, whose own have long tails.

    A track leans on its better fixes, so its deviation is what holds 68% of theirs. A steady source
    keeps its one error, so two deviations must hold 95% of those.
    """
    inputs, targets = inputs_of(found), _left_by(corrections, found)
    errors = errors._replace(third=errors.third.copy())
    bearing = list(ERRORS.fields or ()).index("bearing")
    ratios = np.exp(targets[:, bearing] - forward(errors, inputs)[:, bearing])
    is_steady = found["detector"][0] == STEADY
    ratio = np.quantile(ratios, 0.954) / 2 if is_steady else np.quantile(ratios, 0.683)
    errors.third[-1, bearing] += np.log(MEAN_ABSOLUTE * ratio)
    return errors


def _left_by(corrections: Perceptron, found: np.ndarray) -> Reals:
    """The ERRORS that they leave."""
    factors = forward(corrections, inputs_of(found))
    moves = np.vecdot(found["candidate"]["leanings"], factors[:, None])
    return _error_targets(found, np.vecdot(_frames(found), (_errors(found) + moves)[:, None]))


def _errors(found: np.ndarray) -> Reals:
    """Of the cosines, (N, 3)."""
    is_sensed = np.arange(3) < found["dims"][:, None]
    return found["candidate"]["place"][:, :3] * is_sensed - found["cosines"]


def _frames(found: np.ndarray) -> Reals:
    """The axes (N, 3, 3) for errors: across the direction, along it, and upwards.

    Those that the array cannot sense are 0. A line's one axis comes first.
    """
    x, y, _ = found["cosines"].T
    angles, dims = np.arctan2(y, x) + np.pi / 2 * (found["dims"] == 1), found["dims"]
    frames = np.zeros((len(found), 3, 3), np.float32)
    frames[:, 0, 0], frames[:, 0, 1] = np.sin(angles), -np.cos(angles)
    frames[:, 1, 0], frames[:, 1, 1], frames[:, 2, 2] = np.cos(angles), np.sin(angles), 1
    return frames * (np.arange(3) < dims[:, None])[..., None]


def _error_targets(found: np.ndarray, errors: Reals) -> Reals:
    """ERRORS, shape (N, 4), from the `errors` along `_frames`.

    A source's mean error is its steady error, and the rest is scatter.
    """
    candidates, dims, rows = found["candidate"], found["dims"], np.arange(len(found))
    groups = np.unique(found[["scene", "source"]], return_inverse=True)[1]
    weights = 1 / (candidates["scatter"][:, 0] ** 2 + np.median(candidates["scatter"][:, 0]) ** 2)

    def steady(errors: Reals) -> Reals:
        return (np.bincount(groups, weights * errors) / np.bincount(groups, weights))[groups]

    def log_std(errors: Reals, least: float) -> Reals:
        return np.log(np.hypot(errors, least) / MEAN_ABSOLUTE)

    across, in_rho = errors[:, 0], candidates["place"][rows, dims] - found["rho"]
    to_rad = candidates["wavenumber"][:, None] / (candidates["dilution"] + 1e-30)
    across_rad = to_rad[:, 0] / np.where(
        dims == 1, 1, np.sqrt((1 + (to_rad[:, 0] / to_rad[:, 1]) ** 2) / 2)
    )
    targets = np.zeros(len(found), ERRORS)
    targets["scatter"] = log_std((across - steady(across)) * across_rad, 0.004)
    targets["bearing"] = log_std(steady(across) * across_rad, 0.004)
    targets["range"] = log_std(steady(in_rho) * to_rad[rows, dims], 0.01)
    targets["elevation"] = log_std(steady(errors[rows, dims - 1] * (dims > 1)), 0.003)
    return targets.view(np.float32).reshape(len(found), -1)
