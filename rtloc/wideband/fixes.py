"""From a detector's candidates, as the classifier judges them, to fixes with honest errors."""

import math

import numpy as np

from rtloc.fix import Fix
from rtloc.jit import Reals
from rtloc.wideband.candidates import NARROW
from rtloc.wideband.classifier import CLASSES, Classifier
from rtloc.wideband.detectors import Detection
from rtloc.wideband.features import STEADY

# A known source is likely to be heard again, so it takes this little to keep one alive.
PLAUSIBLE = {"steady": 0.1, "other": 0.35}
SURE_OF_KIND = 0.8
# What no simulation shows. A real talker's size and a real housing bend a wave smoothly, by about
# this delay at each element, and the speed of sound changes with the weather.
RANGE_ERROR_S = 5.5e-6
RANGE_SCALE_ERROR, SPEED_ERROR = 0.04, 0.01
ANYWHERE = 0.5  # the variance of a cosine that could be anything


def make_fixes(
    detection: Detection, classifier: Classifier, dims: int, speed_m_s: float
) -> list[Fix]:
    """The candidates that may well be sources, strongest first."""
    probabilities, errors = classifier.judge(detection.features)
    steady, fixes = detection.detector == STEADY, []
    for k, chances in enumerate(probabilities.tolist()):
        # A talker leaves a trace in the background, but the onsets place it better.
        probability = chances[-1] if steady else 1 - chances[0]
        if probability < PLAUSIBLE["steady" if steady else "other"]:
            continue
        candidate, likeliest = detection.candidates[k], max(chances[1:])
        kind = (
            CLASSES[chances.index(likeliest, 1)] if likeliest > SURE_OF_KIND * probability else None
        )
        doubt = 1 - probability if steady else 0.0
        place, std, bias, scale_bias = _with_errors(candidate, errors[k], dims, speed_m_s, doubt)
        fixes.append(
            Fix(
                place=place,
                std=std,
                bias=bias,
                level_db=10 * math.log10(candidate["power"] * detection.power + 1e-300),
                age_s=detection.age_s - candidate["frame"] * detection.frame_s,
                fresh=candidate["fresh"],
                probability=probability,
                # Only new evidence proves a source. Echoes look new once their sound has left.
                proven=probability >= classifier.threshold and candidate["fresh"] > 0,
                scale_bias=scale_bias,
                detector=detection.detector,
                kind="steady" if steady else kind,
                onset_age_s=detection.age_s - candidate["first_frame"] * detection.frame_s,
                centre_hz=candidate["centre_hz"].item(),
                bandwidth_hz=candidate["bandwidth_hz"].item(),
            )
        )
    return fixes


def _with_errors(
    candidate: np.void, errors: np.void, dims: int, speed_m_s: float, doubt: float
) -> tuple[Reals, Reals, Reals, float]:
    """A fix's place, std, bias and scale_bias. `doubt` is the chance that it is wrongly placed."""
    shrinkage, scatter, bearing, in_range, upwards = errors.item()
    place, dilution = candidate["place"][: dims + 1].copy(), candidate["dilution"][: dims + 1]
    if dims == 2:
        place[:-1] *= max(1 + shrinkage / (math.hypot(*place[:-1]) + 1e-9), 0.5)
    # A tone is surely there. If it is not here, then its echoes have put it anywhere.
    is_tone = candidate["bandwidth_hz"] < NARROW * candidate["centre_hz"]
    astray = math.sqrt(candidate["rival"] ** 2 / 4 + is_tone * doubt * ANYWHERE)
    per_rad = dilution / candidate["wavenumber"]
    bias = np.hypot(math.exp(bearing) * per_rad, astray)
    if dims == 3:
        bias[2] = max(bias[2], math.exp(upwards))
    bias[-1] = math.hypot(
        math.exp(in_range) * per_rad[-1],
        RANGE_ERROR_S * speed_m_s * dilution[-1],
        place[-1] * (1.0 if candidate["rival"] else RANGE_SCALE_ERROR),  # lobes differ in range too
    )
    scale_bias = math.hypot(SPEED_ERROR, math.exp(upwards) * (dims == 2))
    return place, math.exp(scatter) * per_rad, bias, scale_bias
