"""The progress bar of a long task, which any loop inside it can advance."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

Item = TypeVar("Item")

_report: ContextVar[Callable[[float], None]] = ContextVar("report", default=lambda _: None)
ongoing: dict[str, float | None] = {}  # the share done of each run, by title, for other threads


@contextmanager
def progress_bar(title: str) -> Iterator[None]:
    """Show a bar on standard error. It pulses until `steps` says how far the work has come."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = TextColumn(title, markup=False), BarColumn(), TaskProgressColumn()
    console = Console(stderr=True)
    with Progress(*columns, TimeElapsedColumn(), console=console, redirect_stdout=False) as bar:
        task = bar.add_task(title, total=None)

        def move(share: float) -> None:
            bar.update(task, completed=share, total=1)
            ongoing[title] = share

        ongoing[title], token = None, _report.set(move)
        try:
            yield
        finally:
            _report.reset(token)
            ongoing.pop(title, None)
        bar.update(task, completed=1, total=1)


def report(share: float) -> None:
    """Move the bar, if there is one."""
    _report.get()(share)


def steps(items: Sequence[Item]) -> Iterator[Item]:
    """Each of `items`, moving the bar, if there is one, from empty to full."""
    for done, item in enumerate(items):
        report(done / len(items))
        yield item
