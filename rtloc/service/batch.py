"""Replaying recordings, one after another or spread over processes, always in order."""

import functools
import os
import pickle
import shutil
import tempfile
import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path

from rtloc.array.array import Array
from rtloc.array.file import dumps
from rtloc.errors import InputError
from rtloc.hw.open import Recording
from rtloc.hw.segments import Segments
from rtloc.hw.source import SampleSource
from rtloc.service.loop import Loop
from rtloc.service.options import Options
from rtloc.service.pieces import paced
from rtloc.service.wire import Event, stream_name


class Replayer:
    """Plays recordings through the loop, adding the topic `failed` to its own.

    With no `array`, each recording must bring one.
    """

    def __init__(
        self, array: Array | None, options: Options, wanted: Callable[[], Collection[str]] = tuple
    ) -> None:
        self._array, self._options, self._wanted = array, options, wanted
        self._key: object = None

    def play(self, recording: Recording) -> Iterator[Event]:
        name = stream_name(recording.name)
        try:
            with recording.open() as source:
                loop = self._loop_for(source)
                updates_per_s = loop.options.settings().updates_per_s
                blocks = paced(source, updates_per_s) if self._options.realtime else None
                yield from _fruitful(loop.follow(source, self._options.name or name, blocks))
        except (InputError, OSError) as error:
            cause = stream_name(str(error))
            yield "failed", cause if name in cause else f"{name}: {cause}"

    def _loop_for(self, source: SampleSource) -> Loop:
        array, options, run = self._array, self._options, 0
        if isinstance(source, Segments):
            run = source.run
            if array is None and source.array_path.exists():
                array = Array.load(source.array_path)
            if source.settings_path.exists():
                options = options.over(Options.read(source.settings_path))
        array = array or own_array(source)
        # Building a pipeline takes longer than replaying a short file.
        if (key := (dumps(array), options, run)) != self._key:
            self._key, self._loop = key, Loop(array, options, run, self._wanted)
        return self._loop


def own_array(source: SampleSource) -> Array:
    """The array of a recording for which the user has named none."""
    if source.own_array is None:
        raise InputError(
            "the recording does not say where its elements are; give --array a file or a preset "
            "(`rtloc arrays` lists them)"
        )
    return source.own_array


def _fruitful(events: Iterator[Event]) -> Iterator[Event]:
    """`events`, which are a failure if they hold no estimate, since that is not an empty room."""
    cause: str | None = "it is shorter than one update; raise --updates, or record for longer"
    for topic, message in events:
        if topic == "estimate":
            cause = None
        elif cause and topic == "status" and message.state == "fault":
            cause = "its input is at fault, as said above"
        yield topic, message
    if cause:
        raise InputError(f"no estimates: {cause}")


def play_in_parallel(recordings: Sequence[Recording], options: Options) -> Iterator[Event]:
    """The events of `Replayer.play` for each recording in turn, from `options.jobs` processes.

    Results wait their turn on disk, so memory does not grow with a recording's length.
    """
    from joblib import Parallel, delayed, effective_n_jobs, parallel_config

    jobs = min(effective_n_jobs(options.jobs), len(recordings))
    with (
        tempfile.TemporaryDirectory() as folder,
        parallel_config("loky", inner_max_num_threads=1),
    ):
        spools = Parallel(
            jobs,
            return_as="generator",
            batch_size=1,
            initializer=_serve,
            initargs=(os.getpid(), folder),
        )(
            delayed(_spool)(recording, options, Path(folder, str(number)))
            for number, recording in enumerate(recordings)
        )
        for path in spools:
            with path.open("rb") as spool:
                while spool.peek(1):
                    yield pickle.load(spool)
            path.unlink()


def _serve(parent: int, folder: str) -> None:
    """Make a worker end when its parent does, even by `kill -9`, and clear up after it."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _spool(recording: Recording, options: Options, path: Path) -> Path:
    with path.open("wb") as spool:
        for event in _worker(options).play(recording):
            pickle.dump(event, spool)
    return path


@functools.lru_cache(maxsize=1)
def _worker(options: Options) -> Replayer:
    return Replayer(Array.load(options.array) if options.array else None, options)
