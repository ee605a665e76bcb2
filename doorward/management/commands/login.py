import sys
import webbrowser
from threading import Thread
from typing import Any

from django.core.management.base import CommandParser

from doorward.management import base
from doorward.management.oauth_callback import Listener, query_of
from governance.accounts.lookup import find_in_tenant
from governance.errors import Problem
from governance.models import Agent
from toolregistry import logins
from toolregistry.models import Server


class Command(base.Command):
    help = "Sign in to a server that has `oauth`, or out of it."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("server", metavar="TENANT/SERVER")
        parser.add_argument("--agent", help="for a server with `oauth.per: agent`")
        parser.add_argument(
            "--port",
            type=int,
            default=0,
            help="of the redirect address, http://127.0.0.1:PORT/callback; default: any",
        )
        ways = parser.add_mutually_exclusive_group()
        ways.add_argument("--no-browser", action="store_true", help="only print the address")
        ways.add_argument(
            "--paste",
            action="store_true",
            help="for a browser on another machine: paste the address that it ends at",
        )
        ways.add_argument("--sign-out", action="store_true", help="drop and revoke the tokens")

    def handle(self, server: str, agent: str | None, sign_out: bool, **options: Any) -> None:
        row = find_in_tenant(Server.objects.all(), server)
        holder = None
        if agent:
            named = f"{row.tenant}/{agent.removeprefix(f'{row.tenant}/')}"
            holder = find_in_tenant(Agent.objects.all(), named)
        if sign_out:
            self.say(logins.signed_out(row, logins.sign_out(row, holder, by=self.actor)))
        elif "grant_type" in row.spec.get("oauth", {}):
            logins.prove_client(row, holder)
            self.say(f"{row} uses client credentials, which work. Nobody needs to sign in.")
        else:
            try:
                self.sign_in(row, holder, options["port"], options["paste"], options["no_browser"])
            except KeyboardInterrupt:
                raise Problem("stopped; nothing was changed") from None

    def sign_in(
        self, server: Server, agent: Agent | None, port: int, paste: bool, no_browser: bool
    ) -> None:
        with Listener(port) as listener:
            pending = logins.begin(server, agent, listener.url, by=self.actor)
            self.note(f"Open this address to sign in to {server}:")
            self.say(pending.url)
            if paste:
                self.note("The last page will not load. Paste its address here:")
                answer = query_of(sys.stdin.readline().strip())
            else:
                if not no_browser and sys.stdout.isatty():  # Some browsers return only at exit.
                    Thread(target=webbrowser.open, args=[pending.url], daemon=True).start()
                answer = listener.wait(pending.state, logins.PENDING_SECONDS)
        login = logins.finish(pending, answer, by=self.actor)
        self.say(f"Signed in to {login}.")
        if login.ends_at:
            ends = f"{login.ends_at:%Y-%m-%d %H:%M} UTC"
            self.note(f"The provider gave no refresh token, so this lapses at {ends}.")
        logins.read_after(login, by=self.actor)
        server.refresh_from_db()
        if server.error and not agent:
            raise Problem(f"{server} still cannot be read: {server.error}")
        if any(pin.unreviewed for pin in server.pins.all()):
            self.note(f"Its tools wait for review. See them with: doorward sync {server}")
