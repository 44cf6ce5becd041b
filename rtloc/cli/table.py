"""Estimates for people: a table redrawn in place on a terminal, and rows anywhere else."""

import sys
import time
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import TYPE_CHECKING, Any

from rtloc.angles import wrap_deg
from rtloc.cli.text import number, printable
from rtloc.messages import Estimate, Source, Status
from rtloc.service.summary import Appearance

if TYPE_CHECKING:
    from rich.console import RenderableType

# Headings and their widths.
_PLACE = {"elevation °": 11, "range m": 7, "90% between": 13, "level dB": 8}
COLUMNS = {"id": 4, "bearing °": 9, "± °": 5, **_PLACE, "": 4}
SUMMARY_COLUMNS = {"id": 4, "from s": 8, "to s": 8, "active s": 8, "bearing °": 9, **_PLACE}
MOVED_DEG = 10.0
ROWS_EVERY_S = 1.0
STALE_S = 3.0
MAX_STREAMS = 256


def open_table(moving: bool) -> "LiveTable | Rows":
    """`moving` says that estimates come in real time."""
    return LiveTable() if moving and sys.stdout.isatty() else Rows()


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
        "" if source.active else "held",
    ]


def _row(cells: Iterable[str], columns: dict[str, int] = COLUMNS) -> str:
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
            yield _row(cells, SUMMARY_COLUMNS) + path * (abs(moved_deg) > MOVED_DEG)


class Rows:
    """Prints the sources whenever one comes or goes, and once a second while there are any."""

    def __init__(self) -> None:
        self._heading: str | None = None
        self._shown: dict[str, tuple[float, list[int]]] = {}

    def show(self, topic: str, estimate: Any) -> None:
        if topic != "estimate":
            return
        ids, second = [source.id for source in estimate.sources], estimate.time_s // ROWS_EVERY_S
        last_second, last_ids = self._shown.get(estimate.stream, (None, None))
        if ids == last_ids and (second == last_second or not ids):
            return
        _remember(self._shown, estimate.stream, (second, ids))
        if estimate.stream != self._heading:
            self._heading = estimate.stream
            print(f"{printable(estimate.stream)}\n{'time s':>9}  count  {_row(COLUMNS)}")
        rows = [_row(_cells(source)) for source in estimate.sources] or ["   no sources"]
        lines = (f"{estimate.time_s:9.2f}  {estimate.count:5}  {row}" for row in rows)
        print("\n".join(lines), flush=True)

    def close(self) -> None:
        pass


class LiveTable:
    """Each stream's state and sources, redrawn a few times a second by Rich's own thread."""

    def __init__(self) -> None:
        from rich.live import Live

        self._latest: dict[str, tuple[Estimate | None, Status | None, float]] = {}
        self._live = Live(
            get_renderable=self._draw, refresh_per_second=5, redirect_stderr=sys.stderr.isatty()
        )

    def show(self, topic: str, message: Any) -> None:
        if topic not in ("estimate", "status"):
            return
        estimate, status, _ = self._latest.get(message.stream, (None, None, 0.0))
        if topic == "estimate":
            estimate = message
        else:
            estimate, status = (estimate if message.state == "running" else None), message
        _remember(self._latest, message.stream, (estimate, status, time.monotonic()))
        if estimate or message.state != "starting":  # until then, training has the terminal
            self._live.start()

    def close(self) -> None:
        self._live.stop()

    def _draw(self) -> "RenderableType":
        from rich.text import Text

        text = Text(no_wrap=True)
        for stream, (estimate, status, heard_s) in list(self._latest.items()):
            text.append(printable(stream), "bold")
            if time.monotonic() - heard_s > STALE_S:
                text.append("  gone quiet\n", "red")
                continue
            if estimate:
                plural = "" if estimate.count == 1 else "s"
                text.append(f"  {estimate.time_s:.1f} s  {estimate.count} source{plural}")
            if status:
                well = status.state == "running"
                text.append(f"  {status.state.replace('_', ' ')}", "green" if well else "red")
                text.append(
                    f"  load {number(status.load, '.1%')}  lost {status.frames_lost}", "dim"
                )
                text.append(f"\n{printable(status.detail)}" if status.detail else "", "yellow")
            text.append(f"\n{_row(COLUMNS)}\n", "underline")
            for source in estimate.sources if estimate else []:
                text.append(f"{_row(_cells(source))}\n", "" if source.active else "dim")
        return text


def _remember(by_stream: dict[str, Any], stream: str, value: Any) -> None:
    by_stream[stream] = value
    if len(by_stream) > MAX_STREAMS:
        del by_stream[next(iter(by_stream))]
