"""Each guard's verdict on one call, as things stand now."""

import time
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from governance import jsontext
from governance.errors import Problem
from governance.flow import marks
from governance.jsontext import Json, Object
from governance.limits import budgets
from governance.models import Agent, Counter
from proxy import guards
from proxy.approvals import consent
from proxy.call import marking, masking, metering
from proxy.call.state import Call
from proxy.guards import flow, rules
from proxy.simulation import wording
from proxy.simulation.calls import Verdict, call_of, judge, passed
from proxy.snapshot.loading import load

METHODS = {"prompt:": "prompts/get", "resource:": "resources/read"}


class Step(NamedTuple):
    guard: str
    verdict: str
    """pass, ask, deny, "would deny" and "would ask" under `monitor`, or skipped."""
    code: str
    detail: str


@dataclass
class Explanation:
    call: Call
    verdict: Verdict
    steps: list[Step]

    @property
    def summary(self) -> str:
        decision, guard, code, reason, _ = self.verdict
        if decision == "denied":
            return f"Denied by the {guard} guard, with {code}. {reason}"
        if decision == "approval":
            return f"It would wait for approval. {reason}"
        monitored = any(step.verdict.startswith("would") for step in self.steps)
        return "Allowed, but only because the policy monitors." if monitored else "Allowed."

    def as_json(self) -> Object:
        call = self.call
        return {
            "agent": f"{call.agent.tenant.name}/{call.agent.name}",
            "tool": call.subject,
            "policy_revision": call.agent.tenant.revision,
            **{key: value or None for key, value in self.verdict._asdict().items()},
            "findings": [finding._asdict() for finding in call.findings],
            "guards": [step._asdict() | {"code": step.code or None} for step in self.steps],
        }


def arguments_from(text: str) -> Object:
    try:
        arguments = jsontext.loads(text.strip() or "{}", unique_keys=True)
    except jsontext.BadJson as error:
        raise Problem(f"the arguments are not JSON: {error}") from None
    if not isinstance(arguments, dict):
        raise Problem('the arguments must be a JSON object, such as {"order_id": 1042}')
    return arguments


def explain(row: Agent, subject: str, arguments: Object, session: str = "") -> Explanation:
    """Unlike a real call, this goes on past a refusal, to show all that stands in its way."""
    agent, name = load().agents[str(row)], subject.partition("/")[2]
    method = next((m for mark, m in METHODS.items() if name.startswith(mark)), "tools/call")
    asked = arguments if method == "tools/call" else {"arguments": arguments}
    call = call_of(agent, method, subject, asked, session, time.time())
    spent = _meter(call)
    masking.equip(call)
    if agent.policy.tracks_flow:
        held, own = marks.live(row).order_by("-set_at"), marking.session_of(call)
        held = held.filter(session__in=("", own)) if own else held
        call.marks = dict(held.values_list("label", "source"))

    steps: list[Step] = []
    refusal: Verdict | None = None
    for guard in guards.GUARDS:
        if guard.name == "continuation":  # Only a later round of a call meets it.
            continue
        if refusal and (refusal.guard == "scope" or guard.name == "confirmation"):
            steps.append(Step(guard.name, "skipped", "", ""))
            continue
        asks = len(call.asks)
        verdict = judge(call, [guard._replace(binds_monitor=True)])
        binds = call.enforcing or guard.binds_monitor
        if verdict.decision == "denied":
            word = "ask" if verdict.code == "CONFIRMATION_REQUIRED" else "deny"
            detail = wording.reason(call, verdict)
            step = Step(guard.name, word if binds else f"would {word}", verdict.code, detail)
            refusal = refusal or (verdict._replace(reason=detail) if binds else None)
        elif guard.name == "confirmation":
            step = _confirmation(call, verdict)
        elif new := call.asks[asks:]:
            step = Step(guard.name, "ask" if binds else "would ask", "", " ".join(new))
        else:
            step = Step(guard.name, "pass", "", _why(guard.name, call, asked, spent))
        steps.append(step)
    return Explanation(call, refusal or passed(call), steps)


def _meter(call: Call) -> dict[str, list[int]]:
    """Charge a copy of its counters. Returns that copy."""
    usage = defaultdict[str, list[int]](lambda: [0, 0])
    if charge := metering.open_accounts(call, call.at):
        stored = Counter.objects.in_bulk([account.key for account in call.accounts])
        usage |= {key: [counter.requests, counter.tokens] for key, counter in stored.items()}
        call.overdrawn = budgets.add(charge, usage)
    return usage


def _why(guard: str, call: Call, asked: Json, spent: dict[str, list[int]]) -> str:
    spec = call.agent.policy.spec
    match guard:
        case "scope" if glob := wording.matching(spec.allow, call.subject):
            return f"The pattern {glob} under allow matches."
        case "pause":
            return "Nothing is paused."
        case "budget" if call.accounts:
            uses = [
                f"{used:,} of the {a.holder}'s {limit:,} {unit} per {a.budget.per}"
                for a in call.accounts
                for unit, used in zip(("requests", "tokens"), spent[a.key], strict=True)
                if (limit := getattr(a.budget, unit)) is not None
            ]
            return f"With this call: {'; '.join(uses)}."
        case "rate" if limits := call.terms.rate_limits:
            stated = " and ".join(f"{limit.calls} in {limit.seconds:g} s" for limit in limits)
            return f"The limit is {stated}. Recent calls are not counted here."
        case "budget" | "rate":
            return "None applies."
        case "pin" if call.pin:
            return f"Pinned as {call.pin.definition.hash[:12]}."
        case "validation" if call.pin and call.method == "tools/call":
            return f"The arguments fit the schema{' once coerced' * (call.arguments != asked)}."
        case "sandbox":
            return "The server is remote or confined, or no path in Doorward's home is named."
        case "markers":
            count = sum(map(len, call.masks.written.values()))
            return f"Masked values to restore: {count}." if count else "It holds none."
        case "inspection":
            found = wording.findings(call)
            return f"Found, and not blocked: {found}." if found else "No findings."
        case "rules" if call.waiver:
            return f"The rule {call.waiver} allows it."
        case "rules":
            names = ", ".join(rule.name for rule in rules.covering(call))
            return f"No condition holds: {names}." if names else "None applies."
        case "flow" if call.agent.policy.tracks_flow:
            read = " and ".join(f"{label} ({source})" for label, source in call.marks.items())
            left = " and ".join(sorted(flow.marks_left(call)))
            said = [f"It {'can' if flow.sends_out(call) else 'does not'} send data out."]
            said.append(f"The agent is marked {read}." if read else "The agent has no marks.")
            return " ".join([*said, f"It leaves the mark {left}."] if left else said)
        case "flow":
            return "The policy has no labels."
    return ""


def _confirmation(call: Call, verdict: Verdict) -> Step:
    if verdict.decision == "allowed":
        return Step("confirmation", "pass", "", verdict.reason or "It only reads.")
    if grant := consent.grant_for(call):
        call.reasons, call.approval = [], grant
        return Step("confirmation", "pass", "", f"A grant covers it until {grant['until']}.")
    count = call.approval_terms.approvers
    people = "One person" if count == 1 else f"{count} people"
    why = "" if call.asks else f"{verdict.reason} "
    return Step("confirmation", "ask", verdict.code, f"{why}{people} must approve it.")
