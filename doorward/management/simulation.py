"""What `explain`, `replay` and `suggest` share."""

import argparse
from datetime import datetime

from django.utils import timezone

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
