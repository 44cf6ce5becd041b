"""The one loop behind live capture and replay: blocks in, messages out."""

import logging
import math
import sys
import time
from collections.abc import Callable, Collection, Generator, Iterable, Iterator
from concurrent.futures import wait
from dataclasses import replace
from itertools import chain
from os import PathLike

import msgspec

from rtloc.array.array import Array
from rtloc.errors import InputError
from rtloc.hw.open import own_array
from rtloc.hw.source import MAX_BACKLOG_S, Block, Outage, SampleSource
from rtloc.messages import Estimate, Scene, TrueSource, Truth
from rtloc.pipeline.pipeline import Pipeline
from rtloc.service.audio import apart
from rtloc.service.options import Options
from rtloc.service.pieces import pieces
from rtloc.service.rehearsal import late_parts
from rtloc.service.startup import COMPILING, Startup
from rtloc.service.vitals import Vitals
from rtloc.service.wire import Event, Opened

INSIGHT_EVERY_S = 0.1
SETTLING_S = 1.0
TELL_EVERY_S = 2.0  # a person at a terminal is told this often how far compiling has come

_log = logging.getLogger(__name__)

Tuning = tuple[float, float | None]  # sample rate and carrier, in Hz


class Loop:
    """Runs streams from one array through one pipeline, which is built once if they are alike.

    `wanted` says which topics have a subscriber; the extra ones are computed only then. Each
    source's sound is on the topic `audio` if `options` ask for it, or with `audible` in the source.
    """

    def __init__(
        self,
        array: Array,
        options: Options,
        run: int = 0,
        wanted: Callable[[], Collection[str]] = tuple,
        audible: bool = False,
    ) -> None:
        self.array = array.with_input_channels(options.input_channels)
        self.options, self.run = options, run
        self._wanted, self._audible = wanted, audible
        self._sends_audio = bool(options.audio or options.publish_audio) and not audible
        self._pipeline: Pipeline | None = None
        self._tuning: Tuning | None = None

    def follow(
        self, source: SampleSource, name: str, blocks: Iterable[Block | Outage] | None = None
    ) -> Iterator[Event]:
        """Every message of one stream, as (topic, message), until `source` ends.

        `blocks` stands in for the source's own, when they are paced or recorded on the way.
        """
        settings = self.options.settings()
        frames, rate_hz = source.total_frames, source.sample_rate_hz
        duration_s = frames / rate_hz if frames and rate_hz else None
        yield "opened", Opened(name, self.array, settings.updates_per_s, duration_s)
        self._source, self._name = source, name
        self._vitals = vitals = Vitals(name, self.run, settings, self.array)
        self._refusal: str | None = None
        self._heard_s = self._insight_s = self._settled_s = 0.0
        self._began_s = time.monotonic()
        items = yield from self._start(name, iter(source if blocks is None else blocks))
        for item in pieces(items, INSIGHT_EVERY_S):
            if isinstance(item, Outage):
                vitals.enter("no_input", item.reason)
            else:
                yield from self._process(item)
            yield from self._report(by_wall_clock=source.live)
        vitals.enter("ended")
        yield "status", vitals.status(self._pipeline)

    def _start(
        self, name: str, items: Iterator[Block | Outage]
    ) -> Generator[Event, None, Iterable[Block | Outage]]:
        """Get the pipeline ready, before capture starts if the source can describe itself."""
        source = self._source
        if source.sample_rate_hz and source.channel_count and (source.carrier_hz or not source.iq):
            yield from self._build(
                name, source.channel_count, (source.sample_rate_hz, source.carrier_hz)
            )
            return items
        yield from self._report(by_wall_clock=True)
        for item in items:
            if isinstance(item, Block):
                tuning, came_s = (item.sample_rate_hz, item.carrier_hz), time.monotonic()
                yield from self._build(name, item.samples.shape[1], tuning)
                # What a receiver drops while we start is counted, but is no fault to warn of.
                self._settled_s = time.monotonic() + SETTLING_S * source.live
                if source.live and item.unix_s and time.monotonic() > came_s + MAX_BACKLOG_S:
                    # It is no longer news. A pipe has no clock, so its block never grows old.
                    lost = item.lost_frames + len(item.samples)
                    item = replace(item, samples=item.samples[:0], unix_s=None, lost_frames=lost)
                return chain([item], items)
            self._vitals.enter("no_input", item.reason)
            yield from self._report(by_wall_clock=True)
        return ()

    def _build(self, name: str, channel_count: int, tuning: Tuning) -> Iterator[Event]:
        """Compile and train in another thread, so that statuses go out and signals are heard."""
        self.array.check_input(channel_count)
        if self.array.carrier_hz and not tuning[1]:
            raise InputError(
                "the array has a `carrier_hz` but the samples are real; give --iq if the channels "
                "are I and Q in pairs, or remove `carrier_hz`"
            )
        self._vitals.enter("starting")
        self._vitals.is_radio = bool(tuning[1])
        if self._pipeline is None or tuning != self._tuning:
            self._pipeline = None
            keywords = {"run": self.run, "live": self._source.live, **self.options.processing()}
            keywords["audio"] = self._sends_audio or self._audible
            narrowband = self.options.settings().is_narrowband(tuning[1])
            startup = Startup(
                lambda: Pipeline(self.array, tuning[0], carrier_hz=tuning[1], **keywords),
                late_parts(narrowband, bool(tuning[1]), bool(keywords["audio"])),
            )
            tell_s = time.monotonic() + TELL_EVERY_S if sys.stderr.isatty() else math.inf
            while not startup.job.done():
                self._vitals.step = step, share = startup.progress()
                if step == COMPILING and time.monotonic() > tell_s:
                    _log.info("%s: %.0f%%", step, 100 * (share or 0))
                    tell_s = time.monotonic() + TELL_EVERY_S
                yield from self._report(by_wall_clock=True)
                wait([startup.job], timeout=0.1)
            self._pipeline, self._tuning = startup.job.result(), tuning
        self._pipeline.restart(name)

    def _process(self, block: Block) -> Iterator[Event]:
        pipeline, vitals, arrived_s = self._pipeline, self._vitals, time.monotonic()
        assert pipeline is not None
        if (block.sample_rate_hz, block.carrier_hz) != self._tuning:
            self._retune(pipeline, block)
        gap = block.lost_frames + block.skipped_frames
        if gap or block.restart:
            pipeline.skip(gap)
        if block.lost_frames:
            vitals.lose(block.lost_frames, to_the_start=arrived_s < self._settled_s)
        if block.warning:
            vitals.warn(block.warning)

        pose, refusal = block.pose, self._refusal
        if self._source.moving and pose is None:
            refusal = "there are no bearings until the array's heading is known"
        if refusal:
            pipeline.skip(len(block.samples))
        elif estimates := pipeline.push(
            block.samples, block.unix_s, heading_deg=pose.heading_deg if pose else None
        ):
            for estimate in estimates:
                if pose:
                    estimate.heading_deg = pose.heading_deg
                    estimate.latitude_deg = pose.latitude_deg
                    estimate.longitude_deg = pose.longitude_deg
                if self._sends_audio:
                    yield from apart(estimate, block.sample_rate_hz)
                else:
                    yield "estimate", estimate
            yield from self._explain(pipeline, estimates)
            pipeline.catch_up()

        vitals.note(pipeline.notice)
        fault = refusal or pipeline.fault
        vitals.enter("fault" if fault else "running", fault)
        heard_s = len(block.samples) / block.sample_rate_hz
        self._heard_s += heard_s
        vitals.spend(time.monotonic() - arrived_s, heard_s)

    def _retune(self, pipeline: Pipeline, block: Block) -> None:
        """Follow the receiver. If it has left the chosen band, that is a fault until it is back."""
        self._tuning, self._refusal = (block.sample_rate_hz, block.carrier_hz), None
        if block.carrier_hz:
            self._vitals.warn(f"retuned to {block.carrier_hz / 1e6:.9g} MHz")
        try:
            pipeline.retune(block.carrier_hz, block.sample_rate_hz)
        except InputError as error:
            self._refusal = str(error)

    def _explain(self, pipeline: Pipeline, estimates: list[Estimate]) -> Iterator[Event]:
        wanted, name, run = self._wanted(), self._name, self.run
        if "truth" in wanted and (truth := getattr(self._source, "truth", None)):
            for time_s in (estimate.time_s for estimate in estimates):
                sources = msgspec.convert(truth(time_s), list[TrueSource])
                yield "truth", Truth(stream=name, run=run, time_s=time_s, sources=sources)
        time_s = estimates[-1].time_s
        # The margin keeps a slightly early update from halving the rate.
        if "insight" in wanted and time_s > self._insight_s - INSIGHT_EVERY_S / 10:
            self._insight_s = max(self._insight_s, time_s) + INSIGHT_EVERY_S
            yield "insight", replace(pipeline.insight(), stream=name, run=run, time_s=time_s)

    def _report(self, by_wall_clock: bool) -> Iterator[Event]:
        if self._vitals.due(time.monotonic() - self._began_s if by_wall_clock else self._heard_s):
            yield "status", self._vitals.status(self._pipeline)
            if "scene" in self._wanted():
                scene = Scene(
                    stream=self._name,
                    run=self.run,
                    positions_m=self.array.positions_m.tolist(),
                    channels=list(self.array.channels or range(len(self.array))),
                    heading_deg=self.array.heading_deg,
                )
                yield "scene", scene


def live_array(spec: str, array: "Array | str | PathLike[str] | None") -> Array:
    """The array that was named, or else the source's own."""
    array = own_array(spec) if array is None else array
    if array is None:
        raise InputError(
            f"{spec} does not say where its elements are; give --array a file or a preset "
            "(`rtloc arrays` lists them)"
        )
    return array if isinstance(array, Array) else Array.load(array)


def new_run() -> int:
    """A number that no earlier run has had: the time in milliseconds."""
    return time.time_ns() // 1_000_000
