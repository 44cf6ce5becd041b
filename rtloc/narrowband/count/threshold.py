"""T-GANE's threshold for an array: shipped, cached, or trained on demand."""

from typing import NamedTuple

import numpy as np

from rtloc.errors import InputError
from rtloc.jit import Reals
from rtloc.models.store import Model, obtain

RECIPE = 2
PAPER_SNR_DB = (-20.0, 10.0)
PAPER_LOW_SNR_DB = (-14.0, -11.0)


class Threshold(NamedTuple):
    """γ, and the sum of its two probabilities of error on the gaps that it was trained on."""

    gap: float
    error: float


def half_wave_line(size: int) -> Reals:
    """The paper's array, in wavelengths, shape (M, 2)."""
    return np.outer(np.arange(size), [0.5, 0.0])


def threshold(
    elements: Reals,
    snapshots: float,
    snr_db: tuple[float, float] = PAPER_SNR_DB,
    background: bool = False,
) -> Threshold | None:
    """The threshold for `elements` (M, 2), in wavelengths; None while it trains in `background`.

    Neighbouring frequencies and snapshot counts share one, since it hardly moves between them.
    """
    if not -100 <= snr_db[0] <= snr_db[1] <= 100:
        raise InputError("snr_db must be (least, greatest) within ±100 dB, such as (-20, 10)")
    elements = np.round(20 * (elements - elements[0])) / 20
    rounded = max(round(float(f"{snapshots:.2g}")), 1)

    def train() -> Model:
        from rtloc.train.tgane import train_threshold

        training = train_threshold(elements, rounded, snr_db)
        return {"threshold": np.array([training.threshold, training.error])}

    spec = {"recipe": RECIPE, "elements": elements, "snapshots": rounded, "snr_db": snr_db}
    model = obtain("tgane", spec, train, background)
    return None if model is None else Threshold(*model["threshold"].tolist())
