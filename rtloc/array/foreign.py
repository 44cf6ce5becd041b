"""Arrays as other programs describe them."""

from pathlib import Path
from typing import Annotated
from xml.etree import ElementTree

import msgspec
import numpy as np

from rtloc.array.geometry import Geometry
from rtloc.array.keys import ArrayFile, Metres
from rtloc.array.limits import MAX_CHANNELS, MAX_ELEMENTS
from rtloc.errors import InputError
from rtloc.tomlfile import read_bytes, read_libconfig


class _Microphone(msgspec.Struct):
    mu: tuple[Metres, Metres, Metres]
    direction: tuple[Metres, Metres, Metres] = (0, 0, 0)


class _Speed(msgspec.Struct):
    mu: float | None = None


class _General(msgspec.Struct):
    mics: Annotated[list[_Microphone], msgspec.Meta(min_length=2, max_length=MAX_ELEMENTS)]
    speedofsound: _Speed = msgspec.field(default_factory=_Speed)


class _Raw(msgspec.Struct, rename={"rate_hz": "fS", "channel_count": "nChannels"}):
    rate_hz: float
    channel_count: int


class _Mapping(msgspec.Struct):
    map: list[Annotated[int, msgspec.Meta(ge=1, le=MAX_CHANNELS)]]


class _Odas(msgspec.Struct):
    """The parts of an ODAS configuration that describe the array."""

    raw: _Raw
    mapping: _Mapping
    general: _General


def read_odas(path: Path) -> ArrayFile:
    """Its axes are kept. Its channels count from 1."""
    odas = read_libconfig(path, _Odas, "ODAS configuration")
    microphones, channels = odas.general.mics, odas.mapping.map
    if len(microphones) != len(channels):
        raise InputError(
            f"{path} has {len(microphones)} microphones but {len(channels)} channels in "
            "`mapping.map`; give each its channel"
        )
    return ArrayFile(
        positions_m=[list(each.mu) for each in microphones],
        channels=[channel - 1 for channel in channels],
        input_channels=odas.raw.channel_count,
        sample_rate_hz=odas.raw.rate_hz,
        speed_m_s=odas.general.speedofsound.mu,
        facing=_facing(microphones),
    )


def _facing(microphones: list[_Microphone]) -> list[float] | None:
    """The side that the microphones point to, where that is not the usual one."""
    positions_m = np.array([each.mu for each in microphones], float)
    pointing = np.mean([each.direction for each in microphones], axis=0)
    if np.linalg.norm(pointing) < 0.5 or not np.ptp(positions_m, axis=0).any():
        return None
    side = Geometry.of(positions_m, pointing).facing
    return None if side == Geometry.of(positions_m).facing else pointing.tolist()


def read_acoular(path: Path) -> ArrayFile:
    """Every `pos` element, in the document's order."""
    try:
        elements = list(ElementTree.fromstring(read_bytes(path)).iter("pos"))
    except (ElementTree.ParseError, LookupError) as error:
        raise InputError(f"{path} is not valid XML: {error}; correct that line") from None
    form = '<pos x="-0.05" y="0" z="0"/>, in metres'
    if not elements:
        raise InputError(f"{path} lists no microphones; give each as {form}")
    rows = []
    for number, pos in enumerate(elements):
        try:
            rows.append([float(pos.attrib["x"]), float(pos.attrib["y"]), float(pos.get("z", 0))])
        except (KeyError, ValueError):
            raise InputError(
                f"{path}: microphone {number} (counting from 0) is {pos.attrib}; write it as {form}"
            ) from None
    return ArrayFile(positions_m=rows)
