"""Where a command sends its messages: subscribers, the page, a log and the terminal."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import msgspec

from rtloc.cli.table import ESTIMATES, Layout, open_table
from rtloc.errors import InputError
from rtloc.hw.files.staging import check_free
from rtloc.service.log import Form, Log, Mode
from rtloc.service.options import Options
from rtloc.service.publisher import Publisher
from rtloc.service.sink import Background, Sink, Sinks


def check_outputs(options: Options, live: bool, inputs: Iterable[Path] = ()) -> None:
    """Refuse now any output that would fail, or destroy `inputs` or a file that `options` read.

    A live command's log may exist, since it is added to.
    """
    written = options.paths("written")
    check_free(written, True, [*inputs, *options.paths("read")])
    appended = Path(options.out) if live and options.out else None
    check_free([path for path in written if path != appended], options.force)


@contextmanager
def open_outputs(options: Options, live: bool, layout: Layout = ESTIMATES) -> Iterator[Sinks]:
    """The sinks that the groups `log`, `publish`, `sound` and `page` ask for. More may be added.

    If `live`, no sink can hold up the others, and a log is added to. If not, none misses anything.
    """

    def add(sink: Sink, what: str) -> None:
        sinks.add(Background(sink, what) if live else sink)

    topics = [topic for topic in layout.topics if topic != "audio" or options.publish_audio]
    if "audio" in topics and not options.publish:
        raise InputError("--publish-audio needs somewhere to publish; add --publish ADDRESS")
    with ExitStack() as held, Sinks() as sinks:
        if options.publish:
            rate = options.settings().updates_per_s
            sinks.add(Publisher(options.publish, not live, topics, options.keys, rate))
        if live or not options.summary:
            if log := open_log(options, live, layout.topic, layout.topics[layout.topic]):
                add(log, "the log")
            if log is None or (options.out and sys.stdout.isatty()):
                add(open_table(bool(live or options.realtime), layout), "the table")
        if options.audio and "audio" in layout.topics:
            add(_clips(Path(options.audio), options, live, sinks), "the writing of clips")
        if options.view:
            from rtloc.view.page import open_page

            sinks.add(held.enter_context(open_page(options.http, review=not live)))
        yield sinks


def _clips(folder: Path, options: Options, live: bool, sinks: Sinks) -> Sink:
    from rtloc.service.clips import Clips

    def announce(clip: Any) -> None:
        """For the review of a recording, which plays them."""
        sinks.send("clip", msgspec.structs.replace(clip, file=str(folder / clip.file)))

    return Clips(folder, options.limits(), live, None if live else announce)


def open_log(options: Options, live: bool, topic: str, kind: type) -> Log | None:
    """The log of one topic, if one was asked for. `check_outputs` comes first."""
    if (form := log_form(options)) is None:
        return None
    mode: Mode = "replace" if not live else "empty" if options.force else "append"
    return Log(form, Path(options.out) if options.out else None, mode, topic, kind)


def log_form(options: Options) -> Form | None:
    """The form for programs that was asked for, by a flag or by the file's ending."""
    if options.csv or options.jsonl:
        return "csv" if options.csv else "jsonl"
    if options.out:
        return "csv" if options.out.lower().endswith(".csv") else "jsonl"
    return None
