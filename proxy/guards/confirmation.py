"""Says whether a person must approve a call. It is last, so they see the final arguments."""

from proxy.call import Call
from proxy.refusals import Refusal


def check(call: Call) -> None:
    approved_earlier = call.resumes and call.resumes["approval"]
    if call.token and call.enforcing and call.method == "tools/call" and not call.resumes:
        call.reasons = ["It names a confirmation token."]  # which must be its own, even for a read
    if not call.mutating or approved_earlier:
        return
    if not call.enforcing:
        raise Refusal("CONFIRMATION_REQUIRED", "A person would have been asked.")
    if call.terms.mutating:
        call.reasons = ["The policy lists this tool as mutating."]
    else:
        call.reasons = ["This tool is not known to only read."]
