"""Writing files whole or not at all: never over an input, and over others only if asked."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from rtloc.errors import InputError


def check_free(paths: Iterable[Path], force: bool | None, inputs: Iterable[Path] = ()) -> None:
    """Refuse, before any work is done, outputs that cannot be written or would destroy something.

    `force` allows a file to be replaced, but never one of `inputs` or another of `paths`.
    """
    taken = {_identity(path): "an input" for path in inputs}
    for path in paths:
        if path.is_dir():
            raise InputError(f"{path} is a folder; give the name of a file in it")
        if _is_special(path):
            continue
        if use := taken.get(_identity(path)):
            raise InputError(f"{path} is already {use} of this command; choose another name")
        taken[_identity(path)] = "an output"
        if os.path.lexists(path) and not force:
            raise InputError(f"{path} exists; choose another name, or give --force to replace it")
        if not path.parent.is_dir():
            raise InputError(f"there is no folder {path.parent} for {path.name}; make it first")
        if not os.access(path if path.exists() else path.parent, os.W_OK):
            raise InputError(f"cannot write {path}: it is read-only; choose another place")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch file of the same name, which becomes `path` if all goes well."""
    if _is_special(path):
        with _explaining(path):
            yield path
        return
    target = Path(os.path.realpath(path))  # a link stays, and the file behind it changes
    with _explaining(path), _scratch(target.parent) as folder:
        yield folder / path.name
        _move(folder / path.name, target)


@contextmanager
def staged(destination: Path) -> Iterator[Path]:
    """A scratch folder whose files move to `destination` if all goes well."""
    with _explaining(f"in {destination}"), _scratch(destination) as folder:
        yield folder
        for path in list(folder.iterdir()):
            _move(path, destination / path.name)


def _identity(path: Path) -> object:
    """What two names of one file share, through links of either kind."""
    try:
        status = path.stat()
    except OSError:
        return os.path.realpath(path)
    return status.st_dev, status.st_ino


def _is_special(path: Path) -> bool:
    """Whether it is a pipe or a device such as /dev/null, which holds nothing to lose."""
    return path.exists() and not path.is_file()


@contextmanager
def _scratch(parent: Path) -> Iterator[Path]:
    with TemporaryDirectory(dir=parent, prefix=".rtloc-") as folder:
        yield Path(folder)


def _move(draft: Path, path: Path) -> None:
    if not draft.is_symlink():
        with draft.open("rb") as file:
            os.fsync(file.fileno())  # or a power cut could leave an empty file in its place
        with suppress(OSError):  # there may be no old file, or a disk without permissions
            shutil.copymode(path, draft)
    draft.replace(path)


@contextmanager
def _explaining(place: object) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(
            f"cannot write {place}: {error.strerror or error}; make room, or choose another place"
        ) from None
