"""A server's answer, made fit for the client."""

from governance.jsontext import Json, Object
from proxy.call import inspecting
from proxy.call.state import Call
from proxy.guards import scope
from toolregistry.wire import eras
from toolregistry.wire.messages import Reply


def screen(call: Call, reply: Reply) -> Reply:
    """The reply after redaction. Raises if it is blocked."""
    call.answer_tokens = call.tokens_in(reply)
    ((kind, body),) = reply.items()
    if kind == "error":
        return {kind: inspecting.screened(call, body, "result", kind)}
    aside: Object = {}
    if key := scope.RESOURCE_LISTS.get(call.method):
        aside[key] = _fit_to_list(call, key, body.get(key))
    elif eras.needs_input(body) and "requestState" in body:
        aside["requestState"] = body["requestState"]  # sealed before the client gets it
    rest = eras.without(body, *aside) if aside else body
    passed = inspecting.screened(call, rest, "result", kind)
    return {kind: passed | aside if aside else passed}


def _fit_to_list(call: Call, key: str, listed: Json) -> list[Object]:
    """The entries that are in scope. A poisoned one is withheld alone."""
    assert call.server
    field, kept = "uri" if key == "resources" else "uriTemplate", []
    for index, entry in enumerate(listed if isinstance(listed, list) else []):
        uri = entry.get(field) if isinstance(entry, dict) else None
        if isinstance(uri, str) and scope.may_read(call.agent, call.server.name, uri):
            subject = f"{call.server.name}/resource:{uri}"
            found = inspecting.examine(call, entry, "definition", f"result.{key}[{index}]", subject)
            if not call.enforcing:
                kept.append(entry)
            elif not found.blocked:
                kept.append(found.value)
    if key == "resources" and call.agent.policy.tracks_flow:
        subjects = (f"{call.server.name}/resource:{entry.get(field)}" for entry in kept)
        labels = {label for s in subjects for label in call.agent.policy.terms(s).labels}
        call.notes["listed"] = sorted(labels)
    return kept
