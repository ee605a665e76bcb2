"""Whether a call needs consent. It follows the guards, so a person sees the final arguments."""

from collections.abc import Collection

from governance.decide.inputs import Action, Facts, Request
from governance.decide.verdicts import PASS, Ask, Deny, Pass, Verdict
from governance.effects.effect import mutates
from governance.effects.scopes import Need

NAME = "confirmation"
DOES_MORE = "This call does more than read."


def check(request: Request, facts: Facts, said: Collection[Verdict]) -> Verdict:
    """`said` are the guards' verdicts other than `PASS`."""
    if not (said or request.has_token or mutates(request.effects)):
        return PASS
    earlier = (facts.round and facts.round.approval) or {}
    is_tool, enforcing = request.action is Action.CALL_TOOL, facts.policy.enforcing
    needs_consent = mutates(request.effects) and not (earlier and "rule" not in earlier)
    waiver = next((v.rule for v in said if isinstance(v, Pass) and v.rule), "")
    changes = request.effects if needs_consent and not waiver else ()

    asks = [verdict for verdict in said if isinstance(verdict, Ask)]
    # What a rule, a grant or the agent itself let start, only a person may let go on.
    if asks and not (earlier.get("approvers") and "grant" not in earlier):
        reasons = tuple(reason for ask in asks for reason in ask.reasons)
        if request.action is Action.COMPLETE and enforcing:  # One comes with each keystroke.
            reason = f"A completion cannot wait for approval. {' '.join(reasons)}"
            return Deny("RULE_DENIED", reason)
        needs = [ask.need for ask in asks if ask.need]
        hosts = tuple(host for each in needs for host in each.hosts)
        command = next((each.command for each in needs if each.command), None)
        need = Need(changes, hosts, command) if len(needs) == len(asks) else None
        return Ask(reasons, need=need, marks=next((ask.marks for ask in asks if ask.marks), None))
    if changes:
        return Ask((_why(request, facts),), needs_person=False, need=Need(changes))
    # A token must be the call's own, even where the call would need none.
    if request.has_token and is_tool and enforcing and not facts.round:
        return Ask(("It names a confirmation token.",), needs_person=False)
    return Pass(rule=waiver) if needs_consent else PASS


def _why(request: Request, facts: Facts) -> str:
    if facts.policy.terms(request.subject).mutating:
        return "The policy lists this tool as mutating."
    if facts.pin and not (facts.pin.tool.declared or facts.pin.tool.hinted):
        return "This tool is not known to only read."
    return DOES_MORE
