"""What stands beside a waiting call: its tool as pinned, and what its agent did just before."""

from typing import Any

from doorward.console.approvals import queue
from doorward.console.pins.showing import explained
from governance.access.roles import records_for
from governance.audit.search import Search
from governance.detect.engine import Finding
from governance.jsontext import Json
from governance.models import Approval, Record, User
from toolregistry.models import Version

RECENT_CALLS = 4
QUEUE_CHARACTERS = 400
"""Of a server's text. The queue says when there is more, and the call's own page has it all."""


class Approvals(queue.Approvals):
    def card(self, approval: Approval, user: User, *, whole: bool = False) -> dict[str, Any]:
        card = super().card(approval, user, whole=whole)
        recent = _recent_calls(approval)
        return card | {
            "findings": explained([Finding(**found) for found in approval.findings]),
            "pinned": _pinned(approval, card.get("arguments"), None if whole else QUEUE_CHARACTERS),
            "recent": recent,
            "reads_records": recent and records_for(user).filter(pk=recent[0].pk).exists(),
        }


def _pinned(approval: Approval, arguments: Json, limit: int | None) -> dict[str, Any] | None:
    version = Version.objects.filter(
        pin__server__tenant=approval.tenant_id, pin__server__name=approval.server, hash=approval.pin
    ).first()
    if version is None:
        return None
    definition = version.definition
    given = arguments if isinstance(arguments, dict) else {}
    texts = [
        ("", _at(definition, "description")),
        *((n, _at(definition, "inputSchema", "properties", n, "description")) for n in given),
    ]
    return {
        "texts": [
            (name, text[:limit], len(text) - len(text[:limit]))
            for name, text in texts
            if isinstance(text, str) and text
        ],
        "destroys": _at(definition, "annotations", "destructiveHint") is True,
        "findings": explained([Finding(**found) for found in version.findings]),
    }


def _at(value: Json, *keys: str) -> Json:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _recent_calls(approval: Approval) -> list[Record]:
    """Names and endings only: an approver need not have the right to read records."""
    trail = {"tenant": approval.tenant.name, "agent": approval.agent.name}
    # Some records are of listings, which name no tool.
    ids = Search([trail], {"event": "call"}, until=approval.created_at).ids(10 * RECENT_CALLS)
    calls = Record.objects.filter(id__in=ids).exclude(tool="").only("ts", "tool", "outcome", "code")
    return list(calls.order_by("-id")[:RECENT_CALLS])
