"""The stored configuration as a policy file."""

from collections.abc import Iterable

from governance.jsontext import Object
from governance.models import Agent, Tenant
from governance.policy import document
from governance.policy.schema import AgentSpec
from toolregistry.agent_credentials import shown_credentials


def section(tenant: Tenant) -> Object:
    agents = (
        tenant.agents.filter(subject="")
        .select_related("policy")
        .prefetch_related("credentials__server")
    )
    parts = {
        "budgets": tenant.budgets,
        "pii_patterns": tenant.pii_patterns,
        "servers": {server.name: server.spec for server in tenant.servers.all()},
        "policies": {policy.name: policy.spec for policy in tenant.policies.all()},
        "agents": {agent.name: agent_entry(agent) for agent in agents},
        "identity": tenant.identity,
    }
    return {key: part for key, part in parts.items() if part}


def agent_entry(agent: Agent) -> Object:
    credentials = shown_credentials(agent)
    spec = AgentSpec(policy=agent.policy.name, owner=agent.owner, credentials=credentials)
    return spec.as_written()


def export(tenants: Iterable[Tenant]) -> str:
    return document.render({tenant.name: section(tenant) for tenant in tenants})
