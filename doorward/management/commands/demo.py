import os
import socket
import sys
from typing import Any

from django.core.management.base import CommandParser

from doorward.management import base
from governance import system
from governance.errors import Problem

DEFAULT_PORT = 8000


class Command(base.Command):
    help = "Watch a scripted agent meet each guard, on a throwaway gateway."
    needs_database = False

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--port", type=int, help=f"default: {DEFAULT_PORT}, or any free one")
        parser.add_argument("--check", action="store_true", help="play the approver too, and exit")

    def handle(self, port: int | None, check: bool, **options: Any) -> None:
        if port is None:
            port = 0 if _obstacle(DEFAULT_PORT) else DEFAULT_PORT
        elif obstacle := _obstacle(port):
            raise Problem(f"cannot listen on port {port}: {obstacle}; choose another with --port")
        # This process's settings already name the user's own home, so the demo starts afresh.
        demo = [sys.executable, "-P", "-m", "doorward.tools.demo", str(port), *["--check"] * check]
        system.become(demo)


def _obstacle(port: int) -> str | None:
    if not 0 <= port <= 65535:
        return "a port is between 0 and 65535"
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError as error:
        return os.strerror(error.errno or 0).lower()
    return None
