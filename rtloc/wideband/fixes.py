"""From a detector's candidates, as the classifier judges them, to fixes with honest errors."""

import math
from typing import Any, NamedTuple

import numpy as np

from rtloc.angles import ANYWHERE_RAD
from rtloc.fix import LIKELY, Fix, log_odds
from rtloc.jit import Reals, kernel
from rtloc.wideband.build import Build
from rtloc.wideband.candidates import is_tone
from rtloc.wideband.classifier import CLASSES, Classifier, forward, softmax
from rtloc.wideband.detectors import Detection
from rtloc.wideband.features import HIDDEN, STEADY
from rtloc.wideband.leanings import LEANINGS
from rtloc.wideband.tuning import PLAUSIBLE, RANGE_SCALE_ERROR

# A tone is surely there, though its echoes may have moved it. So it is reported, with an error that
# says so, if its bearing is right more often than a guess, which is within 8° this often.
GUESS = 16 / 360
SIGNIFICANT_Z = 3.0  # standard deviations of chance: see `is_slight`
SPEED_ERROR = 6 / 293 / 2  # the speed of sound goes as √T, and a room may be 6 K from the usual


class Verdict(NamedTuple):
    fixes: list[Fix]  # the candidates that may well be sources, strongest first
    unproven: list[int]  # which of the candidates are likely, but not proven
    rows: list[int]  # which of them each fix is


@kernel
def is_slight(features: Any) -> Any:
    """Whether a peak may keep a source, but shows no new one, since chance makes many such."""
    return features["log_z"] < math.log(SIGNIFICANT_Z)


def make_fixes(
    detection: Detection,
    classifier: Classifier,
    proof: float,
    build: Build,
    next_s: float,
) -> Verdict:
    """`proof` is in log odds.

    A steady peak beside a surer one may be its echo, which is the same at every look. So all of
    them are worth one more opinion at most, and each must give half of the proof.
    """
    detector, candidates, features = detection
    if not len(candidates):
        return Verdict([], [], [])
    steady, fixes, unproven, rows = detector in (STEADY, HIDDEN), [], [], []
    inputs = np.frombuffer(features, np.float32).reshape(-1, features.itemsize // 4)
    classes, vectors, facts = _judge(classifier, inputs, features, candidates, steady, *build)
    surest = 1.0 if detector == HIDDEN else max(classes[:, -1].tolist())
    for k, (nothing, *kinds) in enumerate(classes.tolist()):
        # A talker leaves a trace in the background, but the onsets place it better.
        probability = kinds[-1] if steady else 1 - nothing
        if probability < GUESS:
            continue
        *row, is_small, is_pure = facts[k].tolist()
        scale_bias, level_db, age_s, onset_age_s, last_age_s, fresh, centre_hz, bandwidth_hz = row
        tone = detector == STEADY and is_pure and k == 0
        if probability < PLAUSIBLE and not tone:
            continue
        kind = CLASSES[1 + kinds.index(max(kinds))] if max(kinds) > LIKELY else None
        if is_small:
            probability = min(probability, LIKELY)
        threshold = log_odds(GUESS) if tone else proof
        if 0 < log_odds(probability) < threshold:
            unproven.append(k)
        rows.append(k)
        fixes.append(
            Fix(
                place=vectors[k, 0],
                std=vectors[k, 1],
                bias=vectors[k, 2],
                level_db=level_db,
                age_s=age_s,
                fresh=fresh,
                next_s=next_s,
                probability=probability,
                margin=log_odds(probability) - threshold,
                suspicion=proof / 2 * (steady and probability < surest),
                scale_bias=scale_bias,
                detector=detector,
                maskable=steady,
                kind="steady" if steady else kind,
                onset_age_s=onset_age_s,
                last_age_s=last_age_s,
                centre_hz=centre_hz,
                bandwidth_hz=bandwidth_hz,
            )
        )
    return Verdict(fixes, unproven, rows)


@kernel
def _judge(
    classifier: Classifier,
    inputs: Reals,
    features: np.ndarray,
    candidates: np.ndarray,
    steady: bool,
    dims: int,
    spare: int,
    doubt_m: float,
) -> tuple[Reals, Reals, Reals]:
    """Each candidate's chances of CLASSES; its place, std and bias; and its other numbers.

    `inputs` are the `features` as plain numbers.
    """
    chances = softmax(forward(classifier.classes, inputs))
    factors, errors = forward(classifier.corrections, inputs), forward(classifier.errors, inputs)
    vectors, facts = np.empty((len(inputs), 3, dims + 1)), np.empty((len(inputs), 10))
    for k in range(len(inputs)):
        c, doubt = candidates[k], steady * (1 - chances[k, -1])
        for d in range(dims + 1):
            vectors[k, 0, d] = c.place[d]
            for j in range(LEANINGS * (d < dims)):
                vectors[k, 0, d] += factors[k, j] * c.leanings[d, j]
        element_m = math.sqrt((doubt_m**2 + spare * c.misfit_m**2) / (1 + spare))  # see `Build`
        scale_bias = _add_errors(vectors[k], c, errors[k], element_m, doubt)
        level_db = 10 * math.log10(c.power + 1e-300)
        ages_s = c.age_s, c.onset_age_s, c.last_age_s
        row = scale_bias, level_db, *ages_s, c.fresh, c.centre_hz, c.bandwidth_hz
        for n, value in enumerate(row):
            facts[k, n] = value
        facts[k, -2] = is_slight(features[k])
        # A voice's harmonic is narrow too, but does not keep its phase.
        facts[k, -1] = is_tone(c.centre_hz, c.bandwidth_hz) and features[k].tonality > 0.5
    return chances, vectors, facts


@kernel
def _add_errors(
    vectors: Reals, candidate: Any, errors: Reals, element_m: float, doubt: float
) -> float:
    """Fill in the std and bias of a fix's place, and return its scale_bias.

    `errors` are as in ERRORS, `element_m` is the array's own error in each path, and `doubt` is
    the chance that the candidate is wrongly placed.
    """
    scatter, bearing, in_range, upwards = errors[0], errors[1], errors[2], errors[3]
    place, std, bias, dims = vectors[0], vectors[1], vectors[2], vectors.shape[1] - 1
    # A tone is surely there. If it is not here, then its echoes have put it anywhere.
    doubt *= is_tone(candidate.centre_hz, candidate.bandwidth_hz)
    # That is a long tail, so three deviations are made to reach its 99th percentile too.
    tail = math.pi / 3 * max(1 - 0.01 / (doubt + 1e-9), 0.0)
    astray = math.hypot(candidate.rival / 2, max(math.sqrt(doubt) * ANYWHERE_RAD, tail))
    for d in range(dims + 1):
        per_rad = candidate.dilution[d] / candidate.wavenumber
        std[d], bias[d] = (
            math.exp(scatter) * per_rad,
            math.hypot(math.exp(bearing) * per_rad, astray),
        )
    if dims == 3:
        bias[2] = max(bias[2], math.exp(upwards))
    bent = math.hypot(math.exp(in_range) / candidate.wavenumber, element_m)
    scale = math.sqrt(RANGE_SCALE_ERROR**2 + doubt + (candidate.rival > 0))  # so do other lobes
    bias[dims] = math.hypot(bent * candidate.dilution[dims], scale * place[dims])
    return math.hypot(SPEED_ERROR, math.exp(upwards) * (dims == 2))
