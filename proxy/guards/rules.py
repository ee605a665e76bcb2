"""Applies the policy's rules: deny beats ask, ask beats allow, and one that fails denies."""

from governance.jsontext import Json
from governance.policy.conditions import Facts, Undecided, condition
from governance.policy.schema import RuleSpec
from governance.text import printable
from proxy.call.state import Call
from proxy.guards import scope
from proxy.refusals import Refusal


def check(call: Call) -> None:
    if not call.agent.policy.spec.rules:
        return
    facts = Facts(_arguments(call), call.subject, call.agent.name, call.at)
    held = [rule for rule in covering(call) if _holds(call, rule, facts)]
    for rule in held:
        if rule.then == "deny":
            raise _denied(call, rule, "forbids it. Do not repeat it")
    if asking := [rule.name for rule in held if rule.then == "ask"]:
        call.notes["rule"] = asking[0]
        call.asks += tuple(f"The rule {name} asks for a person." for name in asking)
    elif held:
        call.waiver = held[0].name


def covering(call: Call) -> list[RuleSpec]:
    """The rules whose patterns name what a call asks for, under any spelling of its URI."""
    if call.method not in scope.GOVERNED or call.method in scope.RESOURCE_LISTS:
        return []
    rules = [rule for terms in call.every_reading for rule in terms.rules]
    return list({rule.name: rule for rule in rules}.values())


def _arguments(call: Call) -> Json:
    if call.method in scope.BY_URI:
        return {"uri": call.params["uri"]}
    return {} if call.arguments is None else call.arguments


def _holds(call: Call, rule: RuleSpec, facts: Facts) -> bool:
    try:
        return rule.when is None or condition(rule.when).holds(facts)
    except Undecided as error:
        call.notes["rule_failed"] = True
        raise _denied(call, rule, f"could not judge it: {printable(str(error), 300)}") from None


def _denied(call: Call, rule: RuleSpec, why: str) -> Refusal:
    call.notes["rule"] = rule.name
    message = f"The call did not run: the rule {rule.name} {why}."
    return Refusal("RULE_DENIED", message, rule=rule.name)
