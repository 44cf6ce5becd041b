"""`rtloc listen`: print or log what daemons publish."""

import logging
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rtloc.cli import flags
from rtloc.cli.flags import option

if TYPE_CHECKING:
    from rtloc.messages import Estimate, Status

MAX_STREAMS = 1024

_log = logging.getLogger(__name__)


def listen(
    context: typer.Context,
    addresses: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[ADDRESS...]",
            help="Daemons to hear (tcp://127.0.0.1:5556).",
            show_default=False,
        ),
    ] = None,
    config: flags.Config = None,
    jsonl: flags.Jsonl = False,
    csv: flags.Csv = False,
    out: Annotated[
        str | None,
        option("--out", "FILE", "Append to this file: CSV if it ends .csv, else JSON Lines."),
    ] = None,
    force: Annotated[bool, option("--force", None, "Start the file afresh.")] = False,
) -> None:
    """Subscribe to daemons, and print or log their estimates."""
    import sys
    from contextlib import ExitStack, closing

    from rtloc.cli.outputs import log_form, new_file
    from rtloc.cli.table import open_table
    from rtloc.service.log import Log
    from rtloc.service.options import Options
    from rtloc.service.subscriber import Subscriber, typed
    from rtloc.service.wire import DEFAULT_ADDRESS

    options = Options.from_flags(context.params)
    addresses = addresses or [options.publish or DEFAULT_ADDRESS]
    with ExitStack() as held:
        log = table = None
        if form := log_form(options):
            path = new_file(options.out, force=True) if options.out else None
            log = held.enter_context(closing(Log(form, path, "w" if force else "a")))
        if log is None or (options.out and sys.stdout.isatty()):
            table = held.enter_context(closing(open_table(moving=True)))
        subscriber = held.enter_context(Subscriber(addresses, ("estimate", "status")))
        _log.info("listening to %s", ", ".join(addresses))
        news = _News()
        for topic, fields in subscriber:
            message: Any = typed(topic, fields)
            if message is None:
                continue
            if topic == "status":
                news.of_status(message)
            else:
                news.of_estimate(message)
                if log:
                    log.write(message)
            if table:
                table.show(topic, message)


class _News:
    """Logs restarts, missed estimates and changes of state.

    Two daemons on one host have the same name by default, so streams are told apart by `run` too.
    """

    def __init__(self) -> None:
        self._seq: dict[tuple[str, int], int] = {}
        self._state: dict[tuple[str, int], str] = {}

    def of_estimate(self, estimate: "Estimate") -> None:
        name, seq = estimate.stream, estimate.seq
        last = self._seq.get((name, estimate.run))
        if last is None and any(stream == name for stream, _ in self._seq):
            _log.info("%s: a new run (%d), as after a restart", name, estimate.run)
        elif last is not None and seq > last + 1:
            _log.warning("%s: gap in seq from %d to %d: %d missed", name, last, seq, seq - last - 1)
        self._keep(self._seq, (name, estimate.run), seq)

    def of_status(self, status: "Status") -> None:
        key = (status.stream, status.run)
        if status.state != self._state.get(key, "running"):
            _log.info("%s", ": ".join(filter(None, (status.stream, status.state, status.detail))))
        self._keep(self._state, key, status.state)

    @staticmethod
    def _keep(latest: dict[tuple[str, int], Any], key: tuple[str, int], value: Any) -> None:
        latest.pop(key, None)
        latest[key] = value
        if len(latest) > MAX_STREAMS:
            del latest[next(iter(latest))]
