"""A tenant whose people are known only to the provider."""

import time

import jwt

from tests.e2e.harness.agent import Agent

OPEN = {"allow": "*", "approval": {"hold_seconds": 0}}


class Company:
    """Its group may use all of `main`, under the policy `staff`; `readers` allows only `read`."""

    def __init__(self, tenant, provider):
        self.tenant, self.provider, self.gateway = tenant, provider, tenant.gateway
        self.group = f"staff-of-{tenant.name}"
        self.resource = f"{self.gateway.url}/mcp"
        tenant.spec["policies"] |= {"staff": dict(OPEN), "readers": {"allow": "main/read"}}
        self.trust(agents=[{"claims": {"groups": self.group}, "policy": "staff"}])

    def trust(self, **identity):
        """Lay these keys over its `identity`."""
        usual = {"issuer": self.provider.issuer, "scopes": "mcp"}
        self.tenant.spec["identity"] = self.tenant.spec.get("identity", usual) | identity
        self.tenant.apply()

    def hire(self, name="ada", **claims):
        """Returns their subject. Accounts outlive a test, so it and their name are the tenant's."""
        subject = f"id-{name}-{self.tenant.name}"
        usual = {"groups": [self.group], "preferred_username": self.username(name)}
        self.provider.add_person(subject, **usual | claims)
        return subject

    def username(self, name="ada"):
        return f"{name}.{self.tenant.name}"

    def agent(self, name="ada", resource=None, scope="mcp", **claims):
        """With a token that the provider issued."""
        token = self.provider.token(resource or self.resource, self.hire(name, **claims), scope)
        return Agent(self.gateway, token)

    def signed(self, name="ada", *, key=None, algorithm="RS256", header=None, **claims):
        """With a token made here, by default with the provider's key. None leaves a claim out."""
        jwk = self.provider.signing_key()
        usual = {
            "iss": self.provider.issuer,
            "aud": self.resource,
            "sub": f"id-{name}-{self.tenant.name}",
            "iat": int(time.time()),
            "exp": int(time.time()) + 600,
            "scope": "mcp",
            "groups": [self.group],
            "preferred_username": self.username(name),
        }
        payload = {claim: v for claim, v in (usual | claims).items() if v is not None}
        key = None if algorithm == "none" else key or jwt.PyJWK(jwk).key
        return Agent(
            self.gateway, jwt.encode(payload, key, algorithm, header or {"kid": jwk["kid"]})
        )

    def enrolled(self):
        """What the trail says of each agent that was made."""
        return [record["details"] for record in self.tenant.records(event="agent.enrolled")]
