"""Writing files whole or not at all, and never over others unasked."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from rtloc.errors import InputError


def check_free(paths: Iterable[Path], force: bool) -> None:
    for path in paths:
        if os.path.lexists(path) and not force:
            raise InputError(f"{path} exists; choose another name, or give --force to replace it")
        if not os.access(path.parent, os.W_OK):
            raise InputError(f"cannot write in {path.parent}; choose a folder that exists")


@contextmanager
def staged(destination: Path) -> Iterator[Path]:
    """A scratch folder whose files move to `destination` if all goes well."""
    try:
        with TemporaryDirectory(dir=destination, prefix=".rtloc-") as scratch:
            yield Path(scratch)
            for path in list(Path(scratch).iterdir()):
                path.replace(destination / path.name)
    except OSError as error:
        raise InputError(
            f"cannot write in {destination}: {error.strerror or error}; choose another place"
        ) from None
