"""Estimates for people: a table redrawn in place on a terminal, and rows anywhere else."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING, Any

from rtloc.angles import wrap_deg
from rtloc.cli.text import number, printable
from rtloc.messages import TOPICS, Source, Status
from rtloc.service.sink import Sink
from rtloc.service.summary import Appearance

if TYPE_CHECKING:
    from rich.console import RenderableType

# Headings and their widths.
_PLACE = {"elevation °": 11, "range m": 7, "90% between": 13, "level dB": 8}
COLUMNS = {"id": 4, "bearing °": 9, "± °": 5, **_PLACE, "": 0}
SUMMARY_COLUMNS = {"id": 4, "from s": 8, "to s": 8, "active s": 8, "bearing °": 9, **_PLACE}
MOVED_DEG = 10.0
ROWS_EVERY_S = 1.0
STALE_S = 3.0
MAX_STREAMS = 256
_WELL = ("running", "ended")


@dataclass(frozen=True)
class Layout:
    """What a command says: each topic's type, and how a source of the first topic makes a row.

    Messages on that topic have `stream`, `time_s`, `count` and `sources`, each with `id` and
    `active`. `columns` maps headings to widths, and `cells` gives a text for each.
    """

    topics: Mapping[str, type]
    columns: dict[str, int]
    cells: Callable[[Any], list[str]]

    @property
    def topic(self) -> str:
        return next(iter(self.topics))

    def row(self, source: Any) -> str:
        return _row(self.cells(source), self.columns)

    @property
    def heading(self) -> str:
        return _row(self.columns, self.columns)


def open_table(moving: bool, layout: Layout) -> Sink:
    """`moving` says that messages come in real time."""
    return LiveTable(layout) if moving and sys.stdout.isatty() else Rows(layout)


def remarks(source: Any) -> str:
    """Whatever is known of a source's label, kind and frequency, and whether it is only held."""
    known = (
        source.label,
        source.kind,
        _frequency(source.centre_hz),
        None if source.active else "held",
    )
    return printable("  ".join(filter(None, known)))


def _frequency(hz: float | None) -> str | None:
    if hz is None:
        return None
    return f"{hz / 1e6:.4f} MHz" if hz >= 1e6 else f"{hz:.{0 if hz >= 100 else 1}f} Hz"


def _range_cells(range_m: float | None, low_m: float | None, high_m: float | None) -> list[str]:
    if low_m and high_m is None:
        return [number(range_m, ".2f"), f"beyond {low_m:.2f}"]
    interval = "-" if high_m is None else f"{number(low_m, '.2f')} - {high_m:.2f}"
    return [number(range_m, ".2f"), interval]


def _cells(source: Source) -> list[str]:
    return [
        str(source.id),
        f"{source.theta_deg:+.1f}",
        number(source.theta_std_deg, ".1f"),
        number(source.elevation_deg, "+.1f"),
        *_range_cells(source.range_m, source.range_low_m, source.range_high_m),
        number(source.level_db, ".0f"),
        remarks(source),
    ]


ESTIMATES = Layout(TOPICS, COLUMNS, _cells)


def _row(cells: Iterable[str], columns: dict[str, int]) -> str:
    widths = columns.values()
    return "  ".join(cell.rjust(width) for cell, width in zip(cells, widths, strict=True)).rstrip()


def summary_lines(appearances: list[Appearance]) -> Iterator[str]:
    if not appearances:
        yield "no sources"
    for (stream, _), sources in groupby(appearances, key=lambda each: (each.stream, each.run)):
        yield printable(stream)
        yield _row(SUMMARY_COLUMNS, SUMMARY_COLUMNS)
        for each in sources:
            cells = [
                str(each.id),
                *(f"{seconds:.2f}" for seconds in (each.start_s, each.end_s, each.active_s)),
                f"{each.theta_deg:+.1f}",
                number(each.elevation_deg, "+.1f"),
                *_range_cells(each.range_m, each.range_low_m, each.range_high_m),
                number(each.level_db, ".0f"),
            ]
            moved_deg = wrap_deg(each.theta_end_deg - each.theta_start_deg)
            path = f"  moved {each.theta_start_deg:+.0f}° to {each.theta_end_deg:+.0f}°"
            known = "".join(f"  {printable(text)}" for text in (each.label, each.kind) if text)
            has_moved = each.id_count == 1 and abs(moved_deg) > MOVED_DEG
            yield _row(cells, SUMMARY_COLUMNS) + known + path * has_moved


class Rows(Sink):
    """Prints the sources whenever one comes or goes, and once a second while there are any."""

    def __init__(self, layout: Layout) -> None:
        self.topics, self._layout = (layout.topic,), layout
        self._heading: str | None = None
        self._shown: dict[str, tuple[float, list[int]]] = {}

    def send(self, topic: str, estimate: Any) -> None:
        ids, second = [source.id for source in estimate.sources], estimate.time_s // ROWS_EVERY_S
        last_second, last_ids = self._shown.get(estimate.stream, (None, None))
        if ids == last_ids and (second == last_second or not ids):
            return
        _remember(self._shown, estimate.stream, (second, ids))
        if estimate.stream != self._heading:
            self._heading = estimate.stream
            print(f"{printable(estimate.stream)}\n{'time s':>9}  count  {self._layout.heading}")
        rows = [self._layout.row(source) for source in estimate.sources] or ["   no sources"]
        lines = (f"{estimate.time_s:9.2f}  {estimate.count:5}  {row}" for row in rows)
        print("\n".join(lines), flush=True)


class LiveTable(Sink):
    """Each stream's state and sources, redrawn a few times a second by Rich's own thread."""

    def __init__(self, layout: Layout) -> None:
        from rich.live import Live

        self.topics, self._layout = (layout.topic, "status"), layout
        self._latest: dict[str, tuple[Any, Status | None, float]] = {}
        self._live = Live(
            get_renderable=self._draw, refresh_per_second=5, redirect_stderr=sys.stderr.isatty()
        )

    def send(self, topic: str, message: Any) -> None:
        estimate, status, _ = self._latest.get(message.stream, (None, None, 0.0))
        if topic == "status":
            estimate, status = (estimate if message.state in _WELL else None), message
        else:
            estimate = message
        _remember(self._latest, message.stream, (estimate, status, time.monotonic()))
        if estimate or message.state != "starting":  # until then, training has the terminal
            self._live.start()

    def finish(self) -> None:
        self.close()  # so that what is printed next comes below it

    def close(self) -> None:
        self._live.stop()

    def _draw(self) -> "RenderableType":
        from rich.text import Text

        text = Text(no_wrap=True)
        for stream, (estimate, status, heard_s) in list(self._latest.items()):
            text.append(printable(stream), "bold")
            if time.monotonic() - heard_s > STALE_S and not (status and status.state == "ended"):
                text.append("  gone quiet\n", "red")
                continue
            if estimate:
                plural = "" if estimate.count == 1 else "s"
                text.append(f"  {estimate.time_s:.1f} s  {estimate.count} source{plural}")
            if status:
                well = status.state in _WELL
                text.append(f"  {status.state.replace('_', ' ')}", "green" if well else "red")
                text.append(
                    f"  load {number(status.load, '.1%')}  lost {status.frames_lost}", "dim"
                )
                text.append(f"\n{printable(status.detail)}" if status.detail else "", "yellow")
            text.append(f"\n{self._layout.heading}\n", "underline")
            for source in estimate.sources if estimate else []:
                text.append(f"{self._layout.row(source)}\n", "" if source.active else "dim")
        return text


def _remember(by_stream: dict[str, Any], stream: str, value: Any) -> None:
    by_stream[stream] = value
    if len(by_stream) > MAX_STREAMS:
        del by_stream[next(iter(by_stream))]
