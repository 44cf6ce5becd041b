"""`rtloc listen`: print or log what daemons publish."""

import logging
from typing import Annotated, Any

import typer

from rtloc.cli.flags import option, takes
from rtloc.messages import Estimate, Status
from rtloc.service.options import Options
from rtloc.service.sink import Sink, Sinks

MAX_STREAMS = 1024

_log = logging.getLogger(__name__)


@takes(
    *("config", "keys", "jsonl", "csv", "out"),
    out="Append to this file: CSV if it ends .csv, else JSON Lines.",
)
def listen(
    options: Options,
    addresses: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[ADDRESS...]",
            help="Daemons to hear (tcp://127.0.0.1:5556).",
            show_default=False,
        ),
    ] = None,
    # A daemon's settings file is often shared, and its `force` must not empty this log.
    force: Annotated[bool, option("--force", None, "Start that file afresh.")] = False,
) -> None:
    """Subscribe to daemons, and print or log their estimates."""
    import sys

    from rtloc.cli.outputs import check_outputs, open_log
    from rtloc.cli.table import ESTIMATES, open_table
    from rtloc.service.subscriber import Subscriber
    from rtloc.service.wire import DEFAULT_ADDRESS

    options = Options(force=force).over(options)
    addresses = addresses or [options.publish or DEFAULT_ADDRESS]
    check_outputs(options, live=True)
    with (
        Subscriber(addresses, _News.topics, options.keys, patient=True) as subscriber,
        Sinks() as sinks,
    ):
        sinks.add(_News())
        if log := open_log(options, True, "estimate", Estimate):
            sinks.add(log)
        if log is None or (options.out and sys.stdout.isatty()):
            sinks.add(open_table(True, ESTIMATES))
        _log.info("listening to %s", ", ".join(addresses))
        for _, topic, message in subscriber:
            sinks.send(topic, message)


class _News(Sink):
    """Logs restarts, missed estimates and changes of state.

    Two daemons on one host have the same name by default, so streams are told apart by `run` too.
    """

    topics = ("estimate", "status")

    def __init__(self) -> None:
        self._seq: dict[tuple[str, int], int] = {}
        self._state: dict[tuple[str, int], str] = {}

    def send(self, topic: str, message: Any) -> None:
        (self._of_estimate if topic == "estimate" else self._of_status)(message)

    def _of_estimate(self, estimate: Estimate) -> None:
        name, seq = estimate.stream, estimate.seq
        last = self._seq.get((name, estimate.run))
        if last is None and any(stream == name for stream, _ in self._seq):
            _log.info("%s: a new run (%d), as after a restart", name, estimate.run)
        elif last is not None and seq > last + 1:
            _log.warning("%s: gap in seq from %d to %d: %d missed", name, last, seq, seq - last - 1)
        self._keep(self._seq, (name, estimate.run), seq)

    def _of_status(self, status: Status) -> None:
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
