"""What the narrowband and wideband chains have in common."""

from typing import Any, Protocol

from numpy.typing import NDArray

from rtloc.locator.fix import Fix
from rtloc.messages import Insight


class Chain(Protocol):
    """Samples to fixes: a front end, a counter and a locator.

    Making one compiles its kernels and gets its models. It knows nothing of threads or I/O.
    """

    frequency_hz: float | None  # the radio frequency listened to; None for audio
    hold_s: float  # how long a silent source is kept, unless the user says
    counter: str  # the methods in use just now
    locator: str
    fault: str | None  # why the input cannot be trusted; there are no estimates while it is set

    def update(self, samples: NDArray[Any]) -> list[Fix]:
        """Take the frames since the last update and locate what the window now holds.

        `samples` is C-contiguous (frames, M), finite, float32 or complex64, and not to be kept.
        Calls are cut at the same frames however the input arrived.
        """

    def reset(self) -> None:
        """Forget every sample so far."""

    def insight(self) -> Insight:
        """Why the last update found what it did."""
