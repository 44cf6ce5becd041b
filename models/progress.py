"""The progress bar of a training run, which any loop inside it can advance."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

Item = TypeVar("Item")

_report: ContextVar[Callable[[int, int], None]] = ContextVar("report", default=lambda *_: None)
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

        def report(done: int, total: int) -> None:
            bar.update(task, completed=done, total=total)
            ongoing[title] = done / total

        ongoing[title], token = None, _report.set(report)
        try:
            yield
        finally:
            _report.reset(token)
            ongoing.pop(title, None)
        bar.update(task, completed=1, total=1)


def steps(items: Sequence[Item]) -> Iterator[Item]:
    """Each of `items`, moving the bar, if there is one, from empty to full."""
    for done, item in enumerate(items):
        _report.get()(done, len(items))
        yield item
