"""T-GANE's training: from spectra with known counts to the threshold between two kinds of gap.

An NN gap lies between two noise values. The NS gap lies between the noise and the weakest source.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from rtloc.errors import InputError
from rtloc.jit import Integers, Reals
from rtloc.models.progress import steps
from rtloc.models.recipe import Model, Recipe
from rtloc.train.mixture import Mixture, fit_mixture
from rtloc.train.situations import PAPER_SNR_DB, draw_situations, draw_wishart

CANDIDATES = np.geomspace(1e-7, 1, 8000)  # thresholds, 0.2% apart
# EM's customary 10⁻⁶ on each variance is this share of the NN gaps' spread in the paper's setting.
BLUR = 1 / 3
SITUATIONS = 100_000  # the paper's, for its 7 elements; larger arrays give more gaps from fewer
BATCHES = 20


class Training(NamedTuple):
    """The threshold, its error, both densities, and their BIC at each size from 2 up."""

    threshold: float
    error: float
    nn: Mixture
    ns: Mixture
    nn_bic: Reals
    ns_bic: Reals


def gap_sets(spectra: Reals, counts: Integers) -> tuple[Reals, Reals]:
    """The NN and the NS gaps of rising `spectra`, shape (Q, M), each scaled to a sum of 1.

    `counts`, shape (Q,), holds each one's true number of sources, from 0 to M − 1.
    """
    gaps = np.diff(spectra, axis=1) / spectra.sum(axis=1, keepdims=True)
    above = np.arange(gaps.shape[1], 0, -1)  # how many values lie above each gap
    return gaps[above > counts[:, None]], gaps[above == counts[:, None]]


def fit_threshold(nn_gaps: Reals, ns_gaps: Reals, max_components: int = 12) -> Training:
    """The γ that minimises P(NS gap ≤ γ) + P(NN gap > γ), under mixtures truncated to [0, 1]."""
    blur = BLUR * float(np.std(nn_gaps))
    nn, nn_bic = fit_mixture(nn_gaps, max_components, blur)
    ns, ns_bic = fit_mixture(ns_gaps, max_components, blur)
    errors = ns.below(CANDIDATES) + 1 - nn.below(CANDIDATES)
    # Where the sets do not overlap the least error is a plateau, whose middle is the safest.
    threshold = np.median(CANDIDATES[errors <= errors.min() + 1e-9])
    return Training(float(threshold), float(errors.min()), nn, ns, nn_bic, ns_bic)


def train_threshold(
    elements: Reals, snapshots: int, snr_db: tuple[float, float], max_components: int = 12
) -> Training:
    """The paper's whole procedure, seeded, for `elements` (M, 2) in wavelengths."""
    rng = np.random.default_rng(0)
    trials = max(round(SITUATIONS * min(7 / len(elements), 1) ** 2 / BATCHES), 20)
    batches = []
    for _ in steps(range(BATCHES)):
        covariances, counts = draw_situations(rng, elements, snapshots, snr_db, trials)
        if len(elements) == 2:  # a source leaves no NN gap, so half the situations have none
            counts[::2] = 0
            white = np.broadcast_to(np.eye(2, dtype=complex), covariances[::2].shape)
            covariances[::2] = draw_wishart(rng, white, snapshots)
        batches.append(gap_sets(np.linalg.eigvalsh(covariances), counts))
    nn_gaps, ns_gaps = (np.concatenate(gaps) for gaps in zip(*batches, strict=True))
    return fit_threshold(nn_gaps, ns_gaps, max_components)


def recipe(elements: Reals, snapshots: float, snr_db: tuple[float, float] = PAPER_SNR_DB) -> Recipe:
    """For `elements` (M, 2), in wavelengths. The model's "threshold" holds γ and its error.

    Neighbouring frequencies and snapshot counts share one, since it hardly moves between them.
    """
    if not -100 <= snr_db[0] <= snr_db[1] <= 100:
        raise InputError("snr_db must be (least, greatest) within ±100 dB, such as (-20, 10)")
    elements = np.round(20 * (elements - elements[0])) / 20
    rounded = max(round(float(f"{snapshots:.2g}")), 1)
    spec = {"elements": elements, "snapshots": rounded, "snr_db": snr_db}
    return Recipe("tgane", partial(_model, elements, rounded, snr_db), spec)


def _model(elements: Reals, snapshots: int, snr_db: tuple[float, float]) -> Model:
    training = train_threshold(elements, snapshots, snr_db)
    return {"threshold": np.array([training.threshold, training.error])}
