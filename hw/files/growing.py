"""A float WAV that is whole after every write, so that a killed process leaves a good file."""

import os
import struct
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

HEADER = struct.Struct("<4sI4s4sIHHIIHH4sI")
_IEEE_FLOAT = 3


class GrowingWav:
    """Makes a new file of 32-bit floats. The caller keeps it under 4 GB, the format's limit."""

    def __init__(self, path: Path, rate_hz: float, columns: int = 1) -> None:
        self.path, self.data_bytes = path, 0
        self._rate_hz, self._columns = round(rate_hz), columns
        self._file = path.open("xb", buffering=0)
        try:
            self._put(self._header(), 0)
        except OSError:
            self.close()
            path.unlink()
            raise

    def write(self, samples: NDArray[Any]) -> None:
        """Add frames; complex ones take two columns. After an `OSError` the file is as it was."""
        data = np.ascontiguousarray(
            samples, "<c8" if samples.dtype.kind == "c" else "<f4"
        ).tobytes()
        try:
            self._put(data, HEADER.size + self.data_bytes)
        except OSError:
            self._file.truncate(HEADER.size + self.data_bytes)
            raise
        self.data_bytes += len(data)
        self._put(self._header(), 0)

    def close(self) -> None:
        self._file.close()

    def _put(self, data: bytes, offset: int) -> None:
        written = 0
        while written < len(data):
            written += os.pwrite(self._file.fileno(), data[written:], offset + written)

    def _header(self) -> bytes:
        rate, frame_bytes = self._rate_hz, 4 * self._columns
        layout = (self._columns, rate, min(rate * frame_bytes, 0xFFFFFFFF), frame_bytes, 32)
        riff = (b"RIFF", HEADER.size - 8 + self.data_bytes, b"WAVE")
        return HEADER.pack(*riff, b"fmt ", 16, _IEEE_FLOAT, *layout, b"data", self.data_bytes)


def layout(path: Path) -> tuple[int, int, int] | None:
    """The rate, columns and frames of such a file, or None if it is gone or has no whole header.

    The frames are counted from its size, since the length in the header may predate a crash.
    """
    try:
        with path.open("rb") as file:
            riff, *_, columns, rate_hz, _, _, _, _, _ = HEADER.unpack(file.read(HEADER.size))
            data_bytes = file.seek(0, os.SEEK_END) - HEADER.size
    except (FileNotFoundError, struct.error):
        return None
    is_sound = riff == b"RIFF" and columns and rate_hz
    return (rate_hz, columns, data_bytes // (4 * columns)) if is_sound else None
