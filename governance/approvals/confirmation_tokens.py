"""Confirmation tokens: a way for a call to name the approval that it means to use."""

from uuid import UUID

from governance import vault
from governance.approvals.lifecycle import ApprovalState, state_of
from governance.errors import Problem
from governance.models import Approval, ConfirmationToken


class UnknownToken(Problem):
    """No such token was issued to this agent."""


class OtherCall(Problem):
    """The token was issued for another tool, other arguments or another pin."""


def issue_token(approval_id: UUID) -> str:
    """The token of an approval. It is derived, so retries get the same one and add no rows."""
    token = f"dwc_{vault.mac('confirmation', str(approval_id))[:48]}"
    ConfirmationToken.objects.get_or_create(approval_id=approval_id, hash=vault.token_hash(token))
    return token


def look_up_token(token: str, agent_id: int, digest: str) -> ApprovalState:
    named = Approval.objects.filter(tokens__hash=vault.token_hash(token), agent_id=agent_id).first()
    if named is None:
        raise UnknownToken("This confirmation token was not issued to this agent.")
    if named.digest != digest:
        raise OtherCall("This confirmation token is for another tool or other arguments.")
    return state_of(named)
