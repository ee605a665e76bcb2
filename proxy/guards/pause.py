"""Refuses every call while its tenant, agent or server is paused."""

from proxy.call.state import Call
from proxy.refusals import Refusal


def check(call: Call) -> None:
    agent, server = call.agent, call.server
    if agent.tenant.paused or agent.paused or (server and server.paused):
        what = "tenant" if agent.tenant.paused else "agent" if agent.paused else "server"
        message = f"The call did not run: a person has paused this {what}. Tell the user."
        raise Refusal("PAUSED", message, paused=what)
