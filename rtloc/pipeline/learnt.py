"""Between a learnt array's file and its locator."""

import logging
from pathlib import Path

import numpy as np

from rtloc.array.array import Array
from rtloc.errors import InputError
from rtloc.models import learnt
from rtloc.models.recipe import Model
from rtloc.narrowband.locate.learnt import LearntLocator, Survey
from rtloc.narrowband.locate.locator import MODELLED
from rtloc.narrowband.locate.model import predictors

_log = logging.getLogger(__name__)
_read: dict[Path, Model] = {}


def as_model(array: Array, survey: Survey, regressors: Model) -> Model:
    """What the file holds."""
    fields = {name: np.asarray(value) for name, value in survey._asdict().items()}
    return {"positions_m": array.positions_m, **fields, **regressors}


def learnt_locator(array: Array, method: str, reread: bool = True) -> LearntLocator | None:
    """For the array's `model`, if it has one. It may have lost elements since the survey."""
    if array.model is None:
        return None
    if reread or array.model not in _read:
        _read[array.model] = learnt.read(array.model)
    model = _read[array.model]
    apart_m = np.linalg.norm(array.positions_m[:, None] - model["positions_m"], axis=2)
    if apart_m.min(axis=1).max() > 1e-4 * array.geometry.aperture_m:
        raise InputError(
            f"the model {array.model} was learnt with elements at other positions; restore them, "
            "run `rtloc calibrate --places` again, or remove `model` from the array file"
        )
    elements = apart_m.argmin(axis=1)
    survey = Survey(*(model[name][()] for name in Survey._fields))  # type: ignore[arg-type]
    locator = LearntLocator(array, survey._replace(waves=survey.waves[:, elements]), method)
    if elements.tolist() != list(range(apart_m.shape[1])):
        _log.info("using what %s holds for %d of its elements", array.model, len(elements))
    elif method in MODELLED:
        locator.predictors = predictors(model, locator.region.aperture)
    return locator
