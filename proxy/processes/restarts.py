"""Telling a session, once, that a stdio process which it had used was replaced."""

from proxy.call.state import Call
from proxy.processes.sessions import Sessions
from toolregistry.upstream.pool import Cause
from toolregistry.wire import eras
from toolregistry.wire.messages import Reply

BECAUSE: dict[Cause, str] = {
    "idle": "it went unused for too long",
    "room": "another process needed its place",
    "crash": "its process ended",
    "settings": "its settings changed",
    "definitions": "its tools differed from the approved ones",
    "gateway": "Doorward restarted or moved the session to another worker",
}


def take_notice(sessions: Sessions, call: Call, reply: Reply) -> str | None:
    """Note a restart in the call's record. Returns what to say, if this answer has room for it."""
    if not (call.server and call.link and call.link.target.spec.command):
        return None
    server, session = call.server.name, sessions.find(call.agent.id, call.client.session)
    if not session or not (cause := session.restarts.get(server)):
        return None
    call.notes["restarted"] = {"server": server, "cause": cause}
    if call.method != "tools/call" or not eras.takes_text(reply):
        return None
    del session.restarts[server]
    return (
        f"Note from Doorward: the server '{server}' was restarted before this call, because "
        f"{BECAUSE[cause]}. Whatever it held only in memory, such as unsaved work, is gone."
    )
