"""The one interface behind which every input sits."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from numpy.typing import NDArray

from rtloc.messages import Pose

if TYPE_CHECKING:
    from rtloc.array.array import Array

PATIENCE_S = 1.0  # live input comes in bursts; a longer silence is an outage
POLL_S = 0.2  # how often an outage is repeated
MAX_BACKLOG_S = 0.5  # older live input is dropped
BLOCK_SAMPLES = 1 << 18  # a recording's block, over all its channels


@dataclass(frozen=True, slots=True)
class Block:
    """Consecutive frames, and the events that travel with them.

    `samples` has shape (frames, channels) and full scale 1: float32, or complex64 for IQ. It may
    be a strided view, and is valid until the next block is asked for. `lost_frames` went missing
    just before it, and `skipped_frames` were withheld on purpose (a receiver's calibration); both
    advance the clock. `restart` marks any other break, such as a change of gain. `unix_s` is the
    wall-clock time of its first frame, where known. `warning` is for the daemon's status.
    `pose` is a moving array's while it heard them.
    """

    samples: NDArray[Any]
    sample_rate_hz: float
    carrier_hz: float | None = None
    unix_s: float | None = None
    lost_frames: int = 0
    skipped_frames: int = 0
    restart: bool = False
    warning: str | None = None
    pose: Pose | None = None


@dataclass(frozen=True, slots=True)
class Outage:
    """No usable samples just now, and why. A live source keeps trying by itself."""

    reason: str


class SampleSource(ABC):
    """A context manager that yields blocks until its input ends.

    Making one validates and describes the input but starts no capture, so that the pipeline can
    compile first; iterating starts it. A live source never blocks for long: after `PATIENCE_S`
    with nothing it yields an `Outage` every `POLL_S`. Bad input raises `InputError`; a recording
    that was cut short first yields all that it holds.
    """

    live: bool = False  # whether samples are lost if they are not taken in time
    iq: bool = False
    # None where the input has not said yet; each block then says for itself.
    sample_rate_hz: float | None = None
    carrier_hz: float | None = None
    channel_count: int | None = None
    total_frames: int | None = None
    moving: bool = False  # whether a block is of no use without its pose
    own_array: "Array | None" = None  # what the input says of its array, if the user gave none

    @abstractmethod
    def __iter__(self) -> Iterator[Block | Outage]: ...

    def close(self) -> None:  # noqa: B027  (some sources hold nothing)
        """Release the input, without waiting on a device that hangs."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
