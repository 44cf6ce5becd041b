"""From an `Array` back to an array file."""

import os
from pathlib import Path

import msgspec
import numpy as np
import tomli_w

from rtloc.array.array import Array
from rtloc.array.geometry import tilted
from rtloc.array.keys import given
from rtloc.array.presets import presets


def dumps(array: Array, folder: Path | None = None) -> str:
    """An array file that loads as `array`. Given its `folder`, the path of `model` is relative."""
    keys = given(array)
    positions_m, zones = keys.pop("positions_m"), keys.pop("zones")
    if array.tilt_deg:  # a file has them as they are on the board
        positions_m = tilted(positions_m, -array.tilt_deg).round(12) + 0.0
    texts = {}
    if array.preset and list(array.channels or ()) == presets()[array.preset].channels:
        # Left to the preset, so that an input with another number of channels is still refused.
        del keys["channels"], keys["input_channels"]
        texts["preset"] = array.preset
    if model := keys.pop("model", None):
        texts["model"] = os.path.relpath(model, folder.resolve()) if folder else str(model)

    rows = "".join(f"    {row},\n" for row in positions_m.tolist())
    numbers = [f"{key} = {np.asarray(each).tolist()}\n" for key, each in keys.items() if each]
    tables = [f"\n[[zones]]\n{tomli_w.dumps(msgspec.to_builtins(zone))}" for zone in zones]
    head = tomli_w.dumps({"version": 1} | texts)
    return f"{head}positions_m = [\n{rows}]\n{''.join(numbers).lower()}{''.join(tables)}"
