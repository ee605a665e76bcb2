import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeVar

from django.core.management.base import CommandParser
from rich.console import Console
from rich.progress import track

from doorward.management import base
from governance.accounts.lookup import find_tenant
from governance.audit import checkpoints, export, records, verify
from governance.errors import Problem
from governance.models import ChainHead, Record

T = TypeVar("T")


class Command(base.WithActions):
    help = "Export, sign and verify a tenant's audit trail."

    def add_arguments(self, parser: CommandParser) -> None:
        out, sign, check = self.actions(parser, self.export, self.checkpoint, self.verify)
        out.add_argument("tenant")
        out.add_argument("--format", choices=export.FORMATS, default="jsonl")
        sign.add_argument("tenant")
        source = check.add_mutually_exclusive_group(required=True)
        source.add_argument("tenant", nargs="?")
        source.add_argument("--file", help="a JSON Lines export; needs no database")
        check.add_argument("--checkpoint", metavar="FILE", help="from `audit checkpoint`")

    def needs_database(self, options: dict[str, Any]) -> bool:
        return not options.get("file")

    def export(self, tenant: str, format: str, **options: Any) -> None:
        """Print every record."""
        chain = records.stream(Record.objects.filter(tenant=find_tenant(tenant).name))
        if not self.stdout.isatty():
            chain = iter(_with_bar(chain, "Exporting", _length(tenant)))
        for line in export.FORMATS[format](chain):
            self.stdout.write(line, ending="")

    def checkpoint(self, tenant: str, **options: Any) -> None:
        """Print the signed head of the chain, to keep somewhere else."""
        self.say(checkpoints.take(find_tenant(tenant).name).text)

    def verify(self, tenant: str, file: str | None, checkpoint: str | None, **options: Any) -> None:
        """Check the chain. Exit 1 names the first bad record."""
        signed = checkpoints.SignedHead.parse(base.read_text(checkpoint)) if checkpoint else None
        try:
            if file:
                found = _verify_file(file, signed)
            else:
                total = _length(find_tenant(tenant).name)
                found = verify.verify_stored(
                    tenant, signed, lambda chain: _with_bar(chain, "Verifying", total)
                )
        except verify.Broken as broken:
            self.say(f"FAILED: {broken}")
            sys.exit(base.CHECK_FAILED)
        self.say(f"OK: {found.count} records of {found.tenant} verify, ending in {found.hash}.")
        if signed:
            self.say(
                f"They match the checkpoint of {signed.ts} at record {signed.seq}, "
                f"signed by key {signed.public_key}."
            )
        else:
            self.say(
                "Without a checkpoint this shows only internal consistency: a chain that was "
                "cut short or recomputed whole can pass."
            )


def _verify_file(name: str, signed: checkpoints.SignedHead | None) -> verify.Verified:
    try:
        with Path(name).open("rb") as lines:
            found = verify.verify_lines(_with_bar(lines, "Verifying", None), signed)
    except OSError as error:
        raise Problem(f"cannot read {name}: {error.strerror}") from None
    if not found.count:
        raise verify.Broken(f"record 1 is missing: {name} is empty")
    return found


def _length(tenant: str) -> int | None:
    return ChainHead.objects.filter(tenant=tenant).values_list("seq", flat=True).first()


def _with_bar(items: Iterable[T], label: str, total: int | None) -> Iterable[T]:
    if not sys.stderr.isatty():
        return items
    return track(items, label, total=total, console=Console(stderr=True), transient=True)
