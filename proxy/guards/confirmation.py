"""Says whether a person must approve a call. It is last, so they see the final arguments."""

from proxy.call.state import Call
from proxy.refusals import Refusal


def check(call: Call) -> None:
    earlier = call.resumes and call.resumes["approval"]
    if call.token and call.enforcing and call.method == "tools/call" and not call.resumes:
        call.reasons = ["It names a confirmation token."]  # which must be its own, even for a read
    if call.asks:
        # What a rule, a grant or the agent itself let start, only a person may let go on.
        if not (earlier and "id" in earlier and earlier.get("approvers")):
            _ask(call, *call.asks)
            call.needs_person = True
    elif not call.mutating or (earlier and "rule" not in earlier):
        return
    elif call.waiver:
        if not call.reasons:
            call.approval = {"rule": call.waiver}
    elif call.terms.mutating:
        _ask(call, "The policy lists this tool as mutating.")
    else:
        _ask(call, "This tool is not known to only read.")


def _ask(call: Call, *reasons: str) -> None:
    if not call.enforcing:
        raise Refusal("CONFIRMATION_REQUIRED", "A person would have been asked.")
    if call.method == "completion/complete":  # One comes with each keystroke.
        raise Refusal("RULE_DENIED", f"A completion cannot wait for approval. {' '.join(reasons)}")
    call.reasons = list(reasons)
