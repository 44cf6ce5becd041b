"""From the bytes of interleaved samples to numbers of full scale 1."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Each raw format's component: "i", "u" or "f", then its bytes. All are little-endian.
COMPONENTS = {
    "s16": "i2",
    "s32": "i4",
    "f32": "f4",
    "cf32": "f4",
    "ci16": "i2",
    "ci8": "i1",
    "cu8": "u1",
}


@dataclass(frozen=True)
class Layout:
    """A frame: `columns` components, which for IQ are twice as many as the channels."""

    component: str
    columns: int
    byte_order: str = "<"
    spare_bits: int = 0  # at the top of each integer

    @property
    def frame_bytes(self) -> int:
        return int(self.component[1]) * self.columns

    def decode(self, data: bytes | memoryview) -> NDArray[np.float32]:
        """Whole frames of `data`, shape (frames, columns). Floats stay a read-only view."""
        kind, width = self.component[0], int(self.component[1])
        count = len(data) // self.frame_bytes * self.columns
        values: NDArray[Any]
        if width == 3:  # read each with the byte before it, then shift that byte away
            values = np.ndarray(count, "<i4", b"\0" + data, strides=(3,)) >> 8
        else:
            values = np.frombuffer(data, self.byte_order + self.component, count)
        values = values << self.spare_bits if self.spare_bits else values
        samples = values.astype(np.float32, copy=False)
        if kind != "f":
            samples *= 2.0 ** (1 - 8 * width)
        if kind == "u":
            samples -= 1
        return samples.reshape(-1, self.columns)
