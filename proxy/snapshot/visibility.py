"""An agent's view of its tenant, without the servers of which it may use nothing.

Requests are served from this view, so no route can tell such a server from a missing one.
"""

from dataclasses import replace

from governance.policy.decisions import CompiledPolicy
from governance.policy.patterns import Patterns
from proxy.snapshot.config import AgentView, ServerView, TenantView

RESOURCE = "resource:"


class Visibility:
    """Each view is made on first use, and is then the same object until the next snapshot."""

    def __init__(self) -> None:
        self._agents: dict[int, tuple[AgentView, AgentView]] = {}
        self._tenants: dict[tuple[int, CompiledPolicy], tuple[TenantView, TenantView]] = {}

    def narrow(self, agent: AgentView) -> AgentView:
        known = self._agents.get(agent.id)
        if not known or known[0] is not agent:
            narrowed = replace(agent, tenant=self._tenant(agent.tenant, agent.policy))
            known = self._agents[agent.id] = agent, narrowed
        return known[1]

    def _tenant(self, tenant: TenantView, policy: CompiledPolicy) -> TenantView:
        known = self._tenants.get((tenant.id, policy))
        if not known or known[0] is not tenant:
            known = self._tenants[tenant.id, policy] = tenant, _narrowed(tenant, policy)
        return known[1]


def _narrowed(tenant: TenantView, policy: CompiledPolicy) -> TenantView:
    servers = {
        name: server for name, server in tenant.servers.items() if is_in_scope(server, policy)
    }
    if len(servers) == len(tenant.servers):
        return tenant
    merged = {name: pin for name, pin in tenant.merged.items() if pin.server in servers}
    return replace(tenant, servers=servers, merged=merged)


def is_in_scope(server: ServerView, policy: CompiledPolicy) -> bool:
    """Whether the policy allows something that the server offers, or names it itself."""
    if not policy.reaches(server.name):
        return False
    start = f"{server.name}/"
    offered = [pin.subject for pin in server.pins.values() if pin.kind != "instructions"]
    if any(policy.terms(subject).allowed for subject in offered):
        return True
    if any(glob.startswith(start) and not policy.denies(glob) for glob in policy.spec.allow):
        return True
    if not offered:  # It has not been read yet, or has only resources.
        return not _denies_all(policy, start)
    return "resources" in server.capabilities and _may_allow_resources(policy, server.name)


def _may_allow_resources(policy: CompiledPolicy, server: str) -> bool:
    def may_match(glob: str) -> bool:
        _, slash, rest = glob.partition("/")
        fixed = rest.partition("*")[0].partition("?")[0]
        fits = fixed.startswith(RESOURCE) or (fixed != rest and RESOURCE.startswith(fixed))
        return (fits or not slash) and Patterns([glob]).may_match_under(server)

    denied = _denies_all(policy, f"{server}/{RESOURCE}")
    return not denied and any(map(may_match, policy.spec.allow))


def _denies_all(policy: CompiledPolicy, start: str) -> bool:
    """A glob that ends in `*` and matches a start matches all that follows it."""
    return start in Patterns(glob for glob in policy.spec.deny if glob.endswith("*"))
