"""Stops or redacts a request, or asks a person, by what the detectors find in it."""

from collections.abc import Iterable

from governance.detect import Finding
from governance.detect.base import CRITICAL
from governance.detect.cursors import CURSOR, cursors_in
from governance.detect.secrets import JWT
from governance.jsontext import Object
from proxy.call import inspecting
from proxy.call.state import Call
from proxy.guards import pin
from toolregistry.wire import eras


def check(call: Call) -> None:
    if call.pin and inspecting.objections(call.agent, call.pin):
        raise pin.quarantined(call, "flagged")
    # A pinned name was read with its definition, and the next guard opens the state that we sealed.
    unread = ("name", "requestState") if "name" in call.params and call.pin else ("requestState",)
    given = eras.without(call.params, *unread)
    found = inspecting.examine(call, given, "request", "")
    if strangers := _unknown_cursors(call, given, found.findings):
        call.note(strangers)
        found = found._replace(findings=strangers, blocked=True)
    passed = inspecting.enforced(call, given, found)
    if passed is not given:
        call.params = {key: call.params[key] for key in unread if key in call.params} | passed
    ask_about_secrets(call, found.findings)


def ask_about_secrets(call: Call, findings: Iterable[Finding]) -> None:
    """A secret that is known only by its context may be a false alarm, so a person decides."""
    carried = [finding.location for finding in inspecting.maskable(call, findings)]
    if not (carried or call.masks.written) or (call.local and call.method != "tools/call"):
        return
    if inspecting.writes_local_files(call):
        return
    if carried:
        where = ", ".join(list(dict.fromkeys(carried))[:3])
        call.asks += (f"This call carries what looks like a password or a key, in {where}.",)
    if call.masks.written:
        call.asks += ("This call sends masked values back: each marker becomes its real value.",)


def _unknown_cursors(call: Call, given: Object, findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """A token that this server did not give is no cursor, whatever the agent calls it."""
    named = [finding for finding in findings if finding.rule == CURSOR.id]
    stops = named and call.agent.policy.spec.inspection.secrets in ("block", "redact")
    if not stops or JWT.id in inspecting.waived(call):
        return ()
    if all(map(call.masks.was_given, cursors_in(given))):
        return ()
    return tuple(finding._replace(rule=JWT.id, severity=CRITICAL) for finding in named)
