"""The progress bar of a training run, which any loop inside it can advance."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

Item = TypeVar("Item")

_report: ContextVar[Callable[[int, int], None]] = ContextVar("report", default=lambda *_: None)


@contextmanager
def progress_bar(title: str) -> Iterator[None]:
    """Show a bar on standard error. It pulses until `steps` says how far the work has come."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = TextColumn(title, markup=False), BarColumn(), TaskProgressColumn()
    console = Console(stderr=True)
    with Progress(*columns, TimeElapsedColumn(), console=console, redirect_stdout=False) as bar:
        task = bar.add_task(title, total=None)
        token = _report.set(lambda done, total: bar.update(task, completed=done, total=total))
        try:
            yield
        finally:
            _report.reset(token)
        bar.update(task, completed=1, total=1)


def steps(items: Sequence[Item]) -> Iterator[Item]:
    """Each of `items`, moving the bar, if there is one, from empty to full."""
    for done, item in enumerate(items):
        _report.get()(done, len(items))
        yield item
