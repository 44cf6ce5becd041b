"""Blocks of samples in, estimates out."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rtloc.angles import wrap_deg
from rtloc.array.array import Array
from rtloc.array.scale import doubt_about_scale
from rtloc.errors import InputError
from rtloc.messages import Channel, Counter, Estimate, Insight, Locator
from rtloc.pipeline.chain import Chain
from rtloc.pipeline.health import DEAD, INVALID, HealthMonitor
from rtloc.pipeline.hops import Hops
from rtloc.separate.sound import AudibleSource, Target
from rtloc.settings import Settings
from rtloc.track.labels import Labeller
from rtloc.track.tracker import Tracker, warm_up

if TYPE_CHECKING:
    from rtloc.separate.separator import Separator


class Pipeline:
    """Counts, locates and tracks. The sample count is its only clock.

    The samples are IQ if a carrier is given, here or in the array. The other keywords are the
    command line's options: `band` is (low, high) in Hz, and `window` and `hold` are in seconds.
    Making a pipeline compiles its kernels and trains any model that is missing. If `live`, a
    model that is needed later, after a retune or the loss of a channel, trains in the background.
    `audio` gives each source its own sound.
    """

    def __init__(
        self,
        array: Array,
        sample_rate_hz: float,
        *,
        carrier_hz: float | None = None,
        band: tuple[float, float] | None = None,
        window: float | None = None,
        updates: float = 20,
        hold: float | None = None,
        sources: int | None = None,
        counter: Counter = "auto",
        locator: Locator = "auto",
        name: str = "",
        run: int = 0,
        live: bool = False,
        audio: bool = False,
    ) -> None:
        self.array = array
        self.settings = Settings(band, window, updates, hold, sources, counter, locator)
        self.run = run
        self._live = live
        self._carrier_hz = carrier_hz or array.carrier_hz
        if doubt := doubt_about_scale(array, self._carrier_hz):
            raise InputError(doubt)
        if audio and self._carrier_hz:
            raise InputError("`audio` needs sound, and these samples are IQ; leave it out")
        self._audio, self._heading_deg = audio, 0.0
        self._dtype = np.complex64 if self._carrier_hz else np.float32
        self._hops = Hops(sample_rate_hz, updates, len(array), self._dtype)
        self._kept = list(range(len(array)))
        self._heard_by = array  # less any element that has died
        self._crippled = False  # whether what is left is no array
        self._epoch_s: float | None = None  # the wall-clock time at stream time 0
        self._chain: Chain = self._make_chain(background=False)
        self._separator = self._make_separator()
        HealthMonitor(len(array)).inspect(np.zeros((1, len(array)), self._dtype), 0.0)
        warm_up(array)
        self.restart(name)

    def push(
        self, block: ArrayLike, unix_s: float | None = None, heading_deg: float | None = None
    ) -> list[Estimate]:
        """The estimates that fall due within `block`, of shape (frames, every input channel).

        Full scale is 1, or an integer type's range. `unix_s` is the first frame's wall-clock time.
        `heading_deg` is added to the bearings, from this block on.
        """
        if heading_deg is not None:
            self._heading_deg = heading_deg
        if unix_s is not None:
            self._epoch_s = unix_s - self._hops.time_s
        hops = self._hops.cut(self._elements(np.asarray(block)))
        return [estimate for hop in hops if (estimate := self._update(hop))]

    def skip(self, frames: int) -> None:
        """Pass over frames that were lost. Time moves on, and no window spans the gap."""
        self._hops.skip(frames)
        self._chain.reset()

    def retune(self, carrier_hz: float | None, sample_rate_hz: float | None = None) -> None:
        """Follow a receiver to another frequency or rate. Its sources are new ones."""
        self._carrier_hz = carrier_hz or self._carrier_hz
        self._hops.change_rate(sample_rate_hz or self._hops.sample_rate_hz)
        self._chain = self._make_chain(self._live)
        self._separator = self._make_separator()
        self._tracker.clear()

    def restart(self, name: str) -> None:
        """Begin another stream from time 0, as if nothing had been pushed."""
        self.name = name
        self._seq = 0
        self._epoch_s = None
        self._health = HealthMonitor(len(self.array))
        self._tracker = Tracker(by_frequency=bool(self._carrier_hz))
        self._labeller = Labeller(self.array, by_frequency=bool(self._carrier_hz))
        self._heading_deg = 0.0
        if self._separator:
            self._separator.reset()
        self._hops.rewind()
        self._fault: str | None = None
        self._carry_on_with(self._health.kept)
        self._chain.reset()

    @property
    def channels(self) -> list[Channel]:
        return self._health.channels

    @property
    def counter(self) -> str:
        return self._chain.counter

    @property
    def locator(self) -> str:
        return self._chain.locator

    @property
    def fault(self) -> str | None:
        """Why there are no estimates just now, if there are none."""
        return self._fault or self._chain.fault

    @property
    def notice(self) -> str | None:
        """What the user should know about the estimates, in words."""
        return None

    def insight(self) -> Insight:
        return self._chain.insight()

    def _make_chain(self, background: bool) -> Chain:
        rate_hz = self._hops.sample_rate_hz
        if self.settings.is_narrowband(self._carrier_hz):
            from rtloc.pipeline.narrowband import narrowband_chain

            return narrowband_chain(
                self._heard_by, rate_hz, self._carrier_hz, self.settings, background
            )
        from rtloc.wideband.chain import WidebandChain

        return WidebandChain(self._heard_by, rate_hz, self.settings, background)

    def _make_separator(self) -> "Separator | None":
        if not self._audio:
            return None
        from rtloc.separate.separator import Separator

        return Separator(self._heard_by, self._hops.sample_rate_hz, self.settings.band_hz)

    def _elements(self, block: NDArray[Any]) -> NDArray[Any]:
        if block.ndim != 2 or block.dtype.kind not in "ifc":
            raise InputError("a block must be signed numbers of shape (frames, channels)")
        if (block.dtype.kind == "c") != bool(self._carrier_hz):
            raise InputError(
                "the samples are real but the array has a `carrier_hz`; remove it, or give IQ"
                if self._carrier_hz
                else "the samples are IQ but their frequency is unknown; give `carrier_hz`"
            )
        self.array.check_input(block.shape[1])
        if self.array.channels is not None:
            block = block[:, self.array.channels]
        return block / -float(np.iinfo(block.dtype).min) if block.dtype.kind == "i" else block

    def _update(self, hop: NDArray[Any]) -> Estimate | None:
        worst, changed = self._health.inspect(hop, len(hop) / self._hops.sample_rate_hz)
        if changed:
            self._carry_on_with(self._health.kept)
        if self._crippled:
            self._fault = "too few channels still work to give a bearing; check the wiring"
        elif worst >= DEAD:
            broken = "is not numbers, or is beyond any scale" if worst == INVALID else "has died"
            self._fault = f"a channel's signal {broken}"
        else:
            self._fault = None
        if self._fault:
            self._chain.reset()
            return None

        if self._heard_by is not self.array:
            hop = np.ascontiguousarray(hop[:, self._kept])
        fixes = self._chain.update(hop)
        if self._chain.fault:
            return None
        time_s, settings = self._hops.time_s, self.settings
        hold_s = self._chain.hold_s if settings.hold_s is None else settings.hold_s
        sources = self._tracker.update(self._heard_by, time_s, fixes, hold_s, settings.sources)
        self._labeller.name(sources, time_s)
        if self._heading_deg:
            for source in sources:
                source.theta_deg = wrap_deg(source.theta_deg + self._heading_deg)
        if self._separator:
            reported, last_s = {s.id for s in sources}, hold_s - 1 / settings.updates_per_s
            targets = [
                Target(id, place, wanted=id in reported, ending=silent_s > last_s)
                for id, place, silent_s in self._tracker.places()
            ]
            sounds = self._separator.process(hop, time_s, targets)
            sources = [AudibleSource.of(source, sounds[source.id]) for source in sources]
        self._seq += 1
        return Estimate(
            stream=self.name,
            run=self.run,
            seq=self._seq - 1,
            time_s=time_s,
            unix_s=None if self._epoch_s is None else self._epoch_s + time_s,
            frequency_hz=self._chain.frequency_hz,
            count=len(sources),
            sources=sources,
        )

    def _carry_on_with(self, kept: list[int]) -> None:
        """Rebuild the chain for the elements that work, if they still make an array."""
        if kept == self._kept:
            return
        self._kept, before = kept, self._heard_by
        self._tracker.clear()
        try:
            self._heard_by = self._array_of(kept)
            self._chain = self._make_chain(self._live)
            self._separator = self._make_separator()
            self._crippled = False
        except InputError:
            self._heard_by, self._crippled = before, True

    def _array_of(self, kept: list[int]) -> Array:
        if len(kept) == len(self.array):
            return self.array
        subset = self.array.subset(kept)
        if subset.geometry.dims == 1 < self.array.geometry.dims:
            raise InputError("a line would report the mirror image of half the sources")
        return subset
