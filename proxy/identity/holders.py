"""Whose a refused access token is. This lets nobody in: it only says in whose trail to note it."""

import asyncio
import contextlib
from typing import NamedTuple

from governance import jsontext
from governance.identity import signatures
from governance.identity.resources import Resource
from governance.jsontext import Object
from governance.policy.identity import IdentitySpec
from proxy.identity.signers import ProviderDown
from proxy.identity.tokens import AccessTokens
from proxy.views import Directory


class Holder(NamedTuple):
    tenant: str
    agent: str | None
    """None if its claims map to a policy, but no call has made the agent yet."""


class TracedTokens(AccessTokens):
    async def holder(self, token: str, scope: Object) -> Holder | None:
        """None unless a trusted issuer signed it, and it points to one tenant. Time is ignored."""
        directory, resource = self._snapshots.last.directory, self._resource(scope)
        if not (specs := resource.served_by(directory.identities)):
            return None
        with contextlib.suppress(signatures.InvalidToken, ProviderDown):
            issuer = (await asyncio.to_thread(signatures.peek, token)).issuer
            if spec := next((spec for spec in specs.values() if spec.issuer == issuer), None):
                keys = await self._signer(issuer, spec.jwks_url).keys()
                if claims := await asyncio.to_thread(_signed_claims, token, keys):
                    return _holder(claims, spec, resource, directory)
        return None


def _signed_claims(token: str, keys: signatures.SigningKeys) -> Object | None:
    import jwt

    named = jwt.get_unverified_header(token).get("kid")
    for key in keys.values():
        if named in (None, key.id):
            with contextlib.suppress(jwt.PyJWTError, jsontext.BadJson):
                claims: Object = jsontext.loads(
                    jwt.PyJWS().decode(token, key.public, key.algorithms)
                )
                return claims
    return None


def _holder(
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
