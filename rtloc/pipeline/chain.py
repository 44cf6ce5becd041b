"""What the narrowband and wideband chains have in common."""

from collections.abc import Sequence
from typing import Any, Protocol

from numpy.typing import NDArray

from rtloc.fix import Fix
from rtloc.messages import Insight, Onset


class Chain(Protocol):
    """Samples to fixes: a front end, a counter and a locator.

    Making one compiles its kernels and gets its models. It knows nothing of threads or I/O.
    """

    frequency_hz: float | None  # the radio frequency listened to; None for audio
    hold_s: float  # how long a silent source is kept, unless the user says
    time_scale: float  # how much slower than speech's its evidence arrives; 1 or more

    @property
    def counter(self) -> str:
        """The method in use just now."""

    @property
    def locator(self) -> str:
        """The method in use just now."""

    @property
    def fault(self) -> str | None:
        """Why the input cannot be trusted. There are no estimates while this is set."""

    @property
    def unplaced(self) -> bool:
        """Whether the last update plainly heard something that it could not locate."""

    @property
    def masking_db(self) -> float:
        """The level under which the last update may have missed a steady source."""

    @property
    def notice(self) -> str | None:
        """What the user should know about the last update, in words."""

    @property
    def onsets(self) -> Sequence[Onset]:
        """What grew louder in the last update, on the array's own bearings."""

    def update(self, samples: NDArray[Any]) -> list[Fix]:
        """Take the frames since the last update and locate what the window now holds.

        `samples` is C-contiguous (frames, M), finite, float32 or complex64, and not to be kept.
        Calls are cut at the same frames however the input arrived.
        """

    def catch_up(self) -> None:
        """Do what the last update left for later. The next one does it, if nobody else has."""

    def follow(self, pace: float, steady_pace: float | None) -> None:
        """Suit what is tracked. Both are the `Tracker`'s."""

    def turned(self, still_s: float) -> None:
        """Drop the evidence that is older than `still_s`, since the array has turned."""

    def reset(self) -> None:
        """Forget every sample so far."""

    def insight(self) -> Insight:
        """Why the last update found what it did."""
