"""An agent that has read private data sends nothing to an untrusted receiver without a person."""

from collections.abc import Iterable, Mapping

from governance.decide.inputs import Action, Facts, Request, readings
from governance.decide.verdicts import PASS, Ask, Verdict
from governance.effects import hosts
from governance.effects.effect import Effect
from governance.effects.scopes import Need, command_of
from governance.net.addresses import is_public_host
from governance.policy.decisions import (
    INTERNAL,
    OUTBOUND,
    PRIVATE,
    PUBLIC,
    UNTRUSTED,
    CompiledPolicy,
)
from governance.text import vocabulary

DOCUMENTATION_HOSTS = vocabulary("""
    developer.mozilla.org doc.rust-lang.org docs.djangoproject.com docs.docker.com docs.oracle.com
    docs.python.org git-scm.com kubernetes.io man7.org nodejs.org react.dev www.rfc-editor.org
    www.typescriptlang.org
""")
"""Outsiders can neither publish on these nor see their requests."""
ALL_MARKS: Mapping[str, str] = dict.fromkeys((UNTRUSTED, PRIVATE), "")
"""A call that passes with these passes with any, so its agent's need not be looked up."""


def check(request: Request, facts: Facts) -> Verdict:
    sends, marks = untrusted_sends(request, facts), facts.marks
    if not sends or not (facts.policy.spec.flow.infer or UNTRUSTED in marks):
        return PASS
    if PRIVATE not in marks:
        sends = [send for send in sends if INTERNAL in marks and not _is_internal(send)]
    if not sends:
        return PASS
    read = f"private data ({private_source(marks)})"
    if UNTRUSTED in marks:
        read = f"untrusted content ({marks[UNTRUSTED]}) and {read}"
    to_hosts = tuple(send.target for send in sends if send.type == "host")
    can_be_granted = all(send.type in ("host", "command") for send in sends)
    return Ask(
        (f"This call can send data out, and the agent has read {read}.",),
        marks=marks,
        need=Need(hosts=to_hosts, command=command_of(sends)) if can_be_granted else None,
    )


def private_source(marks: Mapping[str, str]) -> str:
    return marks.get(PRIVATE) or marks.get(INTERNAL, "")


def untrusted_sends(request: Request, facts: Facts) -> list[Effect]:
    """What was not understood may send too."""
    if request.action is Action.LIST_RESOURCES and not request.content:
        return []  # It carries nothing of the agent's, and clients send it as they connect.
    sends = [effect for effect in request.effects if effect.kind in ("send", "run")]
    if request.effects and OUTBOUND in _labels(request, facts):
        # Only where a tool is known to send to its URL alone can that host's trust answer a label.
        if not (sends and facts.pin and facts.pin.tool.names_its_receivers):
            sends.append(Effect("send"))
    elif not facts.policy.spec.flow.infer:
        return []
    return sends and [send for send in sends if not _is_trusted(send, facts.policy)]


def marks_left(
    request: Request, facts: Facts, warned: bool = False, listed: Iterable[str] = ()
) -> set[str]:
    """The marks that a forwarded call leaves.

    `warned` says that a finding of injection reached the agent. A list of resources leaves the
    marks of its entries, which are `listed`.
    """
    if not facts.policy.tracks_flow:
        return set()
    if request.action is Action.LIST_RESOURCES:
        left = set(listed) - {OUTBOUND}
    else:
        left = _marks(_labels(request, facts), _inferred(request, facts), facts.policy)
    return left | {UNTRUSTED} if warned else left


def marks_of_entry(subject: str, policy: CompiledPolicy) -> set[str]:
    """Those that a resource leaves by being listed."""
    return _marks(set(policy.terms(subject).labels), {PRIVATE}, policy)


def _marks(labels: set[str], inferred: set[str], policy: CompiledPolicy) -> set[str]:
    infers = policy.spec.flow.infer and PUBLIC not in labels
    return (labels | inferred if infers else labels) - {OUTBOUND, PUBLIC}


def _inferred(request: Request, facts: Facts) -> set[str]:
    """The tool decides this, never a value: an agent could add a URL to any call.

    A command line is the exception, since its effects list all else that it reads.
    """
    if not (request.action is Action.CALL_TOOL and facts.pin):
        return {PRIVATE}
    tool = facts.pin.tool
    fetches = tool.only_runs_commands and any(e.type == "host" for e in request.effects)
    if not (tool.reads_the_web or fetches):
        return {PRIVATE}
    others = [effect for effect in request.effects if effect.type not in ("host", "server")]
    if others or any(e.kind == "run" or (fetches and e.harm) for e in request.effects):
        return {UNTRUSTED, PRIVATE}
    if any(map(_is_internal, request.effects)):
        return {UNTRUSTED, INTERNAL}
    return set() if tool.traits.closed and not fetches else {UNTRUSTED}


def _is_trusted(send: Effect, policy: CompiledPolicy) -> bool:
    if not (host := hosts.host_of(send)):
        return False
    only_fetches = policy.spec.flow.infer and send.type == "host" and not send.harm
    return policy.trusts(host) or (only_fetches and host in DOCUMENTATION_HOSTS)


def _is_internal(effect: Effect) -> bool:
    return effect.type == "host" and not is_public_host(effect.target)


def _labels(request: Request, facts: Facts) -> set[str]:
    """Every reading of a URI must be public for it to be."""
    if facts.pin:
        return set(facts.policy.terms(request.subject).labels)
    each = [terms.labels for terms in readings(request, facts)]
    labels = {label for some in each for label in some}
    return labels if all(PUBLIC in some for some in each) else labels - {PUBLIC}
