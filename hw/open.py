"""From what the user typed to a `SampleSource`. Each kind of input is imported only if named."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from rtloc.errors import InputError
from rtloc.hw.files import names
from rtloc.hw.files.bytestream import ByteStream
from rtloc.hw.files.merge import Merged
from rtloc.hw.files.raw import RawSamples
from rtloc.hw.files.sound import Pairs, open_sound
from rtloc.hw.files.wav import Wav
from rtloc.hw.hints import Hints, check_channels
from rtloc.hw.source import SampleSource

if TYPE_CHECKING:
    from rtloc.hw.sim.scene import Scene

STDIN = "-"


def is_live(spec: str) -> bool:
    kind = spec.partition(":")[0]
    return spec == STDIN or kind in ("sim", "mic", "kraken", "gnuradio")


def own_array(spec: str) -> str | None:
    """The name of the array that a live source brings, for when the user names none."""
    return _scene(spec).array if spec.partition(":")[0] == "sim" else None


def open_live(spec: str, hints: Hints) -> SampleSource:
    kind, _, detail = spec.partition(":")
    if kind != "kraken" and (hints.tune_hz, hints.gain_db) != (None, None):
        raise InputError("--tune and --gain control a kraken:// source only; leave them out")
    if spec == STDIN:
        return _open_stdin(hints, live=True)
    if kind == "sim":
        from rtloc.hw.sim.simulator import Simulator

        return Simulator(_scene(spec), hints, live=True)
    if kind == "mic":
        from rtloc.hw.soundcard import SoundCard

        columns = hints.need_channel_count(spec) * (2 if hints.iq else 1)
        card = SoundCard(detail or None, hints.sample_rate_hz, columns)
        return Pairs(card, spec, hints) if hints.iq else card
    if kind == "kraken":
        from rtloc.hw.radio.kraken import Kraken

        return Kraken(spec, hints)
    if kind == "gnuradio":
        from rtloc.hw.radio.gnuradio import GnuRadio

        return GnuRadio(spec, hints)
    raise InputError(
        f"there is no source {spec!r}; give sim, sim:SCENE.toml, mic, mic:NAME, kraken://HOST, "
        "gnuradio://HOST:PORT or -, or for a file use `rtloc replay`"
    )


@dataclass(frozen=True)
class Recording:
    """One stream of a replay, not yet opened, so that a bad one spoils only itself."""

    name: str
    paths: tuple[Path, ...]
    hints: Hints
    kind: Literal["file", "merge", "iqf", "segments"] = "file"
    problem: str | None = None  # found while listing it

    def files(self) -> list[Path]:
        """Every file that opening it may read, so that no output replaces one."""
        if self.kind == "segments":
            stem = self.paths[0]
            return [path for path in names.listing(stem.parent) if path.name.startswith(stem.name)]
        found = [] if self.name == STDIN else list(self.paths)
        for path in [path for path in found if names.ends(path, *names.SIGMF_ENDINGS)]:
            from rtloc.hw.files.sigmf_store import parts

            found += parts(path)
        return found

    def open(self) -> SampleSource:
        if self.problem is not None:
            raise InputError(self.problem)
        if self.kind == "segments":
            from rtloc.hw.segments import Segments

            return Segments(self.paths[0])
        if self.kind == "iqf":
            from rtloc.hw.radio.iqf import IqfFiles

            return IqfFiles(self.paths, self.name)
        if self.kind == "merge":
            return _merge(self.paths, self.hints)
        if self.name == STDIN:
            return _open_stdin(self.hints, live=False)
        return _open_file(self.paths[0], self.hints)


def open_recordings(paths: Sequence[str], hints: Hints, merge: bool = False) -> list[Recording]:
    """The streams that `paths` name, in order. `merge` makes the files one stream's channels."""
    recordings = [each for path in paths for each in _expand(path, hints)]
    files = [path for each in recordings for path in each.paths]
    if merge:
        if any(each.kind != "file" or each.name == STDIN or each.problem for each in recordings):
            raise InputError("--merge takes one sound file a microphone, or a folder of them")
        ordered = tuple(names.natural_order(files) if names.look_globbed(files) else files)
        return [Recording(paths[0], ordered, hints, "merge")]
    if len(paths) > 1 and all(names.ends(Path(path), ".iqf") for path in paths):
        # A shell lists frame 10 before frame 2, and a single frame is hardly a recording.
        ordered = tuple(names.natural_order(files))
        return [Recording(str(ordered[0]), ordered, hints, "iqf")]
    return [each for each in recordings if not _is_twin(each.paths[0], paths)]


def _is_twin(path: Path, given: Sequence[str]) -> bool:
    """Whether this is the data of a SigMF recording whose metadata is named too."""
    return path.suffix == ".sigmf-data" and str(path.with_suffix(".sigmf-meta")) in given


def _expand(name: str, hints: Hints) -> list[Recording]:
    path = Path(name)
    if name == STDIN or not os.path.isdir(path):  # noqa: PTH112  (never raises)
        return [Recording(name, (path,), hints, "iqf" if names.ends(path, ".iqf") else "file")]
    try:
        return _expand_folder(name, path, hints)
    except InputError as error:
        return [Recording(name, (path,), hints, problem=str(error))]


def _expand_folder(name: str, path: Path, hints: Hints) -> list[Recording]:
    from rtloc.hw.segments import recorded_runs

    files = names.listing(path)
    if runs := recorded_runs(path):
        return [Recording(name, (stem,), hints, "segments") for stem in runs]
    if frames := [file for file in files if names.ends(file, ".iqf")]:
        return [Recording(name, tuple(frames), hints, "iqf")]
    # Beside other recordings, a matrix is more likely to hold their labels or features.
    matrices = [file for file in files if names.ends(file, *names.MATRIX_ENDINGS)]
    files = [file for file in files if names.is_recording(file, bool(hints.format))] or matrices
    if any(names.ends(file, ".sigmf-collection") for file in files):
        from rtloc.hw.files.sigmf_store import without_members

        files = without_members(files)
    if not files:
        raise InputError(
            f"{name} holds no recordings (WAV, FLAC, SigMF, .iqf and the like); "
            "name the folder that does, or for raw samples give --format"
        )
    return [Recording(str(file), (file,), hints) for file in files]


def _open_file(path: Path, hints: Hints) -> SampleSource:
    if names.ends(path, *names.SIGMF_ENDINGS):
        from rtloc.hw.files.sigmf_read import open_sigmf

        return _paired(open_sigmf(path, hints), str(path), hints)
    format = hints.format or names.RAW_ENDINGS.get(path.suffix.lower())
    with ExitStack() as undo:
        source: SampleSource
        if format is not None and not names.ends(path, *names.SOUND_ENDINGS, *names.MATRIX_ENDINGS):
            stream = ByteStream(path)
            undo.callback(stream.close)
            source = RawSamples(stream, format, hints)
        else:
            source = undo.enter_context(open_sound(path, hints))
            source = _paired(source, str(path), hints)
        undo.pop_all()
    return source


def _open_stdin(hints: Hints, live: bool) -> SampleSource:
    stream = ByteStream(None, live)
    if hints.format is not None:
        return RawSamples(stream, hints.format, hints)
    return _paired(Wav(stream), stream.name, hints)


def _paired(source: SampleSource, name: str, hints: Hints) -> SampleSource:
    if source.iq:
        return source
    if hints.iq:
        return Pairs(source, name, hints)
    if hints.carrier_hz is not None:
        raise InputError(
            f"{name} is a sound file, but a carrier is set; give --iq if its channels are I, Q "
            "pairs, or else use an array with no `carrier_hz`"
        )
    return source


def _merge(paths: Sequence[Path], hints: Hints) -> SampleSource:
    check_channels(len(paths), "--merge")
    single = replace(hints, channel_count=1)
    with ExitStack() as undo:
        sources = [undo.enter_context(_open_file(path, single)) for path in paths]
        merged = Merged(sources, [str(path) for path in paths])
        undo.pop_all()
    return merged


def _scene(spec: str) -> "Scene":
    from rtloc.hw.sim.scene import BUILT_IN, Scene

    name = spec.partition(":")[2]
    return Scene.load(Path(name).expanduser() if name else BUILT_IN)
