"""From what follows `--array` to the keys of an `Array`."""

from collections.abc import Callable
from os import PathLike
from os.path import expanduser
from pathlib import Path
from typing import Any, TypeVar

from rtloc.array.foreign import read_acoular, read_odas
from rtloc.array.keys import ArrayFile, given
from rtloc.array.names import is_name, named
from rtloc.array.table import read_table
from rtloc.errors import InputError
from rtloc.tomlfile import is_toml, read_toml

Made = TypeVar("Made")
_READERS = {".xml": read_acoular, ".cfg": read_odas, ".csv": read_table, ".tsv": read_table}
_UNREAD = {
    "a spreadsheet": (".xlsx", ".xls", ".ods", ".numbers"),
    "a NumPy file": (".npy", ".npz"),
    "a MATLAB file": (".mat",),
    "JSON": (".json",),
    "YAML": (".yaml", ".yml"),
    "plain text": (".txt", ".dat"),
    "a recording": (".wav", ".flac", ".h5"),
}


def load(name: str | PathLike[str], make: Callable[..., Made]) -> Made:
    """What `make` returns for the keys of a preset, a shape or a file. Errors name the file."""
    path = _home(name)
    if isinstance(name, str) and is_name(name, path):
        return make(**named(name))
    file = _read(path)
    try:
        return make(**_keys(file, path.parent))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _read(path: Path) -> ArrayFile:
    """TOML may go by any name. Other formats are known by their endings."""
    ending = path.suffix.lower()
    unread = next((name for name, endings in _UNREAD.items() if ending in endings), None)
    if not (unread or ending in _READERS) or is_toml(path):
        return read_toml(path, ArrayFile)
    if unread:
        raise InputError(
            f"{path} is {unread}, which is not read as an array; save the positions as a .csv "
            "file, with the columns x, y and z in metres and a row for each element"
        )
    return _READERS[ending](path)


def _keys(file: ArrayFile, folder: Path) -> dict[str, Any]:
    keys = (named(file.preset) if file.preset is not None else {}) | given(file)
    if "positions_m" not in keys:
        raise InputError("there are no elements; give `positions_m` or `preset`")
    if file.channels or file.input_channels:  # the user has stated a layout of their own
        keys["preset"] = None
    if file.model:
        keys["model"] = (folder / _home(file.model)).resolve()
    return keys


def _home(name: str | PathLike[str]) -> Path:
    return Path(expanduser(name))  # noqa: PTH111  (Path's own raises for an unknown user)
