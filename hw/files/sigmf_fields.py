"""The SigMF fields that rtloc reads, and the `spatial` extension's axes.

There +x is the boresight and +y is to the left; in rtloc +y is 0° and +x is to the right. Both
measure bearings clockwise, so once the points are turned, azimuth and theta are the same number.
"""

from collections.abc import Iterable
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct, field

from rtloc.angles import wrap_deg
from rtloc.jit import Reals

SPATIAL = {"name": "spatial", "version": "1.1.0", "optional": True}
OURS = {"name": "rtloc", "version": "1.0.0", "optional": True}  # for `rtloc:facing`
_DATATYPE = r"^[rc]((f32|f64|i32|i16|u32|u16)_(le|be)|(i8|u8)(_le|_be)?)$"

Index = Annotated[int, Meta(ge=0, le=2**63 - 1)]


class Element(Struct):
    point: tuple[float, float, float] | None = None


class Global(Struct):
    datatype: Annotated[str, Meta(pattern=_DATATYPE)] = field(name="core:datatype")
    sample_rate_hz: float | None = field(default=None, name="core:sample_rate")
    channel_count: int = field(default=1, name="core:num_channels")
    offset: Index = field(default=0, name="core:offset")
    sha512: str | None = field(default=None, name="core:sha512")
    dataset: str | None = field(default=None, name="core:dataset")
    trailing_bytes: Index = field(default=0, name="core:trailing_bytes")
    channel_index: Index = field(default=0, name="spatial:channel_index")
    geometry: list[Element] | None = field(default=None, name="spatial:element_geometry")


class Capture(Struct):
    start: Index = field(default=0, name="core:sample_start")
    carrier_hz: float | None = field(default=None, name="core:frequency")
    datetime: str | None = field(default=None, name="core:datetime")
    global_index: Index | None = field(default=None, name="core:global_index")
    header_bytes: Index = field(default=0, name="core:header_bytes")
    geometry: list[Element] | None = field(default=None, name="spatial:element_geometry")
    heading_deg: float | None = field(default=None, name="spatial:aperture_azimuth")
    facing: Element | None = field(default=None, name="rtloc:facing")
    phase_offset_deg: float = field(default=0.0, name="spatial:phase_offset")
    calibration: Any = field(default=None, name="spatial:calibration")


class Annotation(Struct):
    start: Index = field(default=0, name="core:sample_start")
    count: Index = field(default=0, name="core:sample_count")


class Metadata(Struct):
    whole: Global = field(name="global")
    captures: list[Capture] = []
    annotations: list[Annotation] = []

    @property
    def origin(self) -> int:
        """The index of the data's first sample. Not every writer adds `core:offset` to indices."""
        offset = self.whole.offset
        return offset if all(capture.start >= offset for capture in self.captures) else 0


class Stream(Struct):
    name: str


class Collection(Struct):
    streams: list[Stream | tuple[str, str]] = field(default_factory=list, name="core:streams")
    geometry: list[Element] | None = field(default=None, name="spatial:element_geometry")

    def names(self) -> list[str]:
        return [each.name if isinstance(each, Stream) else each[0] for each in self.streams]


class CollectionFile(Struct):
    collection: Collection


def positions_m(elements: list[Element]) -> Reals | None:
    """The elements on rtloc's axes, shape (M, 3); None if any is unknown."""
    points = [element.point for element in elements if element.point is not None]
    if not points or len(points) < len(elements):
        return None
    return np.array([[-left, ahead, up] for ahead, left, up in points])


def element(position_m: Iterable[float]) -> dict[str, Any]:
    right, ahead, up = map(float, position_m)
    return {"point": [ahead, 0.0 - right, up]}


def bearing(theta_deg: float, heading_deg: float, **optional: float | None) -> dict[str, float]:
    """A bearing object. Its azimuth is from the boresight, and so has no heading in it."""
    known = {name: value for name, value in optional.items() if value is not None}
    return {"azimuth": wrap_deg(theta_deg - heading_deg), **known}
