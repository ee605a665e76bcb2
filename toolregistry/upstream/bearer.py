"""Sending an OAuth token with each request to a server, and a new one if that is refused."""

import re
from collections.abc import Mapping

from toolregistry.upstream.connections import Address, Connections, Response
from toolregistry.upstream.errors import NotSent
from toolregistry.upstream.target import Tokens

_PARAMETER = re.compile(r'([\w-]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,"]+))')


def challenge_of(header: str) -> dict[str, str]:
    """The parameters of a WWW-Authenticate header."""
    return {
        name.lower(): re.sub(r"\\(.)", r"\1", quoted) or bare
        for name, quoted, bare in _PARAMETER.findall(header[:4096])
    }


def refusal(response: Response) -> NotSent:
    """For a 401 or 403 that no new token will mend."""
    offers = response.status == 401 and "resource_metadata" in response.header(b"www-authenticate")
    advice = "it offers OAuth, for which it needs `oauth: {}` and `doorward login`" * offers
    return NotSent(f"the server refused Doorward's credentials (HTTP {response.status})", advice)


class WithTokens:
    """Stands in for `Connections`, so a server without OAuth pays nothing for it."""

    def __init__(self, connections: Connections, tokens: Tokens) -> None:
        self._connections, self._tokens = connections, tokens

    async def request(
        self, verb: str, address: Address, headers: Mapping[str, str], body: bytes = b""
    ) -> Response:
        async def send(token: str) -> Response:
            authorized = {**headers, "authorization": f"Bearer {token}"}
            return await self._connections.request(verb, address, authorized, body)

        response = await send(token := await self._tokens.current())
        if response.status == 401:  # It was not acted on, so even a write may be sent again.
            response.abandon()
            response = await send(token := await self._tokens.instead_of(token))
        if response.status == 401:
            response.abandon()
            raise self._tokens.refused_again(token)
        if response.status == 403:
            challenge = challenge_of(response.header(b"www-authenticate"))
            if challenge.get("error") == "insufficient_scope":
                response.abandon()
                raise self._too_narrow(challenge.get("scope", ""))
        return response

    def _too_narrow(self, scopes: str) -> NotSent:
        """The scopes are the server's text, which no agent is shown."""
        wanted = self._tokens.scrub(scopes)[:300]
        return NotSent(
            "the server wants a scope that Doorward's sign-in lacks; "
            "an admin adds it to the server's oauth.scopes",
            wanted and f"it asks for {wanted}",
        )
