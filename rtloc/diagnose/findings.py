"""What `rtloc check` has to say, and the words for each fault."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rtloc.angles import wrap_deg
from rtloc.array.array import Array
from rtloc.diagnose.hypotheses import Hypothesis
from rtloc.jit import Integers, Reals

MEASURED = ("gain_db", "phase_deg", "delay_s")


@dataclass(frozen=True)
class Finding:
    """One fault. `mend` holds the array file's keys that put it right, where any can."""

    kind: str
    channels: tuple[int, ...]  # input channels, from 0
    text: str
    mend: dict[str, Any] = field(default_factory=dict)
    rivals: tuple["Finding", ...] = ()  # other faults that would look the same


@dataclass
class Report:
    """`levels_db` is by input channel. `unseen` is what this recording could not have shown."""

    levels_db: dict[int, float]
    faults: list[Finding] = field(default_factory=list)
    bearings_deg: list[float] = field(default_factory=list)
    unseen: list[str] = field(default_factory=list)
    is_tonal: bool = False  # whether only tones were heard

    @property
    def mend(self) -> dict[str, Any]:
        """Every fault's keys together. Each mend builds on those before it."""
        return {key: value for fault in self.faults for key, value in fault.mend.items()}


def named(channels: Iterable[int]) -> str:
    """`channel 3`, or `channels 1, 2 and 5`."""
    *others, last = map(str, channels)
    return f"channels {', '.join(others)} and {last}" if others else f"channel {last}"


@dataclass(frozen=True)
class Wording:
    """Findings about `array`, from an analysis of only its `elements`."""

    array: Array
    elements: Integers
    rate_hz: float
    carrier_hz: float | None

    @property
    def speed_m_s(self) -> float:
        return self.array.wave_speed_m_s(iq=self.carrier_hz is not None)

    @property
    def wavelength_m(self) -> float | None:
        return self.speed_m_s / self.carrier_hz if self.carrier_hz else None

    def channels(self, chosen: Any) -> tuple[int, ...]:
        """The input channels of some of the analysed elements."""
        wired = np.array(self.array.channels or range(len(self.array)))
        return tuple(sorted(wired[self.elements[chosen]].tolist()))

    def of(self, hypothesis: Hypothesis) -> Finding:
        if hypothesis.kind == "order":
            return self.order(hypothesis)
        if hypothesis.kind == "scale":
            return self.scale(hypothesis.scale)
        if hypothesis.kind == "polarity":
            return self.polarity(hypothesis.sign)
        if self.wavelength_m:
            return self.phase(-360 * hypothesis.lag_m / self.wavelength_m)
        return self.lag(hypothesis.lag_m / self.speed_m_s)

    def order(self, hypothesis: Hypothesis) -> Finding:
        order = np.arange(len(self.array))
        order[self.elements] = self.elements[hypothesis.order]
        mend = {"channels": np.array(self.array.channels or range(len(order)))[order].tolist()}
        for key in MEASURED:  # these were measured on the channels, and move with them
            if values := getattr(self.array, key):
                mend[key] = np.array(values)[order].tolist()
        channels = self.channels(hypothesis.moved)
        how = "swapped (out of order)" if len(channels) == 2 else "out of order"
        text = (
            f"{named(channels)} are {how}"
            + ", which mirrors or rotates the layout" * hypothesis.is_turn
        )
        return Finding("order", channels, text, mend)

    def polarity(self, sign: Reals) -> Finding:
        channels = self.channels(sign < 0)
        text = f"reversed polarity on {named(channels)}"
        return Finding("polarity", channels, text, self._plus("phase_deg", 180.0 * (sign < 0), 1))

    def phase(self, phase_deg: Reals) -> Finding:
        channels, most = self.channels(phase_deg != 0), max(phase_deg, key=abs)
        text = f"a phase error of {most:+.0f}° on {named(channels)}, as from a longer cable"
        return Finding("phase", channels, text, self._plus("phase_deg", phase_deg, 0))

    def lag(self, lag_s: Reals) -> Finding:
        lags = np.round(lag_s * self.rate_hz, 1)
        text = "a sample lag: " + "; ".join(
            f"{named(self.channels(lags == lag))} {'late' if lag > 0 else 'early'} by "
            f"{abs(lag):g} sample{'s' * (abs(lag) != 1)}"
            for lag in dict.fromkeys(lags[lags != 0].tolist())
        )
        decimals = 2 + int(np.log10(self.rate_hz)) + 1
        return Finding(
            "lag", self.channels(lags != 0), text, self._plus("delay_s", lag_s, decimals)
        )

    def scale(self, scale: float) -> Finding:
        how = f"at least {scale:.2g}" if scale > 1 else f"about {scale:.2g}"
        text = (
            f"the geometry has the wrong scale: the wave crosses an array {how} times the size "
            "described. Give positions in metres, and a circle's radius, not its diameter"
        )
        return Finding("scale", (), text)

    def heading(self, turn_deg: float) -> Finding:
        heading_deg = round(wrap_deg(self.array.heading_deg + turn_deg))
        text = f"the array is rotated by {turn_deg:+.0f}° from how it is described"
        return Finding("heading", (), text, {"heading_deg": heading_deg})

    def _plus(self, key: str, change: Reals, decimals: int) -> dict[str, list[float]]:
        values = np.array(getattr(self.array, key) or [0] * len(self.array), float)
        values[self.elements] += change
        return {key: (values.round(decimals) + 0.0).tolist()}
