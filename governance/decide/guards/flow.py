"""An agent that has read untrusted content and private data sends nothing out without a person."""

from collections.abc import Iterable

from governance.decide.inputs import Action, Facts, Request, readings
from governance.decide.verdicts import PASS, Ask, Verdict
from governance.policy.decisions import OUTBOUND, PRIVATE, UNTRUSTED


def check(request: Request, facts: Facts) -> Verdict:
    marks = facts.marks
    if not (UNTRUSTED in marks and PRIVATE in marks and sends_out(request, facts)):
        return PASS
    reason = (
        f"This call can send data out, and the agent has read untrusted content "
        f"({marks[UNTRUSTED]}) and private data ({marks[PRIVATE]})."
    )
    return Ask((reason,), marks=marks)


def sends_out(request: Request, facts: Facts) -> bool:
    if request.action is Action.LIST_RESOURCES and not request.content:
        return False  # It carries nothing of the agent's, and clients send it as they connect.
    reaches_server = request.action not in (Action.LOOK_UP, Action.UNKNOWN)
    return reaches_server and OUTBOUND in _labels(request, facts)


def marks_left(
    request: Request, facts: Facts, warned: bool = False, listed: Iterable[str] = ()
) -> set[str]:
    """The marks that a forwarded call leaves.

    `warned` says that a finding of injection reached the agent. A list of resources leaves the
    labels of its entries, which are `listed`.
    """
    labels = set(listed) if request.action is Action.LIST_RESOURCES else _labels(request, facts)
    return (labels | {UNTRUSTED} if warned else labels) - {OUTBOUND}


def _labels(request: Request, facts: Facts) -> set[str]:
    return {label for terms in readings(request, facts) for label in terms.labels}
