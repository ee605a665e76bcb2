"""The authorization code flow with PKCE, state and nonce, as Authlib runs it."""

from io import BytesIO
from typing import Any

from authlib.common.errors import AuthlibBaseError
from authlib.integrations.base_client import MismatchingStateError
from authlib.integrations.django_client import DjangoOAuth2App, OAuth
from authlib.integrations.requests_client import OAuth2Session
from cachetools.func import ttl_cache
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.utils.encoding import force_bytes, force_str
from joserfc.errors import JoseError
from requests import PreparedRequest, RequestException, Response

from governance.errors import Forbidden, Problem
from governance.identity import provider
from governance.identity.signatures import ALGORITHMS, CLOCK_SKEW_SECONDS
from governance.jsontext import Object
from governance.limit_settings import LIMITS
from governance.text import printable

ENDPOINTS = ("authorization_endpoint", "token_endpoint", "jwks_uri")


class _Session(OAuth2Session):
    """Authlib's Django client builds its requests with `requests`. Doorward sends them."""

    def send(self, request: PreparedRequest, **options: Any) -> Response:
        headers = {name.lower(): force_str(value) for name, value in request.headers.items()}
        body = force_bytes(request.body or b"")
        fetched = provider.ask(str(request.method), str(request.url), headers, body)
        response = Response()
        response.status_code, response.raw = fetched.status, BytesIO(fetched.body)
        response.headers.update(fetched.headers)
        return response


class _App(DjangoOAuth2App):
    client_cls = _Session


def leave(request: HttpRequest, callback: str) -> HttpResponse:
    """Send the browser to the provider."""
    onward: HttpResponse = _client().authorize_redirect(request, callback)
    return onward


def claims_of(request: HttpRequest) -> Object:
    """Of whoever has come back: their ID token's, and those that only UserInfo has."""
    if error := request.GET.get("error"):  # Anyone can write this link, so no prose is repeated.
        code = error if error.isidentifier() and len(error) < 40 else "an error"
        raise Forbidden(f"the provider answered {code}")
    if request.GET.get("iss", settings.OIDC_ISSUER) != settings.OIDC_ISSUER:
        raise Problem("the answer came from another provider")
    client = _client()
    try:
        tokens = client.authorize_access_token(request, leeway=CLOCK_SKEW_SECONDS)
        if "id_token" not in tokens:
            raise provider.Unavailable("the provider sent no ID token")
        has_more = "userinfo_endpoint" in client.server_metadata
        return {**(client.userinfo(token=tokens) if has_more else {}), **tokens["userinfo"]}
    except MismatchingStateError:
        raise Problem("this sign-in is over, or was begun in another browser") from None
    except (AuthlibBaseError, JoseError) as fault:
        raise provider.Unavailable(f"the exchange failed: {printable(str(fault), 300)}") from None
    except (RequestException, ValueError) as fault:
        raise provider.Unavailable(f"the exchange failed: {type(fault).__name__}") from None


def checked_metadata(issuer: str) -> Object:
    metadata = provider.discover(issuer)
    for name in (*ENDPOINTS, *({"userinfo_endpoint"} & metadata.keys())):
        provider.endpoint(metadata, name, anywhere=True)
    return metadata


_metadata = ttl_cache(1, LIMITS.provider_keys_seconds)(checked_metadata)


def _client() -> Any:
    """A new one each time, so that it checks an ID token against the keys of the moment."""
    metadata = _metadata(settings.OIDC_ISSUER)
    offered = metadata.get("token_endpoint_auth_methods_supported") or ["client_secret_basic"]
    method = "client_secret_basic" if "client_secret_basic" in offered else "client_secret_post"
    client = OAuth().register(
        "provider",
        client_cls=_App,
        client_id=settings.OIDC_CLIENT_ID,
        client_secret=settings.OIDC_CLIENT_SECRET or None,
        client_kwargs={
            "scope": " ".join(dict.fromkeys(["openid", *settings.OIDC_SCOPES])),
            "code_challenge_method": "S256",
            "token_endpoint_auth_method": method if settings.OIDC_CLIENT_SECRET else "none",
        },
    )
    public_key_only = [name for names in ALGORITHMS.values() for name in names]
    client.server_metadata.update(metadata, id_token_signing_alg_values_supported=public_key_only)
    return client
