"""From what follows `--array` to an `Array`, and from an `Array` back to a file."""

import difflib
import re
from os import PathLike
from os.path import expanduser
from pathlib import Path
from typing import Annotated, Any, Literal
from xml.etree import ElementTree

import msgspec
import numpy as np

from rtloc.array.array import MAX_CHANNELS, MAX_ELEMENTS, Array
from rtloc.array.presets import presets
from rtloc.errors import InputError
from rtloc.jit import Reals
from rtloc.tomlfile import MAX_BYTES, read_toml

KRAKEN_ELEMENTS = 5
FARTHEST_M = 1e6
SHAPES = {
    "line": "line:8x0.04 (count x pitch in metres)",
    "circle": "circle:6x0.05 (count x radius in metres)",
    "kraken-line": "kraken-line:0.3 (spacing in metres)",
    "kraken-circle": "kraken-circle:0.25 (radius in metres)",
}

Metres = Annotated[float, msgspec.Meta(ge=-FARTHEST_M, le=FARTHEST_M)]
Channel = Annotated[int, msgspec.Meta(ge=0, lt=MAX_CHANNELS)]
Decibels = Annotated[float, msgspec.Meta(ge=-100, le=100)]
Seconds = Annotated[float, msgspec.Meta(ge=-10, le=10)]


class ArrayFile(msgspec.Struct, forbid_unknown_fields=True):
    """The keys of an array file. None leaves a key to the preset, or to `Array`'s default."""

    version: Literal[1] = 1
    preset: str | None = None
    positions_m: list[list[Metres]] | None = None
    channels: list[Channel] | None = None
    input_channels: int | None = None
    sample_rate_hz: float | None = None
    carrier_hz: float | None = None
    speed_m_s: float | None = None
    heading_deg: float | None = None
    gain_db: list[Decibels] | None = None
    phase_deg: list[float] | None = None
    delay_s: list[Seconds] | None = None
    range_m: tuple[float, float] | None = None
    theta_deg: tuple[float, float] | None = None
    large: bool | None = None


_KEYS = [key for key in ArrayFile.__struct_fields__ if key not in ("version", "preset")]


def load(name: str | PathLike[str]) -> Array:
    """A preset, a shape such as `line:8x0.04`, a TOML file, or Acoular's XML."""
    path = Path(expanduser(name))  # noqa: PTH111  (Path's own raises for an unknown user)
    if isinstance(name, str) and _is_name(name, path):
        return Array(**_named(name))
    is_xml = path.suffix.lower() == ".xml"
    file = ArrayFile(positions_m=_acoular(path)) if is_xml else read_toml(path, ArrayFile)
    try:
        keys = (_named(file.preset) if file.preset is not None else {}) | _given(file)
        if "positions_m" not in keys:
            raise InputError("there are no elements; give `positions_m` or `preset`")
        return Array(**keys)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def dumps(array: Array) -> str:
    """An array file that loads as exactly `array`."""
    keys = _given(array)
    rows = "".join(f"    {row},\n" for row in keys.pop("positions_m").tolist())
    lines = [
        f"{key} = {np.asarray(value).tolist()}".lower() for key, value in keys.items() if value
    ]
    return "\n".join(["version = 1", f"positions_m = [\n{rows}]", *lines, ""])


def _given(holder: object) -> dict[str, Any]:
    return {key: value for key in _KEYS if (value := getattr(holder, key, None)) is not None}


def _is_name(name: str, path: Path) -> bool:
    """Whether `name` is meant as a preset or a shape, rightly spelt or not."""
    if name.lower().partition(":")[0] in (*presets(), *SHAPES):
        return True
    is_bare = path.name == name and (":" in name or not path.suffix[1:].isalpha())
    return is_bare and not path.exists()


def _named(name: str) -> dict[str, Any]:
    """The keys that a preset or a shape stands for."""
    kind, _, size = name.strip().lower().partition(":")
    if kind in SHAPES:
        return {"positions_m": _shape(kind, size)}
    if kind in presets() and not size:
        return _given(presets()[kind])
    nearest = difflib.get_close_matches(kind, [*presets(), *SHAPES], n=1, cutoff=0.5)
    guess = f"did you mean {SHAPES.get(nearest[0], nearest[0])}? " if nearest else ""
    raise InputError(
        f"no preset or file is named {name!r}; {guess}`rtloc arrays` lists the presets"
    )


def _shape(kind: str, size: str) -> Reals:
    """A centred line along +x, or a circle numbered clockwise from +y."""
    if kind.startswith("kraken") and "x" not in size:
        size = f"{KRAKEN_ELEMENTS}x{size}"
    parts = re.fullmatch(r"(\d{1,9}) ?[x×] ?((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)", size)
    if not parts or not 0 < float(parts[2]) < FARTHEST_M:
        raise InputError(f"cannot read this {kind}'s size; write it as {SHAPES[kind]}")
    count, size_m = int(parts[1]), float(parts[2])
    if not 2 <= count <= MAX_ELEMENTS:
        raise InputError(f"a {kind} needs 2 to {MAX_ELEMENTS} elements, not {count}")
    steps = np.arange(count)
    if kind.endswith("line"):
        return np.outer(steps - steps.mean(), [size_m, 0]).round(12) + 0.0
    turn = 2 * np.pi * steps / count
    return (size_m * np.c_[np.sin(turn), np.cos(turn)]).round(12) + 0.0  # no -0.0 in files


def _acoular(path: Path) -> list[list[float]]:
    """Every `pos` element, in the document's order."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over 1 MB, too large to be an array; check the name")
        elements = list(ElementTree.parse(path).iter("pos"))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}; check the path") from None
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
    return rows
