"""Blocks of samples in, estimates out."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rtloc.angles import wrap_deg
from rtloc.array.array import Array
from rtloc.array.scale import doubt_about_scale
from rtloc.errors import InputError
from rtloc.health.watch import Watch
from rtloc.messages import Channel, Counter, Estimate, Insight, Locator
from rtloc.pipeline.hops import Hops
from rtloc.pipeline.stages import Stages
from rtloc.settings import Pair, Settings
from rtloc.track.labels import Labeller
from rtloc.track.report import reportable_onsets
from rtloc.track.tracker import Tracker, warm_up

TOO_FEW = "too few channels still work to give a bearing; check the wiring"
UNPLACED = "something is plainly heard, but its direction cannot be told"


class Pipeline:
    """Counts, locates and tracks. The sample count is its only clock.

    The samples are IQ if a carrier is given, here or in the array. The other keywords are the
    command line's options: `band` is (low, high) in Hz or a list of such pairs, and `window` and
    `hold` are in seconds. `audio` gives each source its own sound.

    Making a pipeline compiles its kernels and trains any model that is missing. If `live`, a
    model that is needed later, after a retune or the loss of a channel, trains in the background.
    """

    def __init__(
        self,
        array: Array,
        sample_rate_hz: float,
        *,
        carrier_hz: float | None = None,
        band: Pair | Sequence[Pair] | None = None,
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
        self._live, self._audio = live, audio
        self._carrier_hz = carrier_hz or array.carrier_hz
        if doubt := doubt_about_scale(array, self._carrier_hz):
            raise InputError(doubt)
        if audio and self._carrier_hz:
            raise InputError("`audio` needs sound, and these samples are IQ; leave it out")
        dtype = np.complex64 if self._carrier_hz else np.float32
        self._hops = Hops(sample_rate_hz, updates, len(array), dtype)
        self._kept = list(range(len(array)))
        self._stages = self._make_stages(array, background=False)
        self._epoch_s: float | None = None  # the wall-clock time at stream time 0
        self._crippled = False  # whether the elements that work are no array
        self._make_watch().inspect(np.zeros((1, len(array)), dtype))
        warm_up(array)
        self.restart(name)

    def push(
        self, block: ArrayLike, unix_s: float | None = None, heading_deg: float | None = None
    ) -> list[Estimate]:
        """The estimates that fall due within `block`, of shape (frames, every input channel).

        Full scale is 1, or an integer type's range. `unix_s` is the first frame's wall-clock time.
        `heading_deg` is how far the array has turned clockwise by the middle of the block.
        """
        elements = self._elements(np.asarray(block))
        if unix_s is not None:
            self._epoch_s = unix_s - self._hops.time_s
        if heading_deg is not None:
            if not math.isfinite(heading_deg):
                raise InputError(f"heading_deg is {heading_deg}; give degrees, or leave it out")
            middle_s = self._hops.time_s + len(elements) / 2 / self._hops.sample_rate_hz
            self._tracker.headings.add(middle_s, float(heading_deg))
        return [estimate for hop in self._hops.cut(elements) if (estimate := self._update(hop))]

    def catch_up(self) -> None:
        """Do the work that can wait until the estimates are out, so that the next come sooner.

        Otherwise the next update does it, with the same results.
        """
        self._watch.catch_up()
        self._stages.chain.catch_up()

    def skip(self, frames: int) -> None:
        """Pass over frames that were lost. Time moves on, and no window spans the gap."""
        self._hops.skip(frames)
        self._watch.skip()
        self._stages.chain.reset()

    def retune(self, carrier_hz: float | None, sample_rate_hz: float | None = None) -> None:
        """Follow a receiver to another frequency or rate. Its sources are new ones."""
        self._carrier_hz = carrier_hz or self._carrier_hz
        self._hops.change_rate(sample_rate_hz or self._hops.sample_rate_hz)
        self._stages = self._make_stages(self.array, self._live)
        self._watch, self._crippled = self._make_watch(), False
        self._kept = self._watch.kept
        self._tracker.clear()

    def restart(self, name: str) -> None:
        """Begin another stream from time 0, as if nothing had been pushed."""
        self.name = name
        self._seq, self._unplaced = 0, False
        self._epoch_s = None
        self._watch = self._make_watch()
        self._tracker = Tracker(by_frequency=bool(self._carrier_hz))
        self._labeller = Labeller(self.array, by_frequency=bool(self._carrier_hz))
        self._hops.rewind()
        self._carry_on_with(self._watch.kept)
        self._stages.restart()

    @property
    def channels(self) -> list[Channel]:
        return self._watch.channels

    @property
    def counter(self) -> str:
        return self._stages.chain.counter

    @property
    def locator(self) -> str:
        return self._stages.chain.locator

    @property
    def heading_deg(self) -> float:
        """What is added to bearings just now: the array file's heading, and any that was pushed."""
        return wrap_deg(self.array.heading_deg + self._tracker.headings.at(self._hops.time_s))

    @property
    def fault(self) -> str | None:
        """Why there are no estimates just now, if there are none."""
        return TOO_FEW if self._crippled else self._watch.fault or self._stages.chain.fault

    @property
    def notice(self) -> str | None:
        """What the user should know about the estimates, in words."""
        cause = self._watch.unplaced or (UNPLACED if self._unplaced else None)
        return self._stages.chain.notice or cause

    def insight(self) -> Insight:
        insight = self._stages.chain.insight()
        theta_deg = wrap_deg(np.add(insight.theta_deg, self.heading_deg))
        return replace(insight, theta_deg=theta_deg.tolist())

    def _make_stages(self, array: Array, background: bool) -> Stages:
        rate_hz = self._hops.sample_rate_hz
        return Stages(array, rate_hz, self._carrier_hz, self.settings, self._audio, background)

    def _make_watch(self) -> Watch:
        return Watch(self.array, self._hops.sample_rate_hz, self._stages.band_hz, self._live)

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
        watch, tracker, time_s = self._watch, self._tracker, self._hops.time_s
        if watch.inspect(hop):  # what was heard through the old wiring is wrong
            self._carry_on_with(watch.kept)
            self._stages.chain.reset()
            tracker.clear()
        stages, chain = self._stages, self._stages.chain
        if self._crippled or watch.fault:
            chain.reset()
            return None

        hop, tracker.time_scale = watch.mend(hop), chain.time_scale
        if (still_s := tracker.headings.still_for_s(time_s, chain.time_scale)) is not None:
            chain.turned(still_s)
        fixes = chain.update(hop)
        if chain.fault:
            return None
        most, masking_db = self.settings.sources, chain.masking_db
        sources = tracker.update(stages.array, time_s, fixes, stages.hold_s, most, masking_db)
        chain.follow(tracker.pace, tracker.steady_pace)
        turn_deg = tracker.headings.at(time_s)
        self._labeller.name(sources, time_s, turn_deg)
        if tracker.tracks:
            watch.account()
        # A wideband source in a pause still accounts for its own echoes.
        self._unplaced = chain.unplaced and (bool(self._carrier_hz) or not tracker.has_sources)
        self._seq += 1
        return Estimate(
            stream=self.name,
            run=self.run,
            seq=self._seq - 1,
            time_s=time_s,
            unix_s=None if self._epoch_s is None else self._epoch_s + time_s,
            frequency_hz=chain.frequency_hz,
            count=len(sources),
            sources=stages.with_audio(sources, hop, time_s, tracker),
            unplaced=self._unplaced or bool(watch.unplaced),
            onsets=reportable_onsets(self.array, chain.onsets, turn_deg),
        )

    def _carry_on_with(self, kept: list[int]) -> None:
        """Rebuild the stages for the elements that work, if they still make an array."""
        if kept == self._kept:
            return
        self._kept = kept
        try:
            self._stages, self._crippled = (
                self._make_stages(self._array_of(kept), self._live),
                False,
            )
        except InputError:
            self._crippled = True

    def _array_of(self, kept: list[int]) -> Array:
        if len(kept) == len(self.array):
            return self.array
        subset = self.array.subset(kept)
        if subset.geometry.dims == 1 < self.array.geometry.dims:
            raise InputError("a line would report the mirror image of half the sources")
        return subset
