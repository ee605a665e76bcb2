import os
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from doorward.config.apply import Report, apply
from doorward.management import base
from governance.policy import document


class Command(base.Command):
    help = "Make the configuration match a policy file."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", help="YAML or JSON; - is standard input")
        parser.add_argument("--dry-run", action="store_true", help="only print the difference")
        parser.add_argument(
            "--prune",
            action="store_true",
            help="remove the servers, policies and agents that the file's tenants no longer list",
        )
        parser.add_argument(
            "--keep-variables",
            action="store_true",
            help="read no ${VARIABLE}: each keeps the value that is stored for it",
        )

    def handle(self, file: str, dry_run: bool, prune: bool, **options: Any) -> None:
        report = apply(
            document.parse(base.read_text(file), file),
            by=self.actor,
            environ=None if options["keep_variables"] else os.environ,
            folder=Path(file).absolute().parent,
            prune=prune,
            dry_run=dry_run,
        )
        show(self, report, dry_run)


def show(command: base.Command, report: Report, dry_run: bool) -> None:
    for warning in report.warnings:
        command.note(f"warning: {warning}")
    command.say("\n".join([*report.diff, "", *report.changes]).strip("\n") or "No changes.")
    if dry_run and report.changes:
        command.say("Dry run: nothing was changed.")
