"""Progress bars. The library is silent until a caller turns them on."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

T = TypeVar("T")

_display: ContextVar[Progress | None] = ContextVar("display", default=None)


@contextmanager
def shown(console: Console, title: str) -> Iterator[None]:
    """Draw a pulsing bar, and under it those of everything tracked inside this block."""
    if not console.is_terminal:
        yield
        return
    columns = TextColumn("{task.description}"), BarColumn(), TaskProgressColumn()
    with Progress(
        *columns, TimeElapsedColumn(), console=console, transient=True, refresh_per_second=4
    ) as display:
        display.add_task(title, total=None)
        token = _display.set(display)
        try:
            yield
        finally:
            _display.reset(token)


def track(items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    """Yield `items`, with a bar that lasts as long as the loop."""
    display = _display.get()
    if display is None:
        yield from items
        return
    task = display.add_task(f"  {description}", total=total)
    try:
        for item in items:
            yield item
            display.advance(task)
    finally:
        display.remove_task(task)
