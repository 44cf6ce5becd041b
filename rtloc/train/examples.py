"""Labelled candidates: what the detectors find in a soundscape, beside the truth."""

import numpy as np

from rtloc.array.geometry import Geometry
from rtloc.errors import InputError
from rtloc.jit import Reals
from rtloc.train.sounds import RATE_HZ
from rtloc.train.soundscapes import Sound, Soundscape
from rtloc.wideband.appraisal import Appraiser
from rtloc.wideband.candidates import CANDIDATE, is_tone
from rtloc.wideband.classifier import CLASSES
from rtloc.wideband.detectors import Detection, Detectors
from rtloc.wideband.features import FEATURES, STEADY
from rtloc.wideband.fixes import Verdict
from rtloc.wideband.looks import Looks
from rtloc.wideband.refine import method_for

UPDATES_S = (0.05, 0.05, 0.05, 0.1, 0.2)
FOUND_RAD = np.radians(8)  # a candidate this near in bearing is that source,
ASTRAY = 2  # and so is one within this many times that, if the source has no other
FOUND_STEEPNESS = 0.25  # likewise in a flat array's length of cosines, or a solid's third
LINGER_S = 0.15  # evidence this long after a sound has ended is no longer direct

EXAMPLE = np.dtype(
    [
        ("features", FEATURES),
        ("candidate", CANDIDATE),
        ("detector", np.int64),
        ("dims", np.int64),
        ("scene", np.int64),
        ("is_near", np.bool_),  # whether it is near any source, even if another has taken that
        ("label", np.int64),  # in CLASSES
        ("source", np.int64),  # which of the scene's it is, or −1,
        ("spell", np.int64),  # and which of the scene's spells of sound
        ("since_s", np.float64),  # since that spell began
        ("cosines", np.float64, 3),  # where it truly is,
        ("rho", np.float64),  # which is infinite if it was found only on a grating lobe
    ]
)


def examples(scape: Soundscape, scene: int, appraiser: Appraiser) -> np.ndarray:
    """Every candidate in `scape`. Some scenes have other bands and windows, as users choose."""
    rng, geometry = np.random.default_rng(scene), scape.array.geometry
    band_hz = (rng.uniform(100, 900), rng.uniform(3000, 7500)) if rng.random() < 0.12 else None
    if rng.random() < 0.25 and all(sound.kind == "impulse" for sound in scape.sounds):
        band_hz = (low_hz := rng.uniform(2500, 5500), low_hz * rng.uniform(1.1, 1.3))  # a pinger's
    window_s = 0.2 * 20 ** rng.random() if rng.random() < 0.15 else None
    update_s = rng.choice(UPDATES_S)
    try:
        detectors = Detectors(scape.array, RATE_HZ, band_hz, window_s, update_s, appraiser)
    except InputError:  # the array is too wide for that band
        return np.zeros(0, EXAMPLE)
    looks = _looks(detectors, scape, update_s, rng)
    found = np.zeros(sum(len(detection.candidates) for _, detection in looks), EXAMPLE)
    found["scene"], found["dims"], found["source"], rest = scene, geometry.dims, -1, found
    for now_s, (detector, candidates, features) in looks:
        made, rest = rest[: len(candidates)], rest[len(candidates) :]
        made["detector"], made["candidate"], made["features"] = detector, candidates, features
        label(made, now_s, scape.sounds, geometry)
    return found


def _looks(
    detectors: Detectors, scape: Soundscape, update_s: float, rng: np.random.Generator
) -> list[tuple[float, Detection]]:
    """Each look's time and detection. Chance stands in for the classifier and the tracker."""

    def judge(detection: Detection) -> Verdict:
        taken.append((update * update_s, detection))
        unproven = np.flatnonzero(rng.random(len(detection.candidates)) < (1 - clarity) / 4)
        return Verdict([], unproven.tolist(), [])

    looks, method = Looks(detectors, judge), method_for("search", None)
    pace = max((abs(sound.turn_rad_s) for sound in scape.sounds), default=0) * (rng.random() < 0.8)
    clarity, has_steady, taken = rng.random(), rng.random() < 2 / 3, list[tuple[float, Detection]]()
    hops = np.split(scape.samples, round(len(scape.samples) / RATE_HZ / update_s))
    for update in range(1, len(hops) + 1):
        looks.update(hops[update - 1], update_s, method)
        looks.pacing.follow(detectors.frames, pace, has_steady)
        looks.catch_up(method)
    return [look for look in taken if len(look[1].candidates)]


def label(made: np.ndarray, now_s: float, sounds: list[Sound], geometry: Geometry) -> None:
    """Give each source to the strongest candidate that is near it. Any other is a ghost.

    A source that is badly placed is still a source, and teaches how large errors can be. A steady
    tone is not, since its echoes can put it anywhere.
    """
    candidates, dims, is_steady = made["candidate"], geometry.dims, made["detector"] == STEADY
    heard_s, places = now_s - candidates["age_s"], candidates["place"].copy()
    places[:, :dims] = (places[:, :dims] + candidates["tip"][:, :dims]) / 2  # as a correction may
    rivals = np.where(is_steady & (candidates["rival"] > 0), candidates["rival"], np.inf)
    tones = is_tone(candidates["centre_hz"], candidates["bandwidth_hz"])
    sounded_s = np.where(is_steady, now_s - candidates["last_age_s"], heard_s)
    farthest, matches = np.where(tones & is_steady, 1, ASTRAY), []
    for spell, sound in enumerate(sounds):
        audible = sounded_s <= sound.end_s + LINGER_S
        if sound.start_s <= now_s and audible.any():
            rho = (sound.point_m @ sound.point_m) ** -0.5
            truth = sound.point_at_m(heard_s) @ geometry.axes[:dims].T * rho
            off = how_far_off(places[:, :dims], truth)
            rhos = np.where(off < farthest, rho, np.inf)
            apart = np.linalg.norm(places[:, :dims] - truth, axis=1)
            on_rival = np.abs(apart - rivals) < FOUND_RAD / 2
            for k in np.flatnonzero(audible & ((off < farthest) | on_rival)):
                miss = abs(places[k, dims] - rhos[k])
                matches.append((off[k] > 1, k, miss, -spell, truth[k], rhos[k]))
    for _, k, _, latest, cosines, rho in sorted(matches):
        sound, row, made["is_near"][k] = sounds[-latest], made[k], True
        source = [other.point_m[0] for other in sounds].index(sound.point_m[0])
        if row["source"] < 0 and source not in made["source"]:
            row["label"], row["since_s"] = CLASSES.index(sound.kind), now_s - sound.start_s
            row["source"], row["spell"] = source, -latest
            row["cosines"][:dims], row["rho"] = cosines, rho


def how_far_off(cosines: Reals, truth: Reals) -> Reals:
    """For both of shape (N, D): in FOUND_RAD, or in FOUND_STEEPNESS if that is more."""
    errors, lengths = cosines - truth, np.linalg.norm(truth, axis=1)
    if truth.shape[1] == 1:
        return np.abs(errors[:, 0]) / (FOUND_RAD * np.sqrt(1.02 - lengths**2))
    # A solid's errors are taken about its shortest axis, which is upright.
    lengths = np.hypot(truth[:, 0], truth[:, 1])
    along = np.sum(errors[:, :2] * truth[:, :2], axis=1) / lengths
    across = (errors[:, 0] * truth[:, 1] - errors[:, 1] * truth[:, 0]) / lengths
    off = np.abs(across) / (FOUND_RAD * np.maximum(lengths + along, 0.5))
    if truth.shape[1] == 3:
        along = cosines[:, 2] / np.linalg.norm(cosines, axis=1) - truth[:, 2]
    return np.maximum(off, np.abs(along) / FOUND_STEEPNESS)
