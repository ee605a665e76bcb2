"""Holding a call until a person has decided it."""

import asyncio
import contextlib
import time
from collections.abc import Iterator
from functools import partial
from uuid import UUID

from governance import links
from governance.approvals import grants, lifecycle, tokens
from governance.approvals.lifecycle import Standing, Status
from governance.jsontext import Json, Object
from governance.limits.settings import LIMITS
from governance.text import printable
from governance.writer import StoreUnavailable, Writer
from proxy import invitations
from proxy.call import Call, Client
from proxy.refusals import Refusal
from proxy.store import Lane
from toolregistry.wire import eras

TOKEN = "doorward/confirmationToken"
POLL_SECONDS = 0.2
PROGRESS_SECONDS = 5
PROGRESS_STEP = 1e-6
"""Progress must rise, and the server's own has to fit above it once the call is released."""
RETRY_AFTER_MS = 5000


class WaitingRoom:
    """However many calls wait, one query looks for their decisions, and none holds a connection."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._lane = Lane("approvals", LIMITS.store_seconds)
        self._waiting: dict[UUID, set[asyncio.Future[Standing | None]]] = {}
        self._seats_of: dict[Client, set[asyncio.Future[Standing | None]]] = {}
        """A merged list of resources is one request, and a call to each server."""
        self._open = True

    async def hold(self, call: Call) -> None:
        """Return once the call has a grant or an approval to claim, or raise why it has none."""
        if (asked := await self.ask(call)) is None:
            return
        standing, token = asked
        if standing.status == Status.PENDING and call.approval_terms.hold_seconds:
            async with invitations.offered(call, standing.id):
                standing = await self._wait(call, standing.id) or standing
            call.approval = standing.evidence
        if standing.status != Status.APPROVED:
            raise not_approved(standing, token)
        call.claims = standing.id

    async def ask(self, call: Call) -> tuple[Standing, str] | None:
        """The call's approval and its token, or None if a grant covers it. Does not wait."""
        try:
            asked = await self._writer.run(partial(_ask, call, call.token))
        except tokens.UnknownToken as error:
            raise _refusal("CONFIRMATION_UNKNOWN", str(error)) from None
        except tokens.OtherCall as error:
            raise _refusal("CONFIRMATION_MISMATCH", str(error)) from None
        except lifecycle.TooManyOpen as error:
            message = f"The call did not run: {error}. Wait until some are decided."
            raise _refusal("RATE_LIMITED", message, retry_after_ms=RETRY_AFTER_MS) from None
        if asked:
            call.approval = asked[0].evidence
        return asked

    async def poll(self) -> None:
        try:
            while True:
                await asyncio.sleep(POLL_SECONDS)
                if self._waiting:
                    with contextlib.suppress(StoreUnavailable):
                        look = partial(lifecycle.settled, list(self._waiting))
                        for standing in await self._lane.run(look):
                            self._wake(standing.id, standing)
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

    async def _wait(self, call: Call, id: UUID) -> Standing | None:
        until = time.monotonic() + call.approval_terms.hold_seconds
        message = f"Waiting for a person to approve this call: {links.approval_url(id)}"
        with self._seat(id, call.client) as decided:
            while self._open and (left := until - time.monotonic()) > 0:
                if call.client.wants_progress:
                    call.progress_floor += PROGRESS_STEP
                    progress = {"progress": call.progress_floor, "message": message}
                    call.client.notify("notifications/progress", progress)
                await asyncio.wait([decided], timeout=min(left, PROGRESS_SECONDS))
                if decided.done():
                    return decided.result()
        return None

    @contextlib.contextmanager
    def _seat(self, id: UUID, client: Client) -> Iterator[asyncio.Future[Standing | None]]:
        decided = asyncio.get_running_loop().create_future()
        seats, own = self._waiting.setdefault(id, set()), self._seats_of.setdefault(client, set())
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


def take_token(call: Call) -> None:
    """A confirmation token in `_meta` is ours, and does not go to the server."""
    meta = call.params.get("_meta")
    if meta and TOKEN in meta:
        call.token = str(meta[TOKEN])
        call.params = eras.with_meta(eras.without(call.params, "_meta"), eras.without(meta, TOKEN))


def may_confirm_itself(call: Call) -> bool:
    return call.approval_terms.by == "agent" and not call.needs_person


def _ask(call: Call, token: str | None) -> tuple[Standing, str] | None:
    assert call.server
    if not may_confirm_itself(call):
        lifecycle.revoke_own_confirmation(call.digest())
    if token is not None:
        return tokens.look_up_token(token, call.agent.id, call.digest()), token
    if (grant := grant_for(call)) and not lifecycle.has_answer(call.digest()):
        call.approval = grant
        return None
    terms, own = call.approval_terms, call.local and may_confirm_itself(call)
    standing = lifecycle.request_approval(
        lifecycle.Request(
            tenant_id=call.agent.tenant.id,
            agent_id=call.agent.id,
            session=call.recorded_session,
            call_id=call.id,
            server=call.server.name,
            method=call.method,
            tool=printable(call.subject if call.pin else call.for_the_record(call.subject), 2000),
            pin=call.pin.definition.hash if call.pin else "",
            digest=call.digest(),
            params=eras.without(call.params, "name", "_meta"),
            recorded_args=call.recorded_args(),
            findings=[finding._asdict() for finding in call.findings],
            reasons=call.reasons,
            decide_within_seconds=terms.use_within_seconds if own else terms.decide_within_seconds,
            by_agent=own,
            needs_person=call.needs_person,
            traced=call.agent.policy.tracks_flow,
        )
    )
    return standing, tokens.issue_token(standing.id)


def grant_for(call: Call) -> Object | None:
    if call.needs_person or call.pin is None:
        return None
    tool, pin = printable(call.subject), call.pin.definition.hash
    return grants.covering(call.agent.id, tool, pin, call.approval_terms)


def use_leave(call: Call) -> None:
    """Use up what lets a write run, inside the transaction of its intent. Raises if it is gone."""
    if call.claims and call.approval:
        enough = len(call.approval["approvers"]) >= call.approval_terms.approvers
        if not (enough or ("confirmed_by" in call.approval and may_confirm_itself(call))):
            raise outdated()
        if obstacle := lifecycle.claim(call.claims, call.digest(), call.id):
            raise not_approved(obstacle)
    elif call.reasons:
        if not grant_for(call):
            raise outdated()
        lifecycle.supersede(call.digest())
    state = call.resumes
    if state and state["single_use"] and not lifecycle.claim_continuation(state["id"]):
        raise replayed()


def not_approved(standing: Standing, token: str = "") -> Refusal:
    refusal = partial(_refusal, approval_id=str(standing.id))
    match standing.status:
        case Status.PENDING:
            url = links.approval_url(standing.id)
            return refusal(
                "CONFIRMATION_REQUIRED",
                f"The call has not run: a person must approve it at {url}. "
                "Tell the user, and once it is approved send exactly the same call again.",
                url=url,
                confirmation_token=token,
                retry_after_ms=RETRY_AFTER_MS,
            )
        case Status.DENIED:
            because = f" Their reason: {standing.reason}" if standing.reason else ""
            message = f"A person denied this call, so it did not run. Do not repeat it.{because}"
            return refusal("CONFIRMATION_DENIED", message, reason=standing.reason)
        case Status.USED:
            return replayed(approval_id=str(standing.id))
        case _:
            message = "The call did not run: its approval has lapsed. Send it again to ask anew."
            return refusal("CONFIRMATION_EXPIRED", message, status=standing.status)


def replayed(**details: Json) -> Refusal:
    message = "An identical call has already used this approval, so this one did not run."
    return _refusal("CONFIRMATION_REPLAYED", message, **details)


def outdated() -> Refusal:
    message = "The call did not run: its tool, server or policy has just changed. Send it again."
    return _refusal("CONFIRMATION_MISMATCH", message)


def _refusal(code: str, message: str, **details: Json) -> Refusal:
    return Refusal(code, message, guard="confirmation", **details)
