"""An agent that has read untrusted content and private data sends nothing out without a person."""

from governance.policy.decisions import OUTBOUND, PRIVATE, UNTRUSTED
from proxy.call.state import Call
from proxy.guards import scope
from toolregistry.wire import eras


def check(call: Call) -> None:
    marks = call.marks
    if UNTRUSTED in marks and PRIVATE in marks and sends_out(call):
        call.notes["marks"] = dict(marks)
        call.asks += (
            f"This call can send data out, and the agent has read untrusted content "
            f"({marks[UNTRUSTED]}) and private data ({marks[PRIVATE]}).",
        )


def sends_out(call: Call) -> bool:
    if call.method in scope.RESOURCE_LISTS and not eras.without(call.params, "_meta"):
        return False  # It carries nothing of the agent's, and clients send it as they connect.
    return call.method in scope.GOVERNED and OUTBOUND in _labels(call)


def marks_left(call: Call) -> set[str]:
    """The marks that a forwarded call leaves. A list of resources leaves those of its entries."""
    if call.method in scope.RESOURCE_LISTS:
        labels = set(call.notes.get("listed", ()))
    else:
        labels = _labels(call)
    return (labels | {UNTRUSTED} if call.notes.get("warned") else labels) - {OUTBOUND}


def _labels(call: Call) -> set[str]:
    return {label for terms in call.every_reading for label in terms.labels}
