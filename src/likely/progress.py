"""Word of long work: notices and bars on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any

from likely.errors import printable

_PATIENCE_SECONDS = 0.5
_wanted: ContextVar[bool | None] = ContextVar("progress", default=None)


def _ignore(amount: int = 1, note: str = "") -> None:
    """Take no notice of progress."""


@contextmanager
def shown(wanted: bool | None) -> Iterator[None]:
    """Turn progress on or off within the block. With None, there are notices but no bars."""
    token = _wanted.set(wanted)
    try:
        yield
    finally:
        _wanted.reset(token)


def notice(message: str) -> None:
    """Say `message` on standard error, unless progress is turned off."""
    if _wanted.get() is not False and sys.stderr is not None:
        print(printable(message), file=sys.stderr, flush=True)


@contextmanager
def task(title: str, total: int | None = None) -> Iterator[Callable[..., None]]:
    """Give a function `advance(amount=1, note="")` that moves a bar.

    The bar appears only where progress is turned on, on a terminal, once the work has proved slow.
    """
    if not (_wanted.get() and sys.stderr.isatty()):
        yield _ignore
        return
    began, done = time.monotonic(), 0
    bars: Any = None

    def advance(amount: int = 1, note: str = "") -> None:
        nonlocal bars, done
        done += amount
        if bars is None and time.monotonic() - began > _PATIENCE_SECONDS:
            bars = cleanup.enter_context(_bars())
            bars.add_task(title, total=total, note=note)
        if bars is not None:
            bars.update(bars.task_ids[0], completed=done, note=note)

    with ExitStack() as cleanup, shown(None):  # the outermost task has the only bar
        yield advance


def _bars() -> Any:
    from rich import console, progress

    return progress.Progress(
        progress.TextColumn("{task.description}"),
        progress.BarColumn(),
        progress.TextColumn("{task.completed:,} {task.fields[note]}"),
        progress.TimeElapsedColumn(),
        console=console.Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
