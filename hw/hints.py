"""What the user has said about an input that may not describe itself."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from rtloc.array.limits import MAX_CHANNELS
from rtloc.errors import InputError

if TYPE_CHECKING:
    from rtloc.array.array import Array

MAX_RATE_HZ = 1e9
RAW_FORMATS = ("s16", "s32", "f32", "cf32", "ci16", "ci8", "cu8")


@dataclass(frozen=True)
class Hints:
    """An input's own rate, channel count and carrier win over these.

    `format` names raw samples, and `iq` takes a sound file's channels as I, Q pairs. `tune_hz` and
    `gain_db` are sent to a KrakenSDR. `array` is what the simulator simulates.
    """

    sample_rate_hz: float | None = None
    channel_count: int | None = None
    format: str | None = None
    iq: bool = False
    carrier_hz: float | None = None
    tune_hz: float | None = None
    gain_db: float | None = None
    array: "Array | None" = None

    def __post_init__(self) -> None:
        if self.sample_rate_hz is not None:
            check_rate(self.sample_rate_hz, "--rate")
        if self.channel_count is not None:
            check_channels(self.channel_count, "--input-channels")
        if self.format not in (None, *RAW_FORMATS):
            raise InputError(
                f"there is no format {self.format!r}; choose from {', '.join(RAW_FORMATS)}"
            )
        if self.carrier_hz is not None and not 0 < self.carrier_hz < math.inf:
            raise InputError(f"the carrier is {self.carrier_hz:g}; give it in Hz, such as 433.92e6")

    @classmethod
    def of(cls, array: "Array | None", **flags: Any) -> "Hints":
        """The flags that are not None, and for the rest what `array` says."""
        known: dict[str, Any] = {}
        if array is not None:
            array = array.with_input_channels(flags.get("channel_count"))
            wired = max(array.channels) + 1 if array.channels else len(array)
            known = {
                "sample_rate_hz": array.sample_rate_hz,
                "channel_count": array.input_channels or wired,
                "carrier_hz": array.carrier_hz,
            }
        given = {name: value for name, value in flags.items() if value is not None}
        return cls(array=array, **known | given)

    def need_rate_hz(self, name: str) -> float:
        if self.sample_rate_hz is None:
            raise InputError(
                f"{name} does not say its sample rate; give --rate HZ, "
                "or `sample_rate_hz` in the array file"
            )
        return self.sample_rate_hz

    def need_channel_count(self, name: str) -> int:
        if self.channel_count is None:
            raise InputError(f"{name} does not say what its channels are; give --array")
        return self.channel_count

    def need_carrier_hz(self, name: str) -> float:
        if self.carrier_hz is None:
            raise InputError(
                f"{name} is IQ but does not say its centre frequency; give --carrier HZ, "
                "or `carrier_hz` in the array file"
            )
        return self.carrier_hz


def check_rate(sample_rate_hz: float, name: str) -> None:
    if not 1 <= sample_rate_hz <= MAX_RATE_HZ:
        raise InputError(
            f"{name} gives a sample rate of {sample_rate_hz:g} Hz; it must be 1 Hz to 1 GHz"
        )


def check_channels(channel_count: int, name: str) -> None:
    if not 1 <= channel_count <= MAX_CHANNELS:
        raise InputError(
            f"{name} gives {channel_count} channels; there must be 1 to {MAX_CHANNELS}"
        )
