"""Taking an allowed call to its server, and bringing back the answer."""

import asyncio
import logging
import time
from functools import partial

from governance.jsontext import Object
from proxy import refusals
from proxy.call import translation
from proxy.call.relay import Relay, relayed
from proxy.call.state import Call
from proxy.catalogues import Catalogues
from proxy.guards import pin, scope
from proxy.processes.pool import SessionPool
from proxy.refusals import Refusal
from toolregistry.upstream.errors import NotSent, TooLarge, UpstreamError
from toolregistry.upstream.link import Link
from toolregistry.wire import eras, headers
from toolregistry.wire.messages import Reply

logger = logging.getLogger(__name__)

MAX_ROUNDS = 32
ROUND_PAUSE_SECONDS = 0.25
"""Before retrying for a server that asked nothing, which is how it sheds load."""


async def connect(pool: SessionPool, catalogues: Catalogues, call: Call) -> Link:
    """The caller's link to the server, once it is known to offer the pinned definition."""
    assert call.server
    target = call.server.target_for(call.agent)
    owner = pool.owner(target.spec.isolation, call.agent.id, call.client.session)
    # A modern server is told capabilities with each request, so one link serves all.
    declared = {} if target.last_revision == eras.MODERN else relayed(call)
    try:
        for _ in range(2):
            link = await pool.link(target, owner, declared)
            if link.target.tokens:  # So that a lapsed sign-in spends no approval.
                await link.target.tokens.current()
            if await catalogues.offers(link, call.pin):
                if target.spec.command:
                    await pool.attach(call, link)
                return link
            # A process can be older than the pin. A new one gets its say before we refuse.
            pool.retire(link, "definitions")
    except UpstreamError as error:
        raise _unavailable(call, error) from None
    if await catalogues.lacks(link, call.pin):
        raise scope.not_found(call)
    raise pin.quarantined(call, "changed")


async def forward(link: Link, catalogues: Catalogues, call: Call, relay: Relay) -> Reply:
    """Send the call. For a legacy client, also play the rounds that a modern server asks for."""
    params, call.link = call.outgoing, link
    for _ in range(MAX_ROUNDS):
        reply = await _send(link, catalogues, call, params, relay)
        if "error" in reply:
            reply = translation.for_client(call, reply, link.modern)
        result = reply.get("result", {})
        if not eras.needs_input(result):
            return reply
        questions = _questions(call, result, relay)
        if call.client.modern:
            for question in questions.values():
                relay.note_question(question["method"])
            return reply
        params = eras.without(params, "requestState", "inputResponses")
        params |= {key: result[key] for key in ("requestState",) if key in result}
        if questions:
            params["inputResponses"] = await _answers(call, questions, relay)
        else:
            await asyncio.sleep(ROUND_PAUSE_SECONDS)
    raise _broken_off(call, f"the server still wanted input after {MAX_ROUNDS} rounds")


async def _send(
    link: Link, catalogues: Catalogues, call: Call, params: Object, relay: Relay
) -> Reply:
    sent = None
    if call.pin and call.method == "tools/call" and call.pin.definition.mirrored:
        sent = headers.parameters(call.pin.definition.mirrored, params.get("arguments"))
    first, call.forwarded = not call.forwarded, True
    call.sent_at = call.sent_at or time.monotonic()
    try:
        offered = partial(catalogues.offers, link, call.pin)
        return await link.request(call.method, params, relay, sent, not call.writes, offered)
    except UpstreamError as error:
        if first and isinstance(error, NotSent):
            call.forwarded = False
            raise _unavailable(call, error) from None
        logger.warning("%s: %s", link.target.name, error.for_operator)
        if isinstance(error, TooLarge):
            message = f"The call ran, but {error}. Ask for less at a time."
            raise Refusal("TOO_LARGE", message, ran=True) from None
        raise _broken_off(call, str(error)) from None
    finally:
        call.answered_at = time.monotonic()


def _questions(call: Call, result: Object, relay: Relay) -> Object:
    questions = result.get("inputRequests") or {}
    if not isinstance(questions, dict) or not all(isinstance(q, dict) for q in questions.values()):
        raise _broken_off(call, "the server's request for input is malformed")
    if not all(relay.may_ask(question.get("method")) for question in questions.values()):
        raise _broken_off(call, "the server asked for input of a kind that is not relayed")
    return questions


async def _answers(call: Call, questions: Object, relay: Relay) -> Object:
    answers = {}
    for key, question in questions.items():
        params = question.get("params")
        reply = await relay.put(question["method"], params if isinstance(params, dict) else {})
        if "error" in reply:
            raise _broken_off(call, f"the client did not answer {question['method']}")
        answers[key] = reply["result"]
    return answers


def _broken_off(call: Call, why: str) -> Refusal:
    if call.writes:
        return refusals.outcome_unknown(why)
    return Refusal("UPSTREAM_UNAVAILABLE", f"No answer came: {why}.")


def _unavailable(call: Call, error: UpstreamError) -> Refusal:
    assert call.server
    logger.warning("%s: %s", call.server.target.name, error.for_operator)
    message = f"The call did not run: {error}."
    return Refusal("UPSTREAM_UNAVAILABLE", message, server=call.server.name)
