"""Whether a call needs consent. It follows the guards, so a person sees the final arguments."""

from collections.abc import Mapping

from governance.decide.inputs import Action, Facts, Request, mutates
from governance.decide.verdicts import PASS, Ask, Deny, Pass, Verdict

NAME = "confirmation"


def check(request: Request, facts: Facts, verdicts: Mapping[str, Verdict]) -> Verdict:
    earlier = (facts.round and facts.round.approval) or {}
    is_tool, enforcing = request.action is Action.CALL_TOOL, facts.policy.enforcing
    said = [verdict for verdict in verdicts.values() if verdict is not PASS]
    reasons = tuple(r for v in said if isinstance(v, Ask) for r in v.reasons)
    # What a rule, a grant or the agent itself let start, only a person may let go on.
    if reasons and not ("id" in earlier and earlier.get("approvers")):
        if request.action is Action.COMPLETE and enforcing:  # One comes with each keystroke.
            reason = f"A completion cannot wait for approval. {' '.join(reasons)}"
            return Deny("RULE_DENIED", reason)
        return Ask(reasons)

    has_consent = bool(earlier) and "rule" not in earlier
    needs_consent = is_tool and facts.pin and mutates(facts.policy, facts.pin) and not has_consent
    waiver = next((v.rule for v in said if isinstance(v, Pass) and v.rule), "")
    if needs_consent and not waiver:
        if facts.policy.terms(request.subject).mutating:
            return Ask(("The policy lists this tool as mutating.",), needs_person=False)
        return Ask(("This tool is not known to only read.",), needs_person=False)
    # A token must be the call's own, even where the call would need none.
    if request.has_token and is_tool and enforcing and not facts.round:
        return Ask(("It names a confirmation token.",), needs_person=False)
    return Pass(rule=waiver) if needs_consent else PASS
