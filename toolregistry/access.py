"""Whose credentials reach a server: its own, or an agent's."""

from collections.abc import Iterable
from functools import cached_property

from governance import vault
from governance.jsontext import Object
from governance.models import Agent
from governance.policy.schema import ServerSpec, authorizes
from toolregistry.models import Credential, Server
from toolregistry.oauth.stored_tokens import StoredTokens
from toolregistry.upstream.target import Target


class Access:
    """Builds one server's `Target` for each agent. Only the constructor queries the database."""

    def __init__(self, server: Server, credentials: Iterable[Credential] | None = None) -> None:
        """`credentials` are the server's, with their agents, if they have been read already."""
        self._server, self._name = server, str(server)
        self._sealed: Object = vault.unseal(server.sealed)
        self._spec = ServerSpec.model_validate(self._sealed["used"])
        rows = server.credentials.select_related("agent") if credentials is None else credentials
        self._given = {row.agent: vault.unseal(row.sealed) for row in rows}
        logins = server.logins.select_related("agent").defer("sealed") if self._spec.oauth else ()
        self._logins = {login.agent: login for login in logins}
        everyones = (self._sealed, *self._given.values())
        self._secrets = tuple(secret for sealed in everyones for secret in sealed["credentials"])

    @property
    def per_agent(self) -> bool:
        """Whether each agent must sign in itself, and cannot use the server's own sign-in."""
        return bool(self._spec.oauth and self._spec.oauth.per == "agent")

    @cached_property
    def for_reading(self) -> Target:
        """For reading definitions: the server's credentials, else the oldest agent sign-in."""
        working = [agent for agent, login in self._logins.items() if not login.lapsed]
        return self.target(working[0] if working and None not in working else None)

    @cached_property
    def own(self) -> dict[int, Target]:
        """By id, for the agents that have credentials or a sign-in of their own."""
        return {agent.pk: self.target(agent) for agent in (*self._given, *self._logins) if agent}

    def target(self, agent: Agent | None) -> Target:
        """The server as this agent reaches it, on a link that is not shared."""
        spec = self._merged(self._given[agent]["used"]) if agent in self._given else self._spec
        if agent and spec.isolation == "shared":
            spec = spec.model_copy(update={"isolation": "agent"})
        login = self._logins.get(agent if self.per_agent else None) if spec.oauth else None
        target = Target(
            self._name,
            spec,
            self._secrets,
            self._server.revision,
            self._sealed.get("public_only", False),
            holder=agent.name if agent else "",
            login=login.pk if login else None,
        )
        if spec.oauth:
            ids = self._server.pk, agent.pk if agent else 0
            target.tokens = StoredTokens(target, login.pk if login else None, ids)
        return target

    def without_credentials(self, id: int, name: str) -> Target:
        """For an agent that has not signed in. Calls fail with instructions for signing in."""
        return self.target(Agent(pk=id, name=name))

    def _merged(self, own: Object) -> ServerSpec:
        spec, headers = self._spec, own.get("headers", {})
        replaced = {name.lower() for name in headers}
        oauth = None if authorizes(headers) else spec.oauth
        if oauth and own.get("oauth"):
            oauth = oauth.model_copy(update={"client_secret": None} | own["oauth"])
        return spec.model_copy(
            update={
                "headers": {n: v for n, v in spec.headers.items() if n.lower() not in replaced}
                | headers,
                "env": spec.env | own.get("env", {}),
                "oauth": oauth,
            }
        )


def target_of(server: Server) -> Target:
    """With the credentials that its definitions are read with."""
    return Access(server).for_reading
