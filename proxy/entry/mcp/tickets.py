"""The names of questions and of parked calls. Each says which worker waits for it to come back."""

import re
import secrets

from governance.jsontext import Object

_TICKET = re.compile(r"doorward-([0-9a-f]{16})-[0-9a-f]{32}")


def issue(worker: str) -> str:
    return f"doorward-{worker}-{secrets.token_hex(16)}"


def issuer(message: Object) -> str | None:
    """The worker that waits for this answer, or for this retry of a call."""
    params = message.get("params") or {} if "method" in message else {}
    ticket = params.get("requestState") if "method" in message else message.get("id")
    parts = _TICKET.fullmatch(ticket) if isinstance(ticket, str) else None
    return parts[1] if parts else None
