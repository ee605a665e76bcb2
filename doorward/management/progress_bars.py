"""Progress bars, drawn on standard error when that is a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress


def bar() -> Progress:
    console, quiet = Console(stderr=True), not sys.stderr.isatty()
    return Progress(console=console, transient=True, redirect_stdout=False, disable=quiet)


@contextmanager
def progress(label: str, total: int | None) -> Iterator[Callable[[int], None]]:
    """A bar, and the function that moves it on."""
    with bar() as shown:
        task = shown.add_task(label, total=total)
        yield lambda steps: shown.advance(task, steps)
