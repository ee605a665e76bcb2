import sys
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from doorward.exit_codes import CHECK_FAILED
from doorward.management import base
from doorward.operations import backups, sealed
from governance.audit import verify
from governance.models import ChainHead


class Command(base.Command):
    help = "Fill an empty installation from a backup, and verify it."
    needs_database = False

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE")

    def handle(self, file: Path, **options: Any) -> None:
        manifest = backups.restore(file, by=self.actor)
        self.say(f"Restored the installation as it was at {manifest.taken_at}.")
        faults = [f"No key opens the stored {name}." for name in sealed.unreadable()]
        for tenant in ChainHead.objects.order_by("tenant").values_list("tenant", flat=True):
            try:
                seq = verify.verify_stored(tenant).seq
                self.say(f"The chain of {tenant} verifies, up to record {seq:,}.")
            except verify.Broken as broken:
                faults.append(f"The chain of {tenant} is broken: {broken}.")
        self.note(
            "Open approvals and grants were withdrawn. Before you serve, revoke again any key, "
            "token or user that was ended after the backup."
        )
        if faults:
            self.say("\n".join(faults))
            sys.exit(CHECK_FAILED)
