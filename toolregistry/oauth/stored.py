"""What a sign-in keeps sealed, and what ties it to a server's settings."""

import math
from dataclasses import asdict, dataclass, field

from governance import jsontext, vault
from governance.audit.changes import Actor, record
from governance.errors import Problem
from governance.jsontext import Json
from governance.text import printable
from toolregistry.models import Login, Server
from toolregistry.oauth.client import Issued, Registration
from toolregistry.oauth.discovery import Provider
from toolregistry.upstream.target import Target

EARLY_SECONDS = 60
"""A token is refreshed this long before it expires, or with a fifth of its life left."""


@dataclass(frozen=True)
class Kept:
    binding: str
    provider: Provider | None = None
    registration: Registration | None = None
    issued: Issued | None = None
    earlier: list[str] = field(default_factory=list)
    """The access tokens before this one, which a server could still repeat."""

    @classmethod
    def unseal(cls, sealed: str) -> "Kept":
        parts = vault.unseal(sealed)
        kinds = {"provider": Provider, "registration": Registration, "issued": Issued}
        return cls(**parts | {key: kind(**parts[key]) for key, kind in kinds.items() if parts[key]})

    @property
    def sealed(self) -> str:
        return vault.seal(asdict(self))

    @property
    def secrets(self) -> list[str]:
        tokens = [self.issued.access, self.issued.refresh] if self.issued else []
        return [*tokens, *self.earlier, *([self.registration.secret] if self.registration else [])]

    @property
    def expires(self) -> float:
        return self.issued.at + (self.issued.lifetime or math.inf) if self.issued else 0

    @property
    def refresh_at(self) -> float:
        lifetime = (self.issued and self.issued.lifetime) or 0
        return self.expires - min(EARLY_SECONDS, lifetime / 5)


def binding_of(target: Target) -> str:
    """Changes with each setting that tokens depend on. A client's secret is not one."""
    oauth = target.spec.oauth.as_written() if target.spec.oauth else None
    terms = oauth and {key: value for key, value in oauth.items() if key != "client_secret"}
    return jsontext.digest([target.spec.url, target.public_only, terms])


def require_same_issuer(server: Server, target: Target, provider: Provider) -> None:
    """A configured client is shown only to the provider that first accepted it."""
    oauth = target.spec.oauth
    if oauth and oauth.client_id and server.issuer not in ("", provider.issuer):
        raise Problem(
            f"the server now names the provider {printable(provider.issuer, 200)}, but its client "
            f"belongs to {server.issuer}; if that is meant, give the new one as oauth.issuer"
        )


def remember_issuer(login: Login, provider: Provider) -> None:
    Server.objects.filter(pk=login.server_id, issuer="").update(issuer=provider.issuer)


def record_login(login: Login, step: str, by: Actor, **details: Json) -> None:
    server, agent = login.server, login.agent.name if login.agent else ""
    details = {"server": server.name, **details}
    record(server.tenant, f"login.{step}", by, agent=agent, details=details)
