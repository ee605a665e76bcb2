"""Holding a call until a person has decided it."""

import asyncio
import contextlib
import time
from collections.abc import Iterator
from functools import partial
from uuid import UUID

from governance.approvals import lifecycle
from governance.approvals.lifecycle import Standing, Status
from governance.limit_settings import LIMITS
from governance.net import links
from proxy.approvals import consent, link_prompt
from proxy.call.state import Call, Client
from proxy.metronome import Metronome
from proxy.store.fair_queue import FairQueue
from proxy.store.thread import Lane
from proxy.store.writer import StoreUnavailable, Writer

POLL_SECONDS = 0.2
"""Between looks for a new vote, which cost the same however many calls wait."""
ROLL_CALL_SECONDS = 0.7
"""With no vote, approvals are still read this often: they also lapse, and are withdrawn."""
PROGRESS_SECONDS = 5
PROGRESS_STEP = 1e-6
"""Progress must rise, and the server's own has to fit above it once the call is released."""


class WaitingRoom:
    """However many calls wait, one query looks for their decisions, and none holds a connection."""

    def __init__(self, writer: Writer) -> None:
        self._turns = FairQueue(writer)
        self._lane = Lane("approvals", LIMITS.store_seconds)
        self._waiting: dict[UUID, set[asyncio.Future[Standing | None]]] = {}
        self._seats_of: dict[Client, set[asyncio.Future[Standing | None]]] = {}
        """A merged list of resources is one request, and a call to each server."""
        self._open = True
        self._progress = Metronome(PROGRESS_SECONDS)
        self._last_vote: int | None = None
        self._roll_call_at = 0.0

    async def hold(self, call: Call) -> None:
        """Return once the call has a grant or an approval to claim, or raise why it has none."""
        if (asked := await self.ask(call)) is None:
            return
        standing, token = asked
        if standing.status == Status.PENDING and call.approval_terms.hold_seconds:
            async with link_prompt.offered(call, standing.id):
                standing = await self._wait(call, standing.id) or standing
            call.approval = standing.evidence
        if standing.status != Status.APPROVED:
            raise consent.not_approved(standing, token)
        call.claims = standing.id
        consent.use_approved_meta(call, standing.meta)

    async def ask(self, call: Call) -> tuple[Standing, str] | None:
        """Like `hold`, but returns the approval and its token, or None, without waiting."""
        if asked := await self._turns.run(call.agent.tenant.id, partial(consent.ask, call)):
            call.approval = asked[0].evidence
        return asked

    async def poll(self) -> None:
        try:
            while True:
                await asyncio.sleep(POLL_SECONDS)
                if self._waiting:
                    with contextlib.suppress(StoreUnavailable):
                        await self._look()
        finally:
            self._lane.close()

    def close(self) -> None:
        """Answer every held call now. Its approval stays open for a retry."""
        self._open = False
        for id in self._waiting:
            self._wake(id, None)

    def dismiss(self, client: Client) -> None:
        """Like `close`, for one client's calls."""
        for decided in self._seats_of.get(client, ()):
            if not decided.done():
                decided.set_result(None)

    async def _look(self) -> None:
        vote = await self._lane.run(lifecycle.last_vote)
        if vote != self._last_vote or time.monotonic() > self._roll_call_at:
            self._roll_call_at = time.monotonic() + ROLL_CALL_SECONDS
            for standing in await self._lane.run(partial(lifecycle.settled, list(self._waiting))):
                self._wake(standing.id, standing)
            self._last_vote = vote

    async def _wait(self, call: Call, id: UUID) -> Standing | None:
        if not self._open:
            return None
        with self._seat(id, call.client) as decided, self._reporting(call, id):
            await asyncio.wait([decided], timeout=call.approval_terms.hold_seconds)
            return decided.result() if decided.done() else None

    @contextlib.contextmanager
    def _reporting(self, call: Call, id: UUID) -> Iterator[None]:
        message = f"Waiting for a person to approve this call: {links.approval_url(id)}"

        def report() -> None:
            if call.client.wants_progress:
                call.progress_floor += PROGRESS_STEP
                progress = {"progress": call.progress_floor, "message": message}
                call.client.notify("notifications/progress", progress)

        report()
        group = self._progress.join(report)
        try:
            yield
        finally:
            group.discard(report)

    @contextlib.contextmanager
    def _seat(self, id: UUID, client: Client) -> Iterator[asyncio.Future[Standing | None]]:
        decided = asyncio.get_running_loop().create_future()
        seats, own = self._waiting.setdefault(id, set()), self._seats_of.setdefault(client, set())
        self._roll_call_at = 0  # Its vote may be one that was already seen.
        seats.add(decided)
        own.add(decided)
        try:
            yield decided
        finally:
            own.remove(decided)
            if not own:
                del self._seats_of[client]
            seats.remove(decided)
            if not seats:
                del self._waiting[id]

    def _wake(self, id: UUID, standing: Standing | None) -> None:
        for decided in self._waiting.get(id, ()):
            if not decided.done():
                decided.set_result(standing)
