"""Reading a provider's metadata and keys. These block: call them beside the event loop."""

import asyncio
import socket
import ssl
from functools import cache
from urllib.parse import urlsplit

import httpx

from governance import jsontext
from governance.errors import Problem
from governance.jsontext import Object
from governance.limit_settings import LIMITS
from governance.net.addresses import PrivateAddress, resolve_public
from governance.policy.identity import secure_url
from governance.text import printable

MAX_BYTES = 1 << 20


class Unavailable(Problem):
    """The provider cannot be reached, or what it says cannot be used."""


class _Missing(Unavailable):
    """It answered, but has nothing at that address."""


def discover(issuer: str) -> Object:
    """Its metadata, from where OpenID Connect or RFC 8414 puts it."""
    url = urlsplit(issuer.rstrip("/"))
    origin = f"{url.scheme}://{url.netloc}"
    try:
        metadata = _read(f"{origin}{url.path}/.well-known/openid-configuration")
    except _Missing:
        metadata = _read(f"{origin}/.well-known/oauth-authorization-server{url.path}")
    if (named := metadata.get("issuer")) != issuer:
        raise Unavailable(f"{issuer} calls itself '{printable(str(named), 200)}'; they must match")
    return metadata


def endpoint(metadata: Object, name: str, anywhere: bool = False) -> str:
    """An address that the provider gives. Outside its own origin, which the operator chose, it
    must be public, unless the provider is the operator's own and may point `anywhere`."""
    issuer, given = metadata["issuer"], metadata.get(name)
    try:
        url = urlsplit(secure_url(given if isinstance(given, str) else ""))
        if not anywhere and url[:2] != urlsplit(issuer)[:2]:
            # A name that then resolved otherwise would still have to show its certificate.
            resolve_public(url.hostname or "", 0)
    except ValueError:
        raise Unavailable(f"the metadata of {issuer} has no https:// '{name}'") from None
    except socket.gaierror:
        raise Unavailable(f"the host of the '{name}' of {issuer} does not resolve") from None
    except PrivateAddress:
        raise Unavailable(f"the '{name}' of {issuer} is another, private address") from None
    return str(given)


def key_set(issuer: str, jwks_url: str | None) -> Object:
    return _read(jwks_url or endpoint(discover(issuer), "jwks_uri"))


def _read(url: str) -> Object:
    try:
        # Async for its deadline: a peer that drips bytes never trips a socket's time-out.
        body = asyncio.run(asyncio.wait_for(_get(url), LIMITS.provider_seconds))
        document = jsontext.loads(body, LIMITS.nesting)
    except TimeoutError:
        raise Unavailable(f"{url} did not answer in {LIMITS.provider_seconds:g} s") from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            raise Unavailable(f"the certificate of {url} is not trusted") from None
        raise Unavailable(f"{url} cannot be reached") from None
    except jsontext.BadJson:
        document = None
    if not isinstance(document, dict):
        raise _Missing(f"{url} did not answer with a JSON object")
    return document


async def _get(url: str) -> bytes:
    through_proxy = url.startswith("https:")
    async with (
        httpx.AsyncClient(verify=_tls(), timeout=None, trust_env=through_proxy) as client,
        client.stream("GET", url, headers={"accept-encoding": "identity"}) as answer,
    ):
        if answer.status_code != 200:
            kind = Unavailable if answer.is_server_error else _Missing
            unfollowed = "; redirects are not followed" * answer.is_redirect
            raise kind(f"{url} answered HTTP {answer.status_code}{unfollowed}")
        body = b""
        async for chunk in answer.aiter_raw():
            if len(body := body + chunk) > MAX_BYTES:
                raise Unavailable(f"{url} answered with over {MAX_BYTES} bytes")
        return body


@cache
def _tls() -> ssl.SSLContext:
    return ssl.create_default_context()
