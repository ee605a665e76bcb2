from typing import Any

from django.core.management.base import CommandParser

from doorward.config import revisions
from doorward.config.export import export
from doorward.management import base
from governance.models import Tenant


class Command(base.Command):
    help = "Print the configuration as a policy file, without its secrets."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--revision", type=int, help="the revision that a record cites")

    def handle(self, revision: int | None, **options: Any) -> None:
        text = export(Tenant.objects.all()) if revision is None else revisions.find(revision).text
        self.stdout.write(text)
