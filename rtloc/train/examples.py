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
from rtloc.wideband.detectors import GLANCE, WHOLE, Detection, Detectors
from rtloc.wideband.features import FEATURES, STEADY
from rtloc.wideband.refine import method_for

UPDATES_S, REVISIT_S = (0.05, 0.05, 0.05, 0.1, 0.2), 0.2  # much as `wideband.pacing` has them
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
        ("label", np.int64),  # in CLASSES
        ("source", np.int64),  # which of the scene's it is, or −1,
        ("spell", np.int64),  # and which of the scene's spells of sound
        ("since_s", np.float64),  # since that spell began
        ("across", np.float64),  # its error in cosines: across its direction, or along a line,
        ("along", np.float64),  # along it, or for a solid array upwards,
        ("rho", np.float64),  # and in ρ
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
    method, rows, estimated = method_for("search", None), [np.zeros(0, EXAMPLE)], 0
    diligence = rng.choice([0.4, 1, 1])  # the share of its chances that the steady detector takes
    novel, period = 2 ** rng.uniform(1, 2.5), round(REVISIT_S / update_s)
    is_hurried = any(sound.turn_rad_s for sound in scape.sounds) and rng.random() < 0.8
    for update, hop in enumerate(
        np.split(scape.samples, round(len(scape.samples) / RATE_HZ / update_s))
    ):
        detections: list[Detection | None] = [*detectors.push(hop, method)]
        if (update + scene) % period == 0:
            detections.append(detectors.onsets(method, GLANCE if is_hurried else WHOLE))
        elif detectors.latest.novelty > max(0.5, novel * detectors.usual) or (
            is_hurried and (update + scene) % 2 == 0
        ):
            detections.append(detectors.onsets(method, GLANCE))
        if detectors.estimated > estimated and rng.random() < diligence:
            detections.append(detectors.steady(method))
        estimated = detectors.estimated
        for detection in filter(None, detections):
            made = np.zeros(len(detection.candidates), EXAMPLE)
            made["features"], made["candidate"] = detection.features, detection.candidates
            made["detector"], made["source"] = detection.detector, -1
            _label(made, detection, (update + 1) * update_s, scape.sounds, geometry)
            rows.append(made)
    found = np.concatenate(rows)
    found["scene"], found["dims"] = scene, geometry.dims
    return found


def _label(
    made: np.ndarray, detection: Detection, now_s: float, sounds: list[Sound], geometry: Geometry
) -> None:
    """Give each source to the strongest candidate that is near it. Any other is a ghost.

    A source that is badly placed is still a source, and teaches how large errors can be. A steady
    tone is not, since its echoes can put it anywhere.
    """
    candidates, axes = made["candidate"], geometry.axes[: geometry.dims]
    heard_s = now_s - candidates["age_s"]
    places = candidates["place"][:, : geometry.dims + 1]
    rivals = candidates["rival"] * (detection.detector == STEADY)
    tones = is_tone(candidates["centre_hz"], candidates["bandwidth_hz"])
    farthest = np.where(tones & (detection.detector == STEADY), 1, ASTRAY)
    matches = []
    for spell, sound in enumerate(sounds):
        audible = heard_s <= sound.end_s + LINGER_S
        if sound.start_s <= now_s and audible.any():
            rho = (sound.point_m @ sound.point_m) ** -0.5
            across, along, off, on_rival = place_errors(
                places[:, :-1], sound.point_at_m(heard_s) @ axes.T * rho, rivals
            )
            misses = np.where(off < farthest, places[:, -1] - rho, np.inf)
            for k in np.flatnonzero(audible & ((off < farthest) | on_rival)):
                errors = across[k], along[k], misses[k]
                matches.append((off[k] > 1, k, abs(misses[k]), -spell, errors))
    for _, k, _, latest, errors in sorted(matches):
        sound, row = sounds[-latest], made[k]
        source = [other.point_m[0] for other in sounds].index(sound.point_m[0])
        if row["source"] < 0 and source not in made["source"]:
            row["label"], row["since_s"] = CLASSES.index(sound.kind), now_s - sound.start_s
            row["source"], row["spell"] = source, -latest
            row["across"], row["along"], row["rho"] = errors


def place_errors(cosines: Reals, truth: Reals, rivals: Reals) -> tuple[np.ndarray, ...]:
    """For cosines (N, D): errors across and along; how far off each is, in FOUND_RAD; and which
    are on a rival lobe."""
    errors, lengths = cosines - truth, np.linalg.norm(truth, axis=1)
    on_rival = (rivals > 0) & (np.abs(np.linalg.norm(errors, axis=1) - rivals) < FOUND_RAD / 2)
    if truth.shape[1] == 1:
        off = np.abs(errors[:, 0]) / (FOUND_RAD * np.sqrt(1.02 - lengths**2))
        return errors[:, 0], 0 * lengths, off, on_rival
    # A solid's errors are taken about its shortest axis, which is upright.
    lengths = np.hypot(truth[:, 0], truth[:, 1])
    along = np.sum(errors[:, :2] * truth[:, :2], axis=1) / lengths
    across = (errors[:, 0] * truth[:, 1] - errors[:, 1] * truth[:, 0]) / lengths
    off = np.abs(across) / (FOUND_RAD * np.maximum(lengths + along, 0.5))
    if truth.shape[1] == 3:
        along = cosines[:, 2] / np.linalg.norm(cosines, axis=1) - truth[:, 2]
    return across, along, np.maximum(off, np.abs(along) / FOUND_STEEPNESS), on_rival
