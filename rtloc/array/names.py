"""Arrays that need no file: presets, and shapes such as `line:8x0.04`."""

import difflib
import re
from pathlib import Path
from typing import Any

import numpy as np

from rtloc.array.keys import given
from rtloc.array.limits import FARTHEST_M, MAX_ELEMENTS
from rtloc.array.presets import presets
from rtloc.errors import InputError
from rtloc.jit import Reals

KRAKEN_ELEMENTS = 5
SHAPES = {
    "line": "line:8x0.04 (count x pitch in metres)",
    "circle": "circle:6x0.05 (count x radius in metres)",
    "kraken-line": "kraken-line:0.3 (spacing in metres)",
    "kraken-circle": "kraken-circle:0.25 (radius in metres)",
}


def is_name(name: str, path: Path) -> bool:
    """Whether `name` is meant as a preset or a shape, rightly spelt or not."""
    if name.lower().partition(":")[0] in (*presets(), *SHAPES):
        return True
    is_bare = path.name == name and (":" in name or not path.suffix[1:].isalpha())
    return is_bare and not path.exists()


def named(name: str) -> dict[str, Any]:
    """The keys that a preset or a shape stands for."""
    kind, _, size = name.strip().lower().partition(":")
    if kind in SHAPES:
        return {"positions_m": _shape(kind, size)}
    if kind in presets() and not size:
        return given(presets()[kind]) | {"preset": kind}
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
