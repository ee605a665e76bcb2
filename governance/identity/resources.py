"""Doorward as an OAuth protected resource: the addresses that tokens are issued for (RFC 8707),
and the metadata that tells a client where to get one (RFC 9728)."""

from collections.abc import Collection, Mapping
from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode, urlsplit

from governance.jsontext import Object
from governance.policy.identity import IdentitySpec, values_of

METADATA_PATH = "/.well-known/oauth-protected-resource"

Identities = Mapping[str, IdentitySpec]
"""By tenant."""


class Resource(NamedTuple):
    origin: str
    path: str
    tenant: str | None
    """From `?tenant=`, for where the issuer and the claims do not tell."""

    @classmethod
    def at(cls, origin: str, path: str, query: str) -> "Resource":
        return cls(origin.lower(), path, dict(parse_qsl(query)).get("tenant"))

    def url(self, prefix: str = "") -> str:
        query = f"?{urlencode({'tenant': self.tenant})}" if self.tenant else ""
        return f"{self.origin}{prefix}{self.path}{query}"

    def served_by(self, identities: Identities) -> dict[str, IdentitySpec]:
        return {
            t: spec for t, spec in identities.items() if spec.agents and self.tenant in (None, t)
        }

    def is_audience(self, claims: Object, tenant: str, spec: IdentitySpec) -> bool:
        """A token for all of Doorward is good for one server, but not the other way round."""
        return any(a in spec.audience or self._within(a, tenant) for a in values_of(claims, "aud"))

    def _within(self, audience: str, tenant: str) -> bool:
        try:
            url = urlsplit(audience)
        except ValueError:
            return False
        return (
            f"{url.scheme}://{url.netloc}".lower() == self.origin
            and url.path.removesuffix("/") in ("", "/mcp", self.path.removesuffix("/"))
            and url.query in ("", f"tenant={tenant}")
            and not url.fragment
        )


def scopes_of(specs: Collection[IdentitySpec]) -> list[str]:
    """What to ask of the first issuer, which is the one that a client takes."""
    first = next(iter(specs)).issuer
    return list(dict.fromkeys(s for spec in specs if spec.issuer == first for s in spec.scopes))


def metadata(resource: Resource, identities: Identities) -> Object | None:
    """The same for any server's name, so that it tells a stranger none."""
    if not (specs := resource.served_by(identities).values()):
        return None
    return {
        "resource": resource.url(),
        "resource_name": "Doorward",
        "authorization_servers": list(dict.fromkeys(spec.issuer for spec in specs)),
        "bearer_methods_supported": ["header"],
    } | ({"scopes_supported": scopes} if (scopes := scopes_of(specs)) else {})
