"""Whose a refused access token is. This lets nobody in: it only says in whose trail to note it."""

from typing import NamedTuple

from governance.identity.resources import Resource
from governance.jsontext import Object
from governance.policy.identity import IdentitySpec
from proxy.snapshot.config import Directory


class Holder(NamedTuple):
    tenant: str
    agent: str | None
    """None if its claims map to a policy, but no call has made the agent yet."""


def holder_of(
    claims: Object, signer: IdentitySpec, resource: Resource, directory: Directory
) -> Holder | None:
    possible, meant = [], []
    for tenant, spec in resource.served_by(directory.identities).items():
        if (spec.issuer, spec.jwks_url) != (signer.issuer, signer.jwks_url):
            continue
        known = directory.enrolled.get((tenant, claims["iss"], spec.subject(claims) or ""))
        holder, mapped = Holder(tenant, known.agent.name if known else None), spec.agent_for(claims)
        if known or mapped:
            possible.append(holder)
        if mapped and resource.is_audience(claims, tenant, spec):
            meant.append(holder)
    holders = meant or possible
    return holders[0] if len(holders) == 1 else None
