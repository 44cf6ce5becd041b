"""The file in which `calibrate --places` keeps what it learnt (docs/learning.md).

It is the user's data, so a file that cannot be read is an error, and is never made again.
"""

from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from rtloc.errors import InputError
from rtloc.models.recipe import Model
from rtloc.models.store import checksum

VERSION = 1


def write(file: BinaryIO, model: Model) -> None:
    arrays = {key: np.asarray(values, order="C") for key, values in model.items()}
    contents: dict[str, Any] = {"version": VERSION, "checksum": checksum(arrays), **arrays}
    np.savez(file, **contents)


def read(path: Path) -> Model:
    remedy = (
        "restore it, run `rtloc calibrate --places` again, or remove `model` from the array file"
    )
    damaged = InputError(f"the array's model {path} is damaged, or is not one; {remedy}")
    try:
        with path.open("rb") as file:
            model = dict(np.load(file, allow_pickle=False))
        version, stated = int(model.pop("version")), str(model.pop("checksum"))
    except OSError as error:
        raise InputError(
            f"cannot read the array's model {path}: {error.strerror}; {remedy}"
        ) from None
    except Exception:  # a damaged archive fails in many ways
        raise damaged from None
    if version != VERSION:
        raise InputError(
            f"the array's model {path} has version {version}, and this rtloc reads version "
            f"{VERSION}; upgrade rtloc"
        )
    if stated != checksum(model):
        raise damaged
    return model
