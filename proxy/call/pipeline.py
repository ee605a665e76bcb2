"""The life of a call. Every way of making one comes through `run`."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable

from proxy import guards
from proxy.approvals import consent
from proxy.call import answers, forwarding, ledger
from proxy.call.inspecting import size_of, without_stalling
from proxy.call.relay import Relay
from proxy.call.state import Call
from proxy.gateway import Gateway
from proxy.refusals import Refusal
from proxy.snapshot.cache import TRUSTED_SECONDS
from proxy.store.writer import StoreUnavailable
from toolregistry.wire.messages import Reply

logger = logging.getLogger(__name__)

Answer = Callable[[], Awaitable[Reply]]


async def run(gateway: Gateway, call: Call, own: Answer | None = None) -> Reply:
    """`own` answers in place of a server, once the guards have passed the call."""
    ending: Reply | Refusal
    gateway.ledger.observers.begin(call)
    try:
        ending = await _govern(gateway, call, own)
    except Refusal as refusal:
        ending = refusal
    except asyncio.CancelledError:
        gateway.ledger.close_cancelled(call)
        raise
    except Exception as error:
        if not isinstance(error, StoreUnavailable):
            logger.exception("call %s failed", call.id)
        ending = ledger.failure(call)
    return await gateway.ledger.close(call, ending)


async def _govern(gateway: Gateway, call: Call, own: Answer | None) -> Reply:
    # Calls that came together take each stretch together, while its code is in the processor.
    await asyncio.sleep(0)
    await gateway.ledger.meter(call)
    known = await gateway.masker.before(call)
    await _decide(gateway, call)
    if own:
        call.answer_tokens = call.tokens_in(reply := await own())
        return reply
    if call.reasons:
        await gateway.waiting_room.hold(call)
    link = await forwarding.connect(gateway.pool, gateway.catalogues, call)
    if call.reasons or time.monotonic() - call.started > TRUSTED_SECONDS:
        await _decide_again(gateway, call)
    if tracks_flow := call.agent.policy.tracks_flow:
        await gateway.marker.before(call)
    if call.writes:
        await gateway.ledger.commit_intent(call)
        call.client.committed = True
    relay = Relay(call, gateway.marker.in_passing)
    raw = await forwarding.forward(link, gateway.catalogues, call, relay)
    reply = await without_stalling(relay.answer_bytes or size_of(raw), answers.screen, call, raw)
    if tracks_flow:
        await gateway.marker.after(call, reply)
    return await gateway.masker.after(call, known, raw, reply)


async def _decide(gateway: Gateway, call: Call) -> None:
    call.marks = await gateway.marker.load(call) if call.agent.policy.tracks_flow else {}
    await without_stalling(call.client.size, _pass_guards, call)


def _pass_guards(call: Call) -> None:
    try:
        guards.decide(call)
    finally:
        call.recorded_args()  # redacted here, where it stalls no other call


async def _decide_again(gateway: Gateway, call: Call) -> None:
    """While a call waited for a person or a server, its key, policy or pin may have changed."""
    await gateway.snapshots.refresh()
    agent = await gateway.snapshots.agent(call.client.key_hash)
    if agent is None:
        said = "The call did not run: its key or token has ended. Send it again with a valid one."
        raise Refusal("OUT_OF_SCOPE", said, guard="scope")
    if agent is call.agent and not call.reasons:
        return
    approved, was_held = call.digest(), bool(call.reasons)
    call.rebind(agent)
    await _decide(gateway, call)
    if call.digest() != approved or (call.reasons and not was_held):
        raise consent.outdated()
