"""From what follows `--array` to an `Array`."""

import re
from os import PathLike
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np

from rtloc.array.array import Array
from rtloc.errors import InputError
from rtloc.tomlfile import read_toml


class ArrayFile(msgspec.Struct, forbid_unknown_fields=True):
    positions_m: list[list[float]]
    version: Literal[1] = 1
    channels: list[int] | None = None
    input_channels: int | None = None
    sample_rate_hz: float | None = None
    carrier_hz: float | None = None
    speed_m_s: float | None = None
    heading_deg: float = 0.0
    gain_db: list[float] | None = None
    phase_deg: list[float] | None = None
    delay_s: list[float] | None = None
    range_m: tuple[float, float] | None = None
    theta_deg: tuple[float, float] | None = None


def load(name: str | PathLike[str]) -> Array:
    if shape := re.fullmatch(r"(line|circle):(\d+)x([\d.]+)", str(name)):
        steps, size_m = np.arange(int(shape[2])), float(shape[3])
        if shape[1] == "line":
            return Array(np.outer(steps - steps.mean(), [size_m, 0]))
        turn = 2 * np.pi * steps / len(steps)
        return Array(size_m * np.c_[np.sin(turn), np.cos(turn)])
    keys = msgspec.structs.asdict(read_toml(Path(name), ArrayFile))
    del keys["version"]
    try:
        return Array(**keys)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
