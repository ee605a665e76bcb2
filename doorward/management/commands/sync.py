import sys
from collections import Counter
from typing import Any

from django.core.management.base import CommandParser

from doorward.management import base
from governance.accounts.lookup import find_in_tenant
from toolregistry.models import Pin, Server
from toolregistry.pins.definitions import Catalogue
from toolregistry.pins.review import approve_pin

WAITING = (Pin.Status.WAITING, Pin.Status.CHANGED)


class Command(base.Command):
    help = "Read servers' definitions now, and optionally pin them."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("server", nargs="?", metavar="TENANT/SERVER", help="default: all")
        parser.add_argument("--approve", action="store_true", help="pin all that is waiting")

    def handle(self, server: str | None, approve: bool, **options: Any) -> None:
        from toolregistry.pins.sync import sync_servers  # slow to import, so not for --help

        rows = Server.objects.select_related("tenant")
        servers = [find_in_tenant(rows, server)] if server else list(rows)
        if not servers:
            self.note("There are no servers yet; add one with `doorward apply`.")
        readings = sync_servers(servers, by=self.actor)
        for row, reading in zip(servers, readings, strict=True):
            if isinstance(reading, Catalogue):
                self.report(row, reading, approve)
            else:
                self.note(f"{row}: {reading.for_operator}")
        if not all(isinstance(reading, Catalogue) for reading in readings):
            sys.exit(base.BAD_INPUT)

    def report(self, server: Server, catalogue: Catalogue, approve: bool) -> None:
        lines, statuses = [], Counter[str]()
        for pin in server.pins.select_related("current").exclude(current=None):
            assert pin.current
            if approve and pin.status in WAITING:
                approve_pin(pin, pin.current.hash, by=self.actor)
                effect = ("reads", "mutates")[not pin.reads_only] if pin.kind == "tool" else ""
                lines.append(f"  pinned   {pin}  {effect}".rstrip())
                lines += [f"           {warning}" for warning in pin.current.warnings]
            elif pin.status != Pin.Status.PINNED:
                lines.append(f"  {pin.status:8} {pin}  {pin.current.problem}".rstrip())
            statuses[pin.status] += 1
        counts = ", ".join(f"{count} {status}" for status, count in statuses.items())
        self.say("\n".join([f"{server} ({catalogue.revision}): {counts or 'no tools'}", *lines]))
        for warning in dict.fromkeys(catalogue.warnings):
            self.note(f"warning: {server}: {warning}")
        if not approve and statuses.keys() & WAITING:
            self.note(f"Review them in the console, or run: doorward sync {server} --approve")
