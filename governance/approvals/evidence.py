"""What records say of an approval."""

from governance.audit import records
from governance.audit.arguments import for_the_record
from governance.jsontext import Object
from governance.models import Approval


def evidence(approval: Approval) -> Object:
    """The `approval` field of a record: who approved or denied, when and why."""
    found: Object = {"id": str(approval.id)}
    if approval.by_agent:
        found |= {"confirmed_by": "agent", "approvers": [], "note": "No person saw this call."}
    for vote in approval.votes.all():
        said = {"user": vote.user.username, "ts": records.timestamp(vote.created_at)}
        said["reason"] = for_the_record(vote.reason, tuple(approval.tenant.pii_patterns.items()))
        found.setdefault("approvers" if vote.approves else "denied_by", []).append(said)
    return found
