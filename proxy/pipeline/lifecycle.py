"""The life of a call: gather, decide, wait, record, forward, screen, record.

Every way of making a call comes through `Pipeline.run`. Each step returns a value, and only this
file writes to the call's `History`. A call that its client runs is handed over where another is
forwarded, and goes on in `Pipeline.conclude` when its result is reported.
"""

import asyncio
import logging
import time
import types
from collections.abc import Awaitable, Callable, Coroutine, Generator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from governance.approvals.contents import Contents
from governance.approvals.lifecycle import Status
from governance.decide.decision import Decision
from governance.decide.guards import flow
from governance.decide.inputs import Facts
from governance.decide.verdicts import Ask
from governance.effects.effect import Effect, mutates
from governance.offload.in_flight import ANSWERS, Claim
from governance.offload.pool import is_large, size_of
from governance.offload.process import Overrun
from proxy import refusals
from proxy.approvals import consent
from proxy.approvals.consent import Card, Consent
from proxy.approvals.holding import Progress, WaitingRoom
from proxy.call import Call, Client
from proxy.catalogues import Catalogues
from proxy.observers import Observers
from proxy.pipeline import answers, metering, preview, rounds
from proxy.pipeline.answers import Examined, with_remark
from proxy.pipeline.connecting import connect
from proxy.pipeline.delivery import Delivery
from proxy.pipeline.history import History, Sequel
from proxy.pipeline.judging import judge
from proxy.pipeline.ledger import Ledger
from proxy.pipeline.marking import Marker
from proxy.pipeline.masking import Masker
from proxy.pipeline.metering import Usage
from proxy.pipeline.preview import Previewer
from proxy.pipeline.relay import Relay
from proxy.pipeline.screen import Screen
from proxy.processes import restarts
from proxy.processes.pool import SessionPool
from proxy.refusals import Refusal
from proxy.snapshot.cache import TRUSTED_SECONDS, Snapshots
from proxy.snapshot.config import AgentView
from proxy.store.writer import StoreUnavailable
from toolregistry.upstream.link import Link
from toolregistry.wire.messages import Reply

logger = logging.getLogger(__name__)

LocalAnswer = Callable[[Call, Consent | None], Awaitable[Reply]]
"""Answers in place of a server, given the call as decided and any consent asked for it."""
OnLink = Callable[[Link], None]


class Answered(NamedTuple):
    reply: Reply
    call: Call
    """As it was decided."""
    forwarded: bool
    links: Sequence[str]
    """The resources that its answer names."""
    refusal: Refusal | None
    consent: Consent | None


@dataclass
class Pipeline:
    snapshots: Snapshots
    pool: SessionPool
    catalogues: Catalogues
    ledger: Ledger
    marker: Marker
    masker: Masker
    previewer: Previewer
    waiting_room: WaitingRoom
    observers: Observers

    def run(
        self,
        client: Client,
        call: Call,
        local: LocalAnswer | None = None,
        on_link: OnLink | None = None,
    ) -> Coroutine[Any, Any, Answered]:
        history = History(call)
        return self._recorded(
            client, history, partial(self._govern, client, history, local, on_link)
        )

    async def conclude(self, client: Client, call: Call, raw: Reply, can_mask: bool) -> Answered:
        """Screen and record the result of a call that was handed over."""
        history = Sequel(call)
        return await self._recorded(
            client, history, partial(self._conclude, history, raw, can_mask)
        )

    async def _recorded(
        self, client: Client, history: History, steps: Callable[[], Awaitable[Reply]]
    ) -> Answered:
        """However the call ends, its record and marks are committed before it is answered."""
        call = history.call
        told: Reply | Refusal | None = None
        self.observers.begin(call)
        try:
            ending: Reply | Refusal
            try:
                ending = await steps()
                await _let_others_catch_up()
            except Refusal as refusal:
                ending = refusal
            except Overrun as limit:
                ending = history.failure() if history.forwarded else refusals.too_costly(limit)
            except asyncio.CancelledError:
                self.ledger.close_cancelled(history)
                raise
            except Exception as error:
                if not isinstance(error, StoreUnavailable):
                    logger.exception("call %s failed", history.call.id)
                ending = history.failure()
            told = ending if history.handed_over else await self.ledger.close(history, ending)
        finally:
            is_over = told is None or not history.handed_over
            self.observers.end(history.ended(client, told) if is_over else None)
        if isinstance(told, Refusal):
            refusal_told, reply = told, told.reply(call.method, client.modern, client.program)
        else:
            refusal_told, reply = None, told
        if history.restart and history.restart.notice:
            reply = await with_remark(call, reply, history.restart.notice)
        return Answered(
            reply, history.call, history.forwarded, history.links, refusal_told, history.consent
        )

    async def _govern(
        self, client: Client, history: History, local: LocalAnswer | None, on_link: OnLink | None
    ) -> Reply:
        # Gather. Each decision starts from the call as it was sent, before any guard rewrote it.
        await _let_others_catch_up()
        sent = history.call
        history.usage = await self.ledger.meter(sent)
        stored = await self.masker.load(sent)
        history.round = rounds.opened(sent)

        def gather(call: Call) -> Facts:
            return call.facts._replace(
                overdrawn=history.usage.overdrawn,
                throttled=history.usage.throttled,
                marks=flow.ALL_MARKS,
                masks=stored.masks,
                round=history.round and history.round.as_fact(call, bool(history.decisions)),
            )

        # Decide.
        await _let_others_catch_up()
        facts = gather(sent)
        ask = (await self._decide(client, history, sent, facts)).ask

        # Wait for a person.
        progress = Progress()
        if ask:
            history.consent = await self._ask(client, history, ask)
        if local:
            reply = await local(history.call, history.consent)
            history.answer_tokens = metering.tokens_in(history.usage.accounts, reply)
            return reply
        if history.consent:
            sent = await self._wait(client, history, sent, progress)

        # Meanwhile its key, policy or pin may have changed, so a call that waited is decided again.
        await _let_others_catch_up()
        link = (
            None
            if sent.handover
            else await connect(self.pool, self.catalogues, client, history.call)
        )
        if ask or time.monotonic() - history.started > TRUSTED_SECONDS:
            agent = await self._current_agent(client)
            if ask or agent is not sent.agent:
                first, sent = history.call, sent.under(agent)
                facts = gather(sent)
                asks_now = (await self._decide(client, history, sent, facts)).ask
                digest = first.digest() if ask else await first.offload(first.digest)
                if history.call.digest() != digest or (asks_now and not ask):
                    raise consent.outdated()

        # Record what must outlive a crash: the marks that it leaves, and that a write was sent.
        call, decided, writes = history.call, history.decisions[-1].request, history.writes
        screen = history.screen = Screen(call, facts, decided, history.effects, writes)
        if link is None:
            params, history.marks = await stored.restored(call), screen.marks_left
            await self.ledger.hand_over(history)
            history.handed_over = True
            return {"result": params}
        await self.marker.before(call, screen.marks_left)
        if writes:
            await self.ledger.commit_intent(history)
            client.committed = True

        # Forward.
        await _let_others_catch_up()
        if on_link:
            on_link(link)
        relay = Relay(client, call, screen, self.marker, progress)
        delivery = history.delivery = Delivery(link, call, relay, writes)
        raw = await delivery.forward(self.catalogues, await stored.restored(call))

        # Screen the answer, and commit its masks before the agent can act on it.
        with Claim(ANSWERS, call.agent.tenant.name) as in_flight:
            in_flight.hold(relay.answer_bytes)
            await _let_others_catch_up()
            examined = await delivery.examine(raw, history.usage.accounts)
        reply = self._note(history, screen, examined)
        if remark := await self.masker.keep(call, stored, examined.masks, history.approval):
            reply = await with_remark(call, reply, remark)
        history.restart = restarts.take(self.pool.sessions, call, link, reply)
        return reply

    async def _conclude(self, history: Sequel, raw: Reply, can_mask: bool) -> Reply:
        # Find the first half of the call again.
        if begun := await self.ledger.take_back(history):
            history.call = replace(history.call, id=begun["call_id"])
            history.effects = tuple(map(Effect.of, begun["details"].get("effects", ())))
        call, history.begun = history.call, begun
        history.usage = Usage(metering.accounts_of(call))
        stored = await self.masker.load(call)

        # Screen. What the client will show whatever it is told can only be watched.
        facts = call.facts._replace(masks=stored.masks)
        facts = facts if can_mask else facts._replace(policy=facts.policy.monitoring)
        decided, wrote = call.request._replace(effects=history.effects), mutates(history.effects)
        screen = history.screen = Screen(call, facts, decided, history.effects, wrote)
        history.marks = screen.marks_left
        accounts = history.usage.accounts
        examined = await screen.offload(size_of(raw), answers.examine, raw, accounts, wrote, True)
        reply = self._note(history, screen, examined)
        remark = await self.masker.keep(call, stored, examined.masks, history.approval)
        return {"result": reply["result"] | {"remark": remark}}

    def _note(self, history: History, screen: Screen, examined: Examined) -> Reply:
        """Keep what screening an answer found, and return what may pass of it."""
        history.answer_tokens, history.marks = examined.tokens, screen.marks_left
        history.error, history.links = examined.error, examined.links
        if examined.sightings:
            self.marker.note_sightings(history.call, examined.sightings, history.marks)
        return examined.reply

    async def _ask(self, client: Client, history: History, ask: Ask) -> Consent:
        """The call's grant or approval. A new card is complete before anyone can see it."""
        call, shown = history.call, None
        if (read := await preview.read_for(call)) and await self.waiting_room.needs_card(call, ask):
            shown = await self.previewer.preview(client, call, read)
        self.marker.flush()
        effects, holds = history.decisions[-1].request.effects, call.hold_seconds(client) > 0
        contents = await call.offload(Contents.of, consent.to_approve(call))
        card = Card(contents, effects, history.findings, shown, awaited=holds and not call.local)
        return await self.waiting_room.ask(call, ask, card)

    async def _wait(self, client: Client, history: History, sent: Call, progress: Progress) -> Call:
        """Returns the call as it was approved, or raises. Waiting costs the agent nothing."""
        assert history.consent
        if history.consent.is_pending:
            usage, history.usage, history.waited = history.usage, Usage(), True
            await self.ledger.release(sent, usage)
            history.consent = await self.waiting_room.hold(
                client, history.call, history.consent, progress
            )
        if (approval := history.consent.approval) is None:
            return sent
        if approval.status != Status.APPROVED:
            then = consent.next_step(client, sent, approval.id)
            raise consent.not_approved(approval, history.consent.token, then)
        if history.waited:
            history.usage = await self.ledger.meter(sent)
        return consent.with_meta(sent, approval.meta)

    async def _decide(self, client: Client, history: History, sent: Call, facts: Facts) -> Decision:
        """Note the decision and the call as it leaves it. Raises if it is denied."""
        round, again = history.round, bool(history.decisions)
        # Most calls pass whatever their agent has read, so a small one is first tried without that.
        judged = None if is_large(sent.size) else await judge(client, sent, facts, round, again)
        if judged is None or isinstance(judged.decision.verdicts.get("flow"), Ask):
            facts = facts._replace(marks=await self.marker.load(sent))
            judged = await judge(client, sent, facts, round, again)
        decision, call, effects, excerpts = judged
        history.call, history.effects, history.excerpts = call, effects, excerpts
        history.decisions += (decision,)
        self.observers.follow(history.call)
        if decision.denial:
            raise Refusal.of(*decision.denial)
        return decision

    async def _current_agent(self, client: Client) -> AgentView:
        await self.snapshots.refresh()
        if agent := await self.snapshots.agent(client.key_hash):
            return agent
        said = "The call did not run: its key or token has ended. Send it again with a valid one."
        raise Refusal("OUT_OF_SCOPE", said, guard="scope")


@types.coroutine
def _let_others_catch_up() -> Generator[None, None, None]:
    """Calls that take a step one after another find its code still in the processor's cache."""
    yield
