"""Training the classifier of hidden steady sources. It starts from that of the steady detector."""

from itertools import compress

import numpy as np

from rtloc.fix import LIKELY, log_odds
from rtloc.models.progress import steps
from rtloc.models.recipe import Model
from rtloc.train.classifier import fit_classes, honest, inputs_of
from rtloc.train.examples import EXAMPLE, label
from rtloc.train.machines import TAKES, machine_rooms
from rtloc.train.sounds import RATE_HZ
from rtloc.train.soundscapes import FRAMES, Soundscape
from rtloc.wideband.build import Build
from rtloc.wideband.chain import Judges
from rtloc.wideband.classifier import CLASSES, Classifier, forward, softmax
from rtloc.wideband.detectors import Detection, Detectors
from rtloc.wideband.features import STEADY
from rtloc.wideband.fixes import Verdict, make_fixes
from rtloc.wideband.hidden import HiddenLooks
from rtloc.wideband.looks import Looks
from rtloc.wideband.refine import method_for

ROOMS = 4500
EPOCHS = 2  # a scene's looks are so alike that more would learn each by heart
UPDATE_S = 0.25
MACHINE = CLASSES.index("steady")


def train_hidden(judges: Judges) -> Model:
    """The arrays of a `Classifier`, for looks beneath what these `judges` find. Seeded."""
    found = [
        made
        for room in steps(range(ROOMS))
        for scene, scape in enumerate(machine_rooms(room), TAKES * room)
        for made in examples(scape, scene, judges)
    ]
    return fit_hidden(np.concatenate(found), judges.classifiers[STEADY]).arrays("")


def fit_hidden(found: np.ndarray, usual: Classifier) -> Classifier:
    """From EXAMPLEs. Corrections of its own were no better than the `usual` ones."""
    classes = fit_classes(found, usual.classes, EPOCHS)
    is_likely = softmax(forward(classes, inputs_of(found)))[:, MACHINE] > LIKELY
    placed = found[is_likely & (found["label"] == MACHINE) & np.isfinite(found["rho"])]
    return Classifier(classes, usual.corrections, honest(placed, usual.corrections, usual.errors))


def examples(scape: Soundscape, scene: int, judges: Judges) -> list[np.ndarray]:
    """The EXAMPLEs of each hidden look. Only a true source is taken out for the next."""

    def verdict_on(found: Detection) -> Verdict:
        return make_fixes(found, judges.classifiers[STEADY], log_odds(judges.proof), build, 0.0)

    def judge(found: Detection) -> Verdict:
        if found.detector == STEADY:
            hidden.look(found, verdict_on(found), method)
        return Verdict([], [], [])

    def judge_hidden(found: Detection) -> Verdict:
        made = np.zeros(len(hidden.known) + len(found.candidates), EXAMPLE)
        made["scene"], made["dims"], made["source"] = scene, array.geometry.dims, -1
        made["detector"], made["candidate"] = STEADY, np.append(hidden.known, found.candidates)
        label(made, update * UPDATE_S, scape.sounds, array.geometry)
        taken.append(made := made[len(hidden.known) :])
        made["features"], (fixes, _, rows) = found.features, verdict_on(found)
        is_true = made["label"][rows] == MACHINE
        return Verdict([*compress(fixes, is_true)], [], [*compress(rows, is_true)])

    array, method, taken = scape.array, method_for("search", None), list[np.ndarray]()
    detectors = Detectors(array, RATE_HZ, None, None, UPDATE_S, judges.appraiser)
    looks, hidden = Looks(detectors, judge), HiddenLooks(detectors, judge_hidden)
    build, hops = Build.of(array), np.split(scape.samples, round(FRAMES / RATE_HZ / UPDATE_S))
    for update in range(1, len(hops) + 1):
        looks.update(hops[update - 1], UPDATE_S, method)
        hidden.listen()
        looks.pacing.follow(detectors.frames, 0.0, has_steady=True)
    return taken
