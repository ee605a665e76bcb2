"""The stored configuration as a policy file."""

from collections.abc import Iterable

from governance.jsontext import Object
from governance.models import Tenant
from governance.policy import document
from governance.policy.schema import AgentSpec


def section(tenant: Tenant) -> Object:
    agents = tenant.agents.select_related("policy")
    parts = {
        "budgets": tenant.budgets,
        "pii_patterns": tenant.pii_patterns,
        "servers": {server.name: server.spec for server in tenant.servers.all()},
        "policies": {policy.name: policy.spec for policy in tenant.policies.all()},
        "agents": {
            a.name: AgentSpec(policy=a.policy.name, owner=a.owner).as_written() for a in agents
        },
    }
    return {key: part for key, part in parts.items() if part}


def export(tenants: Iterable[Tenant]) -> str:
    return document.render({tenant.name: section(tenant) for tenant in tenants})
