"""What a call leaves in the database: its charge, its intent and its record."""

import asyncio
import time
from functools import partial
from typing import TYPE_CHECKING

from governance.approvals import lifecycle
from governance.audit import chain, intents, records
from governance.jsontext import Object
from governance.limit_settings import LIMITS
from governance.limits import budgets
from governance.limits.budgets import Charge, Overdrawn
from governance.limits.rates import RateWindows
from proxy import refusals
from proxy.approvals import consent
from proxy.call import metering
from proxy.call.state import Call
from proxy.guards import budget, continuation, scope
from proxy.observers import Observers
from proxy.processes import restarts
from proxy.processes.sessions import Sessions
from proxy.refusals import Refusal
from proxy.store import redis_rates
from proxy.store.advances import Advances
from proxy.store.orphans import Orphans
from proxy.store.writer import StoreUnavailable, Writer
from toolregistry.wire import eras
from toolregistry.wire.messages import Reply

if TYPE_CHECKING:
    from proxy.store.redis import Shared

OUTCOMES = {"OUTCOME_UNKNOWN": "unknown", "UPSTREAM_UNAVAILABLE": "error"}
"""Of an allowed call that ended in a refusal. Any other refusal blocked its answer."""


class Ledger:
    def __init__(self, writer: Writer, shared: "Shared | None", sessions: Sessions) -> None:
        self.observers = Observers()
        self._writer, self._sessions = writer, sessions
        self._advances = Advances(writer)
        self._rates, self._shared = RateWindows(), shared
        self._writes: set[str] = set()
        self._orphans = Orphans(writer, self._writes)

    async def meter(self, call: Call) -> None:
        """Count the attempt in its rate windows and charge it. The guards judge what that found."""
        window, limits, now = metering.window_of(call), call.terms.rate_limits, time.monotonic()
        if window and self._shared:
            call.throttled = await redis_rates.take(self._shared, window, limits, call.id)
        elif window:
            call.throttled = self._rates.take(window, limits, now)
        if charge := metering.open_accounts(call, time.time()):
            await self._charge(call, charge)
        if window and call.overdrawn and call.enforcing and not call.throttled:
            if self._shared:
                await redis_rates.give_back(self._shared, window, limits, call.id)
            else:
                self._rates.give_back(window, limits, now)

    async def commit_intent(self, call: Call) -> None:
        """Use up the approval and put the write on disk, both or neither."""
        await self._writer.run(partial(self._begin, call, _entry(call, "allowed")))

    async def close(self, call: Call, ending: Reply | Refusal) -> Reply:
        """Commit how the call ended, and only then give the answer that the client may see."""
        self._refund_unless(call, ran=call.forwarded or not isinstance(ending, Refusal))
        notice = None
        try:
            if not isinstance(ending, Refusal):
                notice = restarts.take_notice(self._sessions, call, ending)
                ending = await self._record_answer(call, ending)
            elif ending.code == "GATEWAY_UNAVAILABLE":
                _unawaited(self._record(call, _refused(call, ending)))
            else:
                await self._record(call, _refused(call, ending))
        except StoreUnavailable:
            ending = failure(call)
        except BaseException:  # Its record is already in the writer's queue.
            self.observers.end(call, None)
            raise
        self.observers.end(call, ending)
        if isinstance(ending, Refusal):
            ending = ending.reply(call.method, call.client.modern)
        return eras.with_text(ending, notice) if notice else ending

    def close_cancelled(self, call: Call) -> None:
        self._refund_unless(call, ran=call.forwarded)
        if call.forwarded:
            entry = _entry(call, "allowed", outcome="cancelled")
        else:
            held = "confirmation" if call.reasons else None
            entry = _entry(call, "denied", guard=held, code="CANCELLED")
        _unawaited(self._record(call, entry))
        self.observers.end(call, None)

    def note_notice(self, call: Call) -> None:
        """Record the findings in a notification that belongs to no call."""
        decision = "denied" if call.notes.get("dropped") else "allowed"
        entry = _entry(call, decision, guard="inspection") | {"event": "notice"}
        _unawaited(self._record(call, entry))

    async def tidy(self) -> None:
        """Mark as unknown the writes that a crash or a failed commit left without an outcome."""
        self._rates.forget_idle(time.monotonic())
        await self._orphans.look()

    def stop(self) -> None:
        self._advances.close()

    async def _charge(self, call: Call, charge: Charge) -> None:
        if not self._advances.spend(charge):
            charging = self._writer.charge(charge)
            try:
                call.overdrawn = await asyncio.shield(charging)
            except asyncio.CancelledError:  # The charge is committed all the same.
                charging.add_done_callback(partial(self._refund_abandoned, charge))
                raise
        call.refund = metering.refund_of(charge, call.overdrawn)

    def _refund_abandoned(self, charge: Charge, charged: asyncio.Future[Overdrawn | None]) -> None:
        if not charged.exception() and (refund := metering.refund_of(charge, charged.result())):
            _unawaited(self._writer.charge(refund))

    def _refund_unless(self, call: Call, ran: bool) -> None:
        """Ahead of the call's record in the writer's queue, so it is made before the answer."""
        refund, call.refund = call.refund, None
        if refund and not ran:
            _unawaited(self._writer.charge(refund))

    async def _record_answer(self, call: Call, reply: Reply) -> Reply | Refusal:
        result = reply.get("result", {})
        if call.answer_tokens:  # for `replay`, since the answer itself is not kept
            call.notes["answer_tokens"] = call.answer_tokens
        outcome = "error" if "error" in reply or result.get("isError") is True else "ok"
        entry, state_id = _entry(call, "allowed", outcome=outcome), ""
        if eras.needs_input(result):
            result, state_id = continuation.seal(call, result)
            reply, entry = {"result": result}, entry | {"event": "round", "outcome": "paused"}
        spent = call.answer_tokens
        charge = Charge(call.accounts, 0, spent)
        owed = charge if spent and not self._advances.spend(charge) else None
        overdrawn = await self._record(call, entry, owed, state_id)
        return budget.exceeded(overdrawn, ran=True) if overdrawn and call.enforcing else reply

    def _record(
        self, call: Call, entry: Object, charge: Charge | None = None, state_id: str = ""
    ) -> asyncio.Future[Overdrawn | None]:
        def judged(overdrawn: Overdrawn | None) -> Object:
            if overdrawn and call.enforcing:
                return _refused(call, budget.exceeded(overdrawn, ran=True))
            return entry

        def finish_write() -> Overdrawn | None:
            # Only here, behind it in the writer's queue, is it known whether the intent was made.
            overdrawn = budgets.settle([charge])[0] if charge else None
            if call.intended:
                intents.finish(judged(overdrawn))
            else:
                chain.append([entry])
            if state_id:
                lifecycle.allow_continuation(state_id, LIMITS.input_seconds)
            return overdrawn

        if not call.writes:
            return self._writer.record(judged, charge)
        finished = self._writer.run(finish_write)
        finished.add_done_callback(lambda _: self._writes.discard(call.id if call.intended else ""))
        return finished

    def _begin(self, call: Call, entry: Object) -> None:
        call.intended = False  # the writer runs this again if its batch is rolled back
        consent.use(call)
        self._writes.add(call.id)
        intents.begin(entry)
        call.intended = True


def failure(call: Call) -> Refusal:
    """What to say when Doorward itself fails."""
    if call.forwarded and call.writes:
        return refusals.outcome_unknown("Doorward failed while handling its answer")
    return refusals.gateway_unavailable(sent=call.forwarded)


def _unawaited(commit: asyncio.Future[Overdrawn | None]) -> None:
    commit.add_done_callback(asyncio.Future.exception)  # the writer has logged any failure


def _refused(call: Call, refusal: Refusal) -> Object:
    outcome = OUTCOMES.get(refusal.code, "blocked" if call.forwarded else None)
    decision = "allowed" if outcome else "denied"
    return _entry(call, decision, outcome=outcome, guard=refusal.guard, code=refusal.code)


def _entry(
    call: Call,
    decision: str,
    outcome: str | None = None,
    guard: str | None = None,
    code: str | None = None,
) -> Object:
    if call.local:
        method = call.via
    else:
        method = call.method if call.method in scope.GOVERNED else call.for_the_record(call.method)
        if call.via:
            call.notes["via"] = call.via
    entry = records.entry(call.agent.tenant.name, "call")
    entry["agent"], entry["session"] = call.agent.name, call.recorded_session
    entry["call_id"], entry["method"] = call.id, method
    entry["tool"], entry["args"] = call.recorded_subject, call.recorded_args()
    entry["decision"], entry["outcome"] = decision, outcome
    entry["guard"], entry["code"], entry["approval"] = guard, code, call.approval
    entry["policy_revision"] = call.agent.tenant.revision
    entry["duration_ms"] = int((time.monotonic() - call.started) * 1e6) / 1000
    if call.findings:
        entry["findings"] = [finding._asdict() for finding in call.findings]
    if call.notes:
        entry["details"] = call.notes.copy()
    return entry
