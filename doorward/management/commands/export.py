from typing import Any

from django.core.management.base import CommandParser

from doorward.config.export import export
from doorward.management import base
from governance.errors import Problem
from governance.models import Revision, Tenant


class Command(base.Command):
    help = "Print the configuration as a policy file, without its secrets."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--revision", type=int, help="the revision that a record cites")

    def handle(self, revision: int | None, **options: Any) -> None:
        if revision is None:
            text = export(Tenant.objects.all())
        elif stored := Revision.objects.filter(pk=revision).first():
            text = stored.text
        else:
            raise Problem(f"there is no revision {revision}")
        self.stdout.write(text)
