from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser

from doorward.management import base
from doorward.operations import backups


class Command(base.Command):
    help = "Write the whole installation to one file, while it runs."
    needs_database = False  # It must neither create one nor migrate it.

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE")

    def handle(self, file: Path, **options: Any) -> None:
        backups.back_up(file.absolute())
        self.say(f"Wrote {file}, {file.stat().st_size:,} bytes.")
        if settings.CLUSTER:
            self.note("It holds no keys: keep the DOORWARD_*_KEY variables of today with it.")
        else:
            self.note("It holds the keys to every stored credential: keep it secret.")
