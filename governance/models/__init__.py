from governance.models.agents import Agent, Key, Policy, Revision
from governance.models.approvals import Approval, ConfirmationToken, Continuation, Grant, Vote
from governance.models.audit import ChainHead, Checkpoint, Intent, Record
from governance.models.limits import Counter
from governance.models.tenants import ApiToken, Generation, Membership, Role, Tenant, User

__all__ = [
    "Agent",
    "ApiToken",
    "Approval",
    "ChainHead",
    "Checkpoint",
    "ConfirmationToken",
    "Continuation",
    "Counter",
    "Generation",
    "Grant",
    "Intent",
    "Key",
    "Membership",
    "Policy",
    "Record",
    "Revision",
    "Role",
    "Tenant",
    "User",
    "Vote",
]
