"""Every file that a command reads for its input, so that no output can be put in its place."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from rtloc.array.array import Array
from rtloc.errors import InputError
from rtloc.hw.files import names
from rtloc.hw.hints import Hints
from rtloc.hw.open import STDIN, Recording, is_live, open_recordings

_STDIN = Path("/dev/stdin")  # the file behind it, if the shell has put one there


def files_read(
    inputs: Sequence[str | Recording], array: Array | None = None, hints: Hints | None = None
) -> Iterator[Path]:
    """The files behind `inputs`, which are recordings or what a user types, and `array`'s model."""
    if array is not None and array.model:
        yield array.model
    for each in inputs:
        if isinstance(each, Recording):
            yield from _of_recording(each)
        elif each.startswith("sim:"):
            yield from scene_files(Path(each.removeprefix("sim:")).expanduser())
        elif each == STDIN or not is_live(each):
            yield from files_read(open_recordings([each], hints or Hints.of(array)))


def scene_files(path: Path) -> list[Path]:
    """A scene file, and those that it names."""
    from rtloc.hw.sim.scene import Scene

    scene = Scene.load(path)
    named = [scene.array, *(source.file for source in scene.sources)]
    return [path, *(Path(name) for name in named if name)]


def _of_recording(recording: Recording) -> Iterator[Path]:
    if recording.name == STDIN:
        yield _STDIN
        return
    for path in recording.paths:
        yield path
        if recording.kind == "segments":
            yield from path.parent.glob(f"{path.name}.*")
        elif names.ends(path, *names.SIGMF_ENDINGS):
            yield from _of_sigmf(path)


def _of_sigmf(path: Path) -> Iterator[Path]:
    from rtloc.hw.files import sigmf_store

    if names.ends(path, *names.ARCHIVE_ENDINGS):
        return
    yield from (path.with_suffix(ending) for ending in (sigmf_store.META, sigmf_store.DATA))
    with suppress(InputError):  # it is reported when its turn comes
        for stored in sigmf_store.load(path)[0]:
            yield from (Path(stored.name), path.parent / stored.data_name)
