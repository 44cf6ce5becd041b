"""Recordings that are one matrix of numbers: NumPy's .npy, and Acoular's HDF5."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from rtloc.errors import InputError
from rtloc.hw.files.pcm import Layout
from rtloc.hw.hints import Hints, check_channels, check_rate
from rtloc.hw.source import BLOCK_SAMPLES, Block, SampleSource

NPY_MAGIC = b"\x93NUMPY"
HDF5_MAGIC = b"\x89HDF\r\n\x1a\n"


class Matrix(SampleSource):
    """`values` is on disk, and is read a block at a time. Its shorter axis is the channels."""

    sample_rate_hz: float
    channel_count: int
    total_frames: int

    def __init__(
        self,
        values: Any,
        sample_rate_hz: float,
        path: Path,
        hints: Hints,
        close: Callable[[], object] = tuple,
    ) -> None:
        kind, shape = values.dtype.kind, values.shape or ()
        if len(shape) not in (1, 2) or 0 in shape:
            raise InputError(f"{path} has the shape {shape}; save it as (frames, channels)")
        if not (kind in "fc" or (kind in "iu" and values.dtype.itemsize <= 4)):
            raise InputError(
                f"{path} holds {values.dtype}; save it as floats, complex numbers, or integers of "
                "up to 32 bits"
            )
        self._values, self._path, self._close = values, path, close
        self.channel_count, self.total_frames = sorted((*shape, 1)[:2])
        self.iq, self.sample_rate_hz = kind == "c", sample_rate_hz
        self.carrier_hz = hints.need_carrier_hz(str(path)) if self.iq else None
        check_channels(self.channel_count, str(path))
        check_rate(sample_rate_hz, str(path))

    def __iter__(self) -> Iterator[Block]:
        values, size = self._values, BLOCK_SAMPLES // self.channel_count
        for start in range(0, self.total_frames, size):
            span = slice(start, start + size)
            try:
                part = values[span] if len(values) == self.total_frames else values[..., span].T
            except OSError as error:
                raise InputError(
                    f"{self._path} cannot be read after {start / self.sample_rate_hz:.2f} s "
                    f"({error}); copy it again, or save it without compression"
                ) from None
            yield Block(self._scaled(part), self.sample_rate_hz, self.carrier_hz)

    def close(self) -> None:
        self._close()

    def _scaled(self, part: np.ndarray) -> np.ndarray:
        if part.dtype.kind in "iu":
            order, component = part.dtype.str[0], part.dtype.str[1:]
            return Layout(component, self.channel_count, order).decode(part.tobytes())
        return np.array(part, "c8" if self.iq else "f4", order="C").reshape(-1, self.channel_count)


def open_npy(path: Path, hints: Hints) -> Matrix:
    try:
        values = np.load(path, mmap_mode="r", allow_pickle=False)
    except Exception as error:  # NumPy passes on whatever its header's parser raises
        raise InputError(
            f"{path} is truncated, or is not an array of numbers ({error}); save it again"
        ) from None
    return Matrix(values, hints.need_rate_hz(str(path)), path, hints)


def open_hdf5(path: Path, hints: Hints) -> Matrix:
    try:
        import h5py
    except ImportError:
        raise InputError(f"{path} is HDF5, which needs h5py; run `pip install h5py`") from None
    with ExitStack() as undo:
        try:
            file = undo.enter_context(h5py.File(path, "r"))
        except OSError as error:
            raise InputError(f"{path} is truncated or in use ({error}); copy it again") from None
        is_inside = isinstance(file.get("time_data", getlink=True), h5py.HardLink)
        values: Any = file["time_data"] if is_inside else None
        if not isinstance(values, h5py.Dataset) or values.external or values.is_virtual:
            raise InputError(
                f"{path} is HDF5, but holds no dataset `time_data` as Acoular's recordings do; "
                "read its samples with h5py, and write them with numpy.save"
            )
        stated = np.ravel(values.attrs.get("sample_freq", []))
        is_stated = stated.size == 1 and stated.dtype.kind in "fiu"
        rate_hz = float(stated[0]) if is_stated else hints.need_rate_hz(str(path))
        matrix = Matrix(values, rate_hz, path, hints, file.close)
        undo.pop_all()
    return matrix
