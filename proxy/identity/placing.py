"""Which tenant and mapping a verified token falls under, by one snapshot. It has no effects."""

from collections.abc import Sequence
from typing import NamedTuple

from governance.identity.resources import Resource
from governance.jsontext import Object
from governance.policy.identity import AgentMatch, overage
from proxy.snapshot.config import Directory


class TurnedAway(Exception):
    """Its message completes "The access token …". `error` is one of RFC 6750's codes."""

    def __init__(
        self, why: str, status: int = 401, error: str = "invalid_token", scopes: Sequence[str] = ()
    ) -> None:
        super().__init__(why)
        self.status, self.error, self.scopes = status, error, scopes


class Place(NamedTuple):
    tenant: str
    subject: str
    match: AgentMatch


def place(claims: Object, jwks_url: str | None, resource: Resource, directory: Directory) -> Place:
    """`jwks_url` is the setting under which its signature was checked."""
    trusting = {
        tenant: spec
        for tenant, spec in resource.served_by(directory.identities).items()
        if (spec.issuer, spec.jwks_url) == (claims["iss"], jwks_url)
    }
    if not trusting:
        raise TurnedAway("is from an issuer that is not trusted here")
    meant = {t: spec for t, spec in trusting.items() if resource.is_audience(claims, t, spec)}
    if not meant:
        raise TurnedAway(f"was not issued for {resource.url()}")
    for spec in meant.values():
        if withheld := spec.agent_hinges_on(claims):
            raise TurnedAway(f"is valid, but its policy is unknown: {overage(withheld)}", 403, "")
    fits = {t: match for t, spec in meant.items() if (match := spec.agent_for(claims))}
    if not fits:
        raise TurnedAway("is valid, but no policy is mapped to its claims", 403, "")
    if len(fits) > 1:
        choice = " or ".join(f"?tenant={tenant}" for tenant in fits)
        raise TurnedAway(f"fits several tenants: add {choice} to the address", 403, "")
    ((tenant, match),) = fits.items()
    spec = meant[tenant]
    if (subject := spec.subject(claims)) is None:
        raise TurnedAway("names no usable subject")
    if not spec.has_scopes(claims):
        raise TurnedAway("lacks a scope", 403, "insufficient_scope", spec.scopes)
    if {directory.people.get((claims["iss"], subject)), match.owner} & directory.disabled:
        raise TurnedAway("is valid, but its user is disabled", 403, "")
    return Place(tenant, subject, match)
