"""Every file that a command reads for its input, so that no output can be put in its place."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from rtloc.array.array import Array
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
            yield from [_STDIN] if each.name == STDIN else each.files()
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
