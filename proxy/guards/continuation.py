"""A later round of a call must carry the state that we sealed for that very call."""

import secrets

from governance import vault
from governance.jsontext import Object
from governance.limit_settings import LIMITS
from proxy.approvals import consent
from proxy.call.state import Call
from proxy.refusals import Refusal
from toolregistry.wire import eras
from toolregistry.wire.messages import INVALID_PARAMS

PER_ROUND = ("requestState", "inputResponses")


def check(call: Call) -> None:
    sealed = call.params.get("requestState")
    if sealed is None or call.resumes:
        return
    try:
        state = vault.unseal(str(sealed), LIMITS.input_seconds)
    except vault.BrokenSeal:
        raise stale_state() from None
    if not isinstance(state, dict) or state.get("digest") != call.digest(*PER_ROUND):
        raise stale_state()
    call.resumes, call.id, call.approval = state, state["call_id"], state["approval"]
    call.params = eras.without(call.params, "requestState") | state["theirs"]
    if "id" in (call.approval or ()):
        consent.use_approved_meta(call, state.get("meta"))


def seal(call: Call, result: Object) -> tuple[Object, str]:
    """A request for input with the server's state wrapped in ours, and the id of that state."""
    state = {
        "id": secrets.token_hex(16),
        "digest": call.digest(*PER_ROUND),
        "call_id": call.id,
        "approval": call.approval,
        "meta": consent.meta_to_approve(call),
        "single_use": call.writes,
        "theirs": {key: result[key] for key in ("requestState",) if key in result},
    }
    return result | {"requestState": vault.seal(state)}, str(state["id"])


def stale_state() -> Refusal:
    message = "requestState was altered, has expired or belongs to another call. Start again."
    return Refusal("INVALID_ARGUMENTS", message, rpc_code=INVALID_PARAMS)
