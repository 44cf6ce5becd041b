"""Training the wideband chain's judges on simulated soundscapes. One set serves every array."""

from collections.abc import Iterator
from itertools import groupby, islice

import numpy as np

from rtloc.fix import LIKELY
from rtloc.jit import Reals
from rtloc.models.progress import steps
from rtloc.models.recipe import Model
from rtloc.train.appraiser import fit_appraiser
from rtloc.train.ballots import Ballot, ballots
from rtloc.train.classifier import fit_classes, fit_corrections, fit_errors, inputs_of
from rtloc.train.disturbances import disturbed
from rtloc.train.examples import examples
from rtloc.train.soundscapes import MIXED, TAKES, Soundscape, soundscapes
from rtloc.train.tgane import fit_threshold, gap_sets
from rtloc.wideband.classifier import CLASSES, Classifier, forward, softmax
from rtloc.wideband.count import rising
from rtloc.wideband.features import DETECTORS, ONSET, STEADY
from rtloc.wideband.fixes import is_slight

ROOMS, APPRAISER_ROOMS = 9600, 700
DISTURBED = 8  # one room in this many has hum, wind, bumps or glitches too
HELD_OUT = 6  # one room in this many is kept back, to set the threshold
PROMPT_S = {"impulse": 0.4, "varying": 0.4, "steady": 1.5}  # how soon a source should be reported
MOST_LOGIT = 10.0


def train_judges() -> Model:
    """Everything in `wideband.chain.Judges`. Seeded; it takes over an hour."""
    appraiser = fit_appraiser([each for room in range(APPRAISER_ROOMS) for each in _ballots(room)])
    found = [
        examples(scape, scene, appraiser)
        for room in steps(range(ROOMS))
        for scene, scape in enumerate(_takes(room), TAKES * room)
    ]
    return fit_judges(np.concatenate(found)) | appraiser._asdict()


def _takes(room: int) -> Iterator[Soundscape]:
    rng = np.random.default_rng(room)
    for scape in soundscapes(room):
        yield (
            scape
            if (room + 1) % DISTURBED
            else scape._replace(samples=disturbed(scape.samples, rng))
        )


def _ballots(room: int) -> Iterator[Ballot]:
    """The last two takes have few onsets."""
    rng = np.random.default_rng(room)
    for scape in islice(_takes(room), MIXED):
        yield from ballots(scape, rng)


def fit_judges(found: np.ndarray) -> Model:
    """From EXAMPLEs."""
    is_held = found["scene"] // TAKES % HELD_OUT == 0
    held, probabilities = found[is_held], np.zeros(is_held.sum())
    model = {"tgane": np.array(_gap_threshold(found[found["detector"] == ONSET]))}
    for detector, name in enumerate(DETECTORS):
        own, tested = found["detector"] == detector, held["detector"] == detector
        placed = found[own & _is_source(found) & np.isfinite(found["rho"])]
        classes, corrections = fit_classes(found[own & ~is_held]), fit_corrections(placed)
        classifier = Classifier(classes, corrections, fit_errors(placed, corrections))
        chances = softmax(forward(classifier.classes, inputs_of(held[tested])))
        probabilities[tested] = chances[:, -1] if detector == STEADY else 1 - chances[:, 0]
        model |= classifier.arrays(f"{name}-")
    slight = is_slight(held["features"])
    probabilities[slight] = np.minimum(probabilities[slight], LIKELY)
    return model | {"proof": np.array(_proof_threshold(held, probabilities))}


def _is_source(found: np.ndarray) -> np.ndarray:
    """Whether each is what its detector looks for."""
    wanted = found["label"] == CLASSES.index("steady")
    return np.where(found["detector"] == STEADY, wanted, found["label"] > 0)


def _proof_threshold(found: np.ndarray, probabilities: Reals) -> float:
    """T-GANE's procedure, with the classifier's logit in place of the eigenvalue gap.

    The noise's set has the highest logit in each scene of any ghost that could start a track of
    its own. The signal's has the highest that each spell of sound reaches while it is still new.
    The threshold is that of least error.
    """
    logits = np.log((probabilities + 1e-9) / (1 - probabilities + 1e-9))
    scores = (np.clip(logits, -MOST_LOGIT, MOST_LOGIT) / MOST_LOGIT + 1) / 2
    prompt_s = np.array([0, *(PROMPT_S[kind] for kind in CLASSES if kind)])[found["label"]]

    def highest(chosen: np.ndarray, keys: list[str]) -> Reals:
        groups = np.unique(found[keys][chosen], return_inverse=True)[1]
        best = np.zeros(groups.max() + 1)
        np.maximum.at(best, groups, scores[chosen])
        return best

    ghosts = highest(~found["is_near"] & (found["candidate"]["fresh"] > 0), ["scene"])
    sources = highest(_is_source(found) & (found["since_s"] <= prompt_s), ["scene", "spell"])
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
