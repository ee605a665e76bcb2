"""The console's socket. It says which calls wait; pages fetch the cards over HTTP.

Other processes decide too, so the database is polled, once for all sockets. No middleware
runs on this path.
"""

import asyncio
import time
from collections.abc import Collection
from contextlib import suppress
from functools import partial

from channels.generic.websocket import AsyncWebsocketConsumer
from django.conf import settings
from django.contrib import auth
from django.contrib.sessions.backends.db import SessionStore
from django.db.models import Count, Max
from django.http import HttpRequest, parse_cookie
from django.http.request import split_domain_port, validate_host
from django.utils import timezone

from governance import jsontext
from governance.access.roles import Right, agents_for
from governance.limit_settings import LIMITS
from governance.models import Approval, User, Vote
from governance.text import printable
from proxy.store.thread import DatabaseThread
from proxy.store.writer import StoreUnavailable

PATH = "/admin/socket"
POLL_SECONDS = 0.2
RECHECK_SECONDS = 1
"""How often sign-ins are rechecked. They are also rechecked before anything new is sent."""
HEARTBEAT_SECONDS = 15
SIGNED_OUT, TRY_LATER = 4401, 4503


class Reader:
    """The poller's database work, which runs in a thread."""

    def __init__(self) -> None:
        self._queue_version: object = None
        self._waiting: list[tuple[int, jsontext.Object]] = []
        self._messages: dict[str, str | None] = {}
        self._checked = 0.0

    def read(self, sessions: Collection[str]) -> dict[str, str | None]:
        """What to tell each session, or None for one that is not signed in."""
        if (version := _queue_version()) != self._queue_version:
            self._waiting, self._queue_version, self._messages = _waiting(), version, {}
        if time.monotonic() - self._checked > RECHECK_SECONDS:
            self._checked, self._messages = time.monotonic(), {}
        self._messages = {key: self._messages.get(key) or self._message(key) for key in sessions}
        return self._messages

    def _message(self, session: str) -> str | None:
        request = HttpRequest()
        request.session = SessionStore(session)
        user = auth.get_user(request)
        if not isinstance(user, User):
            return None
        agents = set(agents_for(user, Right.DECIDE).values_list("pk", flat=True))
        return jsontext.dumps({"waiting": [call for by, call in self._waiting if by in agents]})


def _queue_version() -> object:
    """Changes when the queue does. It reads indexes only, since rows hold large arguments."""
    # SQLite uses the index for IN, and not for a bare boolean.
    live = Approval.objects.filter(is_open__in=[True], expires_at__gt=timezone.now())
    deadlines = list(live.order_by("expires_at").values_list("expires_at", flat=True))
    return deadlines, Vote.objects.aggregate(Max("id"), Count("id"))


def _waiting() -> list[tuple[int, jsontext.Object]]:
    waiting = Approval.objects.filter(
        is_open__in=[True], expires_at__gt=timezone.now(), status=Approval.Status.PENDING
    )
    rows = waiting.order_by("created_at").values_list(
        "agent", "id", "agent__name", "tool", Count("votes")
    )
    return [
        (agent, {"id": str(id), "agent": name, "tool": printable(tool), "votes": votes})
        for agent, id, name, tool, votes in rows
    ]


class Poller:
    def __init__(self) -> None:
        self.sockets: set[QueueSocket] = set()
        self._thread, self._reader = DatabaseThread("console", LIMITS.store_seconds), Reader()

    async def poll(self) -> None:
        if not (sockets := list(self.sockets)):
            return
        try:
            messages = await self._thread.run(
                partial(self._reader.read, {s.session for s in sockets})
            )
        except StoreUnavailable:  # Close the sockets, so that no page shows a stale queue as live.
            messages = {}
        for socket in self.sockets.intersection(sockets):
            socket.push(messages.get(socket.session, TRY_LATER) or SIGNED_OUT)

    def close(self) -> None:
        self._thread.close()


class QueueSocket(AsyncWebsocketConsumer):  # type: ignore[misc]
    def __init__(self, poller: Poller) -> None:
        super().__init__()
        self._poller = poller
        self._outgoing: asyncio.Queue[str | int] = asyncio.Queue(1)
        self._sending: asyncio.Task[None] | None = None

    async def connect(self) -> None:
        headers = {k.decode("latin-1"): v.decode("latin-1") for k, v in self.scope["headers"]}
        if self.scope["path"] != PATH or not _from_our_page(headers):
            await self.close()
            return
        cookies = parse_cookie(headers.get("cookie", ""))
        self.session = cookies.get(settings.SESSION_COOKIE_NAME, "")
        # Accept before checking the sign-in: a browser sees a close code, but not why a handshake
        # failed.
        await self.accept()
        self._poller.sockets.add(self)
        self._sending = asyncio.create_task(self._send_outgoing())

    async def disconnect(self, code: int) -> None:
        self._poller.sockets.discard(self)
        if self._sending:
            self._sending.cancel()

    def push(self, message: str | int) -> None:
        """A message, or a code to close with. A slow reader gets the latest and delays nobody."""
        if self._outgoing.full():
            self._outgoing.get_nowait()
        self._outgoing.put_nowait(message)

    async def _send_outgoing(self) -> None:
        sent, at = "", 0.0
        with suppress(OSError):  # The peer has left, and `disconnect` follows.
            while isinstance(message := await self._outgoing.get(), str):
                if message != sent or time.monotonic() - at > HEARTBEAT_SECONDS:
                    await self.send(message)
                    sent, at = message, time.monotonic()
            self._poller.sockets.discard(self)
            await self.close(message)


def _from_our_page(headers: dict[str, str]) -> bool:
    """Browsers send the session cookie from any site, so only our own origin may connect."""
    host = headers.get("host", "")
    ours = (f"http://{host}", f"https://{host}", *settings.CSRF_TRUSTED_ORIGINS)
    domain, _ = split_domain_port(host)
    return validate_host(domain, settings.ALLOWED_HOSTS) and headers.get("origin") in ours
