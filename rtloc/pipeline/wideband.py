"""Building the wideband chain, with the models that its stages need."""

from dataclasses import replace
from functools import partial
from typing import Any

from numpy.typing import NDArray

from rtloc.array.array import Array
from rtloc.errors import InputError
from rtloc.fix import Fix
from rtloc.methods.msvr import Regressor
from rtloc.models.recipe import Model, Recipe
from rtloc.models.store import fetch, poll
from rtloc.pipeline.chain import Chain
from rtloc.settings import Settings
from rtloc.train.hidden import train_hidden
from rtloc.train.judges import train_judges
from rtloc.train.phases import train_phase_model
from rtloc.wideband.appraisal import Appraiser
from rtloc.wideband.chain import Judges, WidebandChain
from rtloc.wideband.classifier import Classifier
from rtloc.wideband.features import DETECTORS, TRANSIENT
from rtloc.wideband.steps import PhaseModel

JUDGES = Recipe("classifier", train_judges, {})


class TrainedChain(WidebandChain):
    """With `background`, the PCA-MSVR model is not waited for, and is used once it comes."""

    def __init__(
        self, array: Array, sample_rate_hz: float, settings: Settings, background: bool
    ) -> None:
        self._pending: Recipe | None = None
        super().__init__(array, sample_rate_hz, settings, judges())
        voters_m = self.detectors.grid.voters_m
        if settings.locator != "music":
            train = partial(train_phase_model, voters_m, array.geometry)
            self._pending = Recipe("wideband", train, {"elements_m": voters_m})
            self._take(poll(self._pending) if background else fetch(self._pending))

    def update(self, samples: NDArray[Any]) -> list[Fix]:
        if self._pending:
            self._take(poll(self._pending))
        return super().update(samples)

    def _take(self, model: Model | None) -> None:
        if model is not None:
            self.use(PhaseModel(Regressor.of(model), model["shapes"]))
            self._pending = None


def judges() -> Judges:
    usual = _usual_judges()
    model = fetch(Recipe("hidden", partial(train_hidden, usual), {"beneath": JUDGES.name}))
    return usual._replace(classifiers=(*usual.classifiers, Classifier.of(model, "")))


def _usual_judges() -> Judges:
    model = fetch(JUDGES)
    classifiers = tuple(Classifier.of(model, f"{name}-") for name in DETECTORS)
    appraiser = Appraiser(*(model[name] for name in Appraiser._fields))
    return Judges(appraiser, classifiers, float(model["proof"]), float(model["tgane"]))


class WithTransients:
    """A narrowband chain for sound, which also hears pings that are too brief for its window."""

    def __init__(self, chain: Chain, wideband: WidebandChain) -> None:
        self._chain, self._wideband = chain, wideband

    def __getattr__(self, name: str) -> Any:
        return getattr(self._chain, name)

    def update(self, samples: NDArray[Any]) -> list[Fix]:
        brief = [fix for fix in self._wideband.update(samples) if fix.detector == TRANSIENT]
        return [*self._chain.update(samples), *brief]

    def catch_up(self) -> None:
        self._wideband.catch_up()

    def reset(self) -> None:
        self._chain.reset()
        self._wideband.reset()


def with_transients(chain: Chain, array: Array, sample_rate_hz: float, settings: Settings) -> Any:
    """`chain`, with the transient detector beside it unless the array is too wide for that."""
    settings = replace(settings, window_s=None, sources=None, counter="auto")
    try:
        return WithTransients(chain, WidebandChain(array, sample_rate_hz, settings, judges()))
    except InputError:
        return chain
