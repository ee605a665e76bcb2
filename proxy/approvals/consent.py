"""The consent that lets a call run, an approval or a grant: asking for it, and using it up."""

import re
from functools import partial

from governance.approvals import confirmation_tokens, grants, lifecycle
from governance.approvals.lifecycle import ApprovalState, Status
from governance.jsontext import Json, Object
from governance.net import links
from governance.text import printable
from proxy.call.state import Call
from proxy.refusals import Refusal
from toolregistry.wire import eras

TOKEN = "doorward/confirmationToken"
RETRY_AFTER_MS = 5000

_TRACEPARENT = re.compile(r"00-[0-9a-f]{32}-[0-9a-f]{16}-0[0-3]")


def take_token(call: Call) -> None:
    """A confirmation token in `_meta` is ours, and does not go to the server."""
    meta = call.params.get("_meta")
    if meta and TOKEN in meta:
        call.token = str(meta[TOKEN])
        call.params = eras.with_meta(eras.without(call.params, "_meta"), eras.without(meta, TOKEN))


def meta_to_approve(call: Call) -> Object:
    return eras.without(call.params.get("_meta") or {}, *_trace_of(call))


def use_approved_meta(call: Call, approved: Object | None) -> None:
    """Clients change `_meta` with each retry, so the server gets the one that the person saw."""
    if meta_to_approve(call) != (approved or {}):
        meta = (approved or {}) | _trace_of(call)
        call.params = eras.with_meta(eras.without(call.params, "_meta"), meta)


def _trace_of(call: Call) -> Object:
    """The ids of a trace belong to the attempt, and hold no words."""
    parent = (call.params.get("_meta") or {}).get("traceparent")
    return {"traceparent": parent} if _TRACEPARENT.fullmatch(str(parent)) else {}


def may_confirm_itself(call: Call) -> bool:
    return call.approval_terms.by == "agent" and not call.needs_person


def ask(call: Call) -> tuple[ApprovalState, str] | None:
    """The call's approval and its token, or None if a grant covers it. Runs in a transaction."""
    try:
        return _ask(call, call.token)
    except confirmation_tokens.UnknownToken as error:
        raise _refusal("CONFIRMATION_UNKNOWN", str(error)) from None
    except confirmation_tokens.OtherCall as error:
        raise _refusal("CONFIRMATION_MISMATCH", str(error)) from None
    except lifecycle.TooManyOpen as error:
        message = f"The call did not run: {error}. Wait until some are decided."
        raise _refusal("RATE_LIMITED", message, retry_after_ms=RETRY_AFTER_MS) from None


def _ask(call: Call, token: str | None) -> tuple[ApprovalState, str] | None:
    assert call.server
    digest = call.digest()
    if not may_confirm_itself(call):
        lifecycle.revoke_own_confirmation(digest)
    if (needed := call.approval_terms.approvers) > 1:
        lifecycle.revoke_if_too_few(digest, needed)
    if token is not None:
        return confirmation_tokens.look_up_token(token, call.agent.id, digest), token
    if (grant := grant_for(call)) and not lifecycle.has_answer(digest):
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
            digest=digest,
            params=eras.without(call.params, "name", "_meta"),
            recorded_args=call.recorded_args(),
            findings=[finding._asdict() for finding in call.findings],
            reasons=call.reasons,
            decide_within_seconds=terms.use_within_seconds if own else terms.decide_within_seconds,
            by_agent=own,
            needs_person=call.needs_person,
            traced=call.agent.policy.tracks_flow,
            meta=meta_to_approve(call),
        )
    )
    return standing, confirmation_tokens.issue_token(standing.id)


def grant_for(call: Call) -> Object | None:
    if call.needs_person or call.pin is None:
        return None
    tool, pin = printable(call.subject), call.pin.definition.hash
    return grants.covering(call.agent.id, tool, pin, call.approval_terms)


def use(call: Call) -> None:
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


def not_approved(standing: ApprovalState, token: str = "") -> Refusal:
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
