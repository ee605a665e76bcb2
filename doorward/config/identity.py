"""What `apply` does about a tenant's `identity`, and about the agents that it has made."""

from collections.abc import Collection, Iterator

from django.db.models import QuerySet

from governance.approvals.lifecycle import withdraw
from governance.audit.changes import Actor, record_change
from governance.errors import Conflict
from governance.identity import people
from governance.models import Agent, Policy, Tenant
from governance.policy.document import Fault
from governance.policy.identity import IdentitySpec
from governance.text import suggestion

SHARED_KEYS = ("jwks_url", "subject_claim")
"""These identify a caller, so all tenants with one issuer must agree on them."""


def spec_of(tenant: Tenant) -> IdentitySpec:
    return IdentitySpec.model_validate(tenant.identity)


def missing_policies(tenant: Tenant, known: Collection[str]) -> Iterator[Fault]:
    for n, match in enumerate(spec_of(tenant).agents):
        if match.policy not in known:
            reason = f"there is no policy '{match.policy}'{suggestion(match.policy, known)}"
            yield ("tenants", tenant.name, "identity", "agents", n, "policy"), reason


def disagreements(tenants: Collection[str]) -> Iterator[Fault]:
    specs = people.identities()
    for name in filter(specs.__contains__, tenants):
        for key in SHARED_KEYS:
            own = specs[name]
            if any(
                s.issuer == own.issuer and getattr(s, key) != getattr(own, key)
                for s in specs.values()
            ):
                reason = f"tenants with one issuer must have the same '{key}'"
                yield ("tenants", name, "identity", key), reason


def remap(tenant: Tenant, by: Actor) -> None:
    """After `identity` changed: remap each agent at its next token, and recheck users' roles."""
    tenant.agents.exclude(subject="").update(issued=0)
    people.review_roles(tenant, by=by)


def prune_agents(tenant: Tenant, by: Actor) -> Iterator[str]:
    """Remove the enrolled agents that no token can map to any more. Yields a line for each."""
    spec, made = spec_of(tenant), tenant.agents.exclude(subject="")
    for agent in made.exclude(issuer=spec.issuer) if spec.agents else made:
        withdraw(agent.approvals.all(), "the agent is gone", by=by)
        record_change(tenant, "agent.removed", by, agent=agent.name, details={"name": agent.name})
        yield f"removed agent {agent}"
        agent.delete()


def move_agents_off(tenant: Tenant, removed: QuerySet[Policy], by: Actor) -> None:
    """Reassign enrolled agents whose policy is being removed.

    Deleting them would lose their budgets, marks and pauses. The policy given here is a
    placeholder: an agent's next token is mapped again before it can call.
    """
    matches = spec_of(tenant).agents
    if removed.filter(name__in=[match.policy for match in matches]).exists():
        raise Conflict("the tenant's 'identity' gives agents this policy")
    if not matches:
        return
    policy = tenant.policies.get(name=matches[-1].policy)
    for agent in Agent.objects.filter(policy__in=removed).exclude(subject=""):
        withdraw(agent.approvals.all(), "its policy is gone", by=by)
        agent.policy, agent.issued = policy, 0
        agent.save()
        details = {"name": agent.name, "policy": policy.name, "owner": agent.owner}
        record_change(tenant, "agent.reassigned", by, agent=agent.name, details=details)
