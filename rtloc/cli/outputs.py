"""Where `run` and `replay` send their messages: subscribers, the page, a log and the terminal."""

import logging
import sys
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from rtloc.cli.table import open_table
from rtloc.errors import InputError
from rtloc.service.log import ESTIMATE_COLUMNS, Form, Log
from rtloc.service.options import Options
from rtloc.service.publisher import Publisher

_log = logging.getLogger(__name__)


class Outputs:
    """Opens what `options` ask for, to be closed by `held`."""

    def __init__(self, options: Options, held: ExitStack, live: bool) -> None:
        self._awaited = bool(options.publish) and not live
        self._publishers: list[Publisher] = []
        every_estimate = live or not options.summary
        self._file = open_log(options, held) if every_estimate else None
        self._survives_file = live and bool(options.out)
        shown = every_estimate and (self._file is None or (options.out and sys.stdout.isatty()))
        moving = bool(live or options.realtime or options.view)
        self.table = held.enter_context(closing(open_table(moving))) if shown else None
        if options.publish:
            self._publishers.append(held.enter_context(Publisher(options.publish, not live)))
        if options.view:
            self._serve_page(options.http, held)

    def wanted(self) -> set[str]:
        return set().union(*(publisher.wanted() for publisher in self._publishers))

    def send(self, topic: str, message: Any) -> None:
        if self._awaited:  # only now, so that a bad file is refused without a subscriber
            _log.info("waiting for a subscriber at %s", self._publishers[0].address)
            self._publishers[0].await_subscriber("estimate")
            self._awaited = False
        for publisher in self._publishers:
            publisher.send(topic, message)
        if self._file and topic == "estimate":
            try:
                self._file.write(message)
            except InputError as error:
                if not self._survives_file:
                    raise
                _log.error("%s. The log has stopped; localisation goes on", error)
                self._file = None
        if self.table:
            self.table.show(topic, message)

    def finish(self) -> None:
        if self._file:
            self._file.finish()
        if self.table:
            self.table.close()

    def _serve_page(self, http: str | None, held: ExitStack) -> None:
        from rtloc.view.server import serve_in_background

        # The page has a socket of its own, so that it is not the subscriber that a replay awaits.
        publisher = held.enter_context(Publisher("tcp://127.0.0.1:*"))
        url = held.enter_context(serve_in_background(publisher.address, http))
        publisher.await_subscriber("estimate")
        self._publishers.append(publisher)
        _log.info("the live view is at %s", url)


def log_form(options: Options) -> Form | None:
    """The form for programs that was asked for, by a flag or by the file's ending."""
    if options.csv or options.jsonl:
        return "csv" if options.csv else "jsonl"
    if options.out:
        return "csv" if options.out.lower().endswith(".csv") else "jsonl"
    return None


def open_log(
    options: Options, held: ExitStack, columns: Sequence[str] = ESTIMATE_COLUMNS
) -> Log | None:
    if (form := log_form(options)) is None:
        return None
    path = new_file(options.out, options.force) if options.out else None
    mode: Any = "w" if options.force or (path and path.exists()) else "x"
    return held.enter_context(closing(Log(form, path, mode, columns)))


def new_file(name: str, force: bool | None) -> Path:
    """A path that can be written without losing anything unasked."""
    path = Path(name)
    if path.is_dir():
        raise InputError(f"{name} is a folder; give the name of a file in it")
    if path.is_file() and not force:
        raise InputError(f"{name} exists; give another name, or --force to replace it")
    if not path.parent.is_dir():
        raise InputError(f"cannot write {name}: there is no folder {path.parent}; make it first")
    return path
