"""The stages that are built for one array at one tuning. Only those that are needed are loaded."""

from typing import Any

from numpy.typing import NDArray

from rtloc.array.array import Array
from rtloc.messages import Source
from rtloc.pipeline.chain import Chain
from rtloc.separate.sound import AudibleSource, Target
from rtloc.settings import Settings
from rtloc.track.tracker import Tracker
from rtloc.wideband.grid import usable_band_hz


class Stages:
    """With `background`, no model is waited for. `band_hz` is where sound is listened for."""

    def __init__(
        self,
        array: Array,
        sample_rate_hz: float,
        carrier_hz: float | None,
        settings: Settings,
        audio: bool,
        background: bool,
    ) -> None:
        self.array, self._update_s = array, 1 / settings.updates_per_s
        self.chain = _make_chain(array, sample_rate_hz, carrier_hz, settings, background)
        self.hold_s = self.chain.hold_s if settings.hold_s is None else settings.hold_s
        self.band_hz = (
            None if carrier_hz else settings.band_hz or usable_band_hz(None, sample_rate_hz)
        )
        self._separator = None
        if audio:
            from rtloc.separate.separator import Separator

            self._separator = Separator(array, sample_rate_hz, settings.band_hz)

    def restart(self) -> None:
        self.chain.reset()
        if self._separator:
            self._separator.reset()

    def with_audio(
        self, sources: list[Source], hop: NDArray[Any], time_s: float, tracker: Tracker
    ) -> list[Source]:
        """`sources`, each with its own sound if that was asked for. Hidden ones are kept out."""
        if not self._separator:
            return sources
        numbers = {track.id: track.number for track in tracker.tracks}
        reported = {source.id for source in sources}
        next_s = time_s + self._update_s
        targets = [
            Target(
                id=track.number,
                place=tracker.place(track),
                onset_s=track.onset_s,
                wanted=track.id in reported,
                ending=track.due_s < time_s and not track.is_held(next_s, self.hold_s),
            )
            for track in tracker.tracks
            if track.proven
        ]
        sounds = self._separator.process(hop, time_s, targets)
        return [AudibleSource.of(source, sounds[numbers[source.id]]) for source in sources]


def _make_chain(
    array: Array,
    sample_rate_hz: float,
    carrier_hz: float | None,
    settings: Settings,
    background: bool,
) -> Chain:
    if not settings.is_narrowband(carrier_hz):
        from rtloc.pipeline.wideband import TrainedChain

        return TrainedChain(array, sample_rate_hz, settings, background)
    from rtloc.pipeline.narrowband import narrowband_chain

    chain = narrowband_chain(array, sample_rate_hz, carrier_hz, settings, background)
    if carrier_hz or len(settings.bands_hz) > 1:
        return chain
    from rtloc.pipeline.wideband import with_transients

    return with_transients(chain, array, sample_rate_hz, settings)
