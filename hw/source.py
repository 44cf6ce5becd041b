"""The one interface behind which every input sits."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

from numpy.typing import NDArray


@dataclass(frozen=True, slots=True)
class Block:
    """Consecutive frames, and the events that travel with them.

    `samples` has shape (frames, channels) and full scale 1: float32, or complex64 for IQ. It may
    be a strided view, and is valid until the next block is asked for. `lost_frames` went missing
    just before it, and `skipped_frames` were withheld on purpose (a receiver's calibration); both
    advance the clock. `restart` marks any other break, such as a change of gain. `unix_s` is the
    wall-clock time of its first frame, where known. `warning` is for the daemon's status.
    """

    samples: NDArray[Any]
    sample_rate_hz: float
    carrier_hz: float | None = None
    unix_s: float | None = None
    lost_frames: int = 0
    skipped_frames: int = 0
    restart: bool = False
    warning: str | None = None


@dataclass(frozen=True, slots=True)
class Outage:
    """No usable samples just now, and why. A live source keeps trying by itself."""

    reason: str


class SampleSource(ABC):
    """A context manager that yields blocks until its input ends.

    Making one validates and describes the input but starts no capture, so that the pipeline can
    compile first; iterating starts it. A live source never blocks for long: while it has nothing
    it yields an `Outage` at least four times a second. Bad input raises `InputError`.
    """

    live: bool = False  # whether samples are lost if they are not taken in time
    iq: bool = False
    # None where the input has not said yet; each block then says for itself.
    sample_rate_hz: float | None = None
    carrier_hz: float | None = None
    channel_count: int | None = None
    total_frames: int | None = None
    positions_m: NDArray[Any] | None = None  # (M, 3), if the input brings its own geometry

    @abstractmethod
    def __iter__(self) -> Iterator[Block | Outage]: ...

    def close(self) -> None:  # noqa: B027  (some sources hold nothing)
        """Release the input, without waiting on a device that hangs."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
