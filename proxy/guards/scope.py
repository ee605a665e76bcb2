"""Nothing is allowed by default, and what is not allowed looks as if it did not exist."""

from governance.policy import uris
from governance.text import printable
from proxy.call.state import Call
from proxy.refusals import Refusal
from proxy.snapshot.config import AgentView
from toolregistry.wire.messages import INVALID_PARAMS, METHOD_NOT_FOUND

RESOURCE_LISTS = {"resources/list": "resources", "resources/templates/list": "resourceTemplates"}
BY_URI = ("resources/read", "resources/subscribe")
GOVERNED = {"tools/call", "prompts/get", "completion/complete", *BY_URI, *RESOURCE_LISTS}


def check(call: Call) -> None:
    if call.local and not call.subject:
        return
    if call.method not in GOVERNED and not call.local:
        message = f"Method not found: {printable(call.method, 100)}"
        raise Refusal("OUT_OF_SCOPE", message, rpc_code=METHOD_NOT_FOUND)
    if not in_scope(call):
        raise not_found(call)


def in_scope(call: Call) -> bool:
    if call.server is None:
        return False
    if call.pin:
        return call.terms.allowed and call.pin.status != "removed"
    if call.method in RESOURCE_LISTS:
        return call.agent.policy.reaches(call.server.name)
    kind, _, uri = call.subject.removeprefix(f"{call.server.name}/").partition(":")
    about_resource = kind == "resource" and call.method not in ("tools/call", "prompts/get")
    return about_resource and may_read(call.agent, call.server.name, uri)


def may_read(agent: AgentView, server: str, uri: str) -> bool:
    policy, start = agent.policy, f"{server}/resource:"
    allowed = all(policy.terms(start + reading).allowed for reading in uris.readings(uri))
    return allowed and not any(policy.denies(start + alias) for alias in uris.aliases(uri))


def not_found(call: Call) -> Refusal:
    name = printable(call.spelled or call.subject, 300)
    message = f"{name} does not exist, or this agent may not use it. List what it may use."
    return Refusal("OUT_OF_SCOPE", message, rpc_code=INVALID_PARAMS, tool=name)
