"""Building the narrowband chain: a front end for each band, and the models of its stages."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from numpy.typing import NDArray

from rtloc.array.array import Array
from rtloc.errors import InputError
from rtloc.fix import Fix
from rtloc.jit import Reals
from rtloc.messages import Insight
from rtloc.models.recipe import Model, Recipe
from rtloc.models.store import fetch, poll
from rtloc.narrowband.chain import BandChain
from rtloc.narrowband.count.counter import EigenvalueCounter
from rtloc.narrowband.front.choice import front_ends
from rtloc.narrowband.insight import insight
from rtloc.narrowband.locate.locator import MODELLED, NarrowbandLocator
from rtloc.narrowband.locate.model import model_aperture, predictors
from rtloc.narrowband.notices import notices
from rtloc.pipeline.learnt import learnt_locator
from rtloc.settings import NARROW, Pair, Settings, is_narrow
from rtloc.train import narrowband, tgane
from rtloc.train.situations import PAPER_SNR_DB

Order = tuple[Recipe, Callable[[Model], None]]  # a model, and how to hand it to its stage


class BandChains:
    """The `Chain` of one or more bands. `pending` models are swapped in as they arrive."""

    hold_s = 0.5
    time_scale = 1.0
    masking_db = -math.inf
    onsets = ()

    def __init__(
        self, chains: list[BandChain], frequency_hz: float | None, pending: list[Order]
    ) -> None:
        self._chains, self.frequency_hz, self._pending = chains, frequency_hz, pending
        self._collect()

    @property
    def counter(self) -> str:
        return self._chains[-1].counter.method

    @property
    def locator(self) -> str:
        return self._chains[-1].locator.method

    @property
    def fault(self) -> str | None:
        return next((chain.fault for chain in self._chains if chain.fault), None)

    @property
    def unplaced(self) -> bool:
        return any(chain.unplaced for chain in self._chains)

    @property
    def notice(self) -> str | None:
        return "; ".join(text for chain in self._chains for text in notices(chain)) or None

    def update(self, samples: NDArray[Any]) -> list[Fix]:
        self._collect()
        return [fix for chain in self._chains for fix in chain.update(samples)]

    def catch_up(self) -> None:
        """Nothing here can wait."""

    def follow(self, pace: float, steady_pace: float | None) -> None:
        """The window is short as it is."""

    def turned(self, still_s: float) -> None:
        for chain in self._chains:
            chain.forget_before(still_s)

    def reset(self) -> None:
        for chain in self._chains:
            chain.reset()

    def insight(self) -> Insight:
        return insight(self._chains, is_radio=self.frequency_hz is not None)

    def _collect(self) -> None:
        for recipe, use in list(self._pending):
            if (model := poll(recipe)) is not None:
                use(model)
                self._pending.remove((recipe, use))


def narrowband_chain(
    array: Array,
    sample_rate_hz: float,
    carrier_hz: float | None,
    settings: Settings,
    background: bool,
) -> BandChains:
    """With `background`, no model is waited for: search and `auto` stand in until it is there."""
    if not carrier_hz and not all(map(is_narrow, settings.bands_hz)):
        raise InputError(
            f"several bands of sound must each be no wider than {NARROW:g} of their centre; "
            "narrow them, or give one band that spans them"
        )
    fronts = front_ends(array, sample_rate_hz, carrier_hz, settings)
    learnt = learnt_locator(array, settings.locator, reread=not background)
    iq = bool(carrier_hz)
    chains = [BandChain(array, sample_rate_hz, iq, settings, front, learnt) for front in fronts]
    orders = [order for chain in chains for order in _orders(array, settings, chain)]
    if not background:
        for recipe, use in orders:
            use(fetch(recipe))
    frequency_hz = fronts[0].centre_hz if carrier_hz and len(fronts) == 1 else carrier_hz
    return BandChains(chains, frequency_hz, orders if background else [])


def trained_locator(array: Array, wavelength_m: float, method: str = "auto") -> NarrowbandLocator:
    locator = NarrowbandLocator(array, wavelength_m, method)
    if method in MODELLED:
        _use_predictors(locator, fetch(narrowband.recipe(array, locator.region)))
    return locator


def threshold(elements: Reals, snapshots: float, snr_db: Pair = PAPER_SNR_DB) -> float:
    """T-GANE's, for `elements` (M, 2) in wavelengths."""
    return float(fetch(tgane.recipe(elements, snapshots, snr_db))["threshold"][0])


def _orders(array: Array, settings: Settings, chain: BandChain) -> list[Order]:
    orders: list[Order] = []
    region = chain.locator.region
    if settings.counter == "tgane" and not settings.sources:
        recipe = tgane.recipe(region.elements[:, :2], chain.front.full_snapshots)
        orders.append((recipe, partial(_use_threshold, chain.counter)))
    if settings.locator in MODELLED:
        orders.append((narrowband.recipe(array, region), partial(_use_predictors, chain.locator)))
    return orders


def _use_threshold(counter: EigenvalueCounter, model: Model) -> None:
    counter.threshold = float(model["threshold"][0])


def _use_predictors(locator: NarrowbandLocator, model: Model) -> None:
    locator.predictors = predictors(model, model_aperture(locator.region))
