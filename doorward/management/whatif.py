"""What `explain`, `replay` and `suggest` share."""

import argparse
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime

from django.utils import timezone
from rich.console import Console
from rich.progress import Progress

from doorward.management import base
from governance import jsontext
from governance.jsontext import Json


class Command(base.Command):
    def add_format(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--format", choices=("text", "json"), default="text")

    def add_since(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument(
            "--since", type=_moment, metavar="AGE", help="such as 12h or 7d; default: all records"
        )

    def say_json(self, value: Json) -> None:
        self.stdout.write(jsontext.dumps(value))


def _moment(text: str) -> datetime:
    now = timezone.now()
    return now - min(base.duration(text), now - now.replace(year=1970, day=1))


@contextmanager
def progress(label: str, total: int) -> Iterator[Callable[[int], None]]:
    """A bar on a terminal's standard error, and the function that moves it on."""
    console, quiet = Console(stderr=True), not sys.stderr.isatty()
    with Progress(console=console, transient=True, redirect_stdout=False, disable=quiet) as bar:
        task = bar.add_task(label, total=total)
        yield lambda steps: bar.advance(task, steps)
