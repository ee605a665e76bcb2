"""Checking an access token's signature and times with PyJWT, which is imported on first use."""

import contextlib
import time
from typing import Any, NamedTuple

from governance import jsontext
from governance.errors import Problem
from governance.jsontext import Object

ALGORITHMS = {
    "RSA": ("RS256", "RS384", "RS512", "PS256", "PS384", "PS512"),
    "EC": ("ES256", "ES384", "ES512"),
    "OKP": ("EdDSA",),
}
"""By type of key. None is symmetric: a published key must not be one that signs."""
CLOCK_SKEW_SECONDS = 60
"""For `nbf` and `iat`. A token's end is taken as written."""
MAX_TOKEN = 32 * 1024
MAX_KEYS = 100
MIN_RSA_BITS = 2048


class InvalidToken(Problem):
    """Its message completes "The access token …", and never quotes the token."""


class SigningKey(NamedTuple):
    id: str | None
    algorithms: tuple[str, ...]
    public: Any


SigningKeys = dict[str, SigningKey]
"""By their JWK's text, which is the same for as long as the key is."""


class Unverified(NamedTuple):
    issuer: str
    key_id: str | None


def read_keys(key_set: Object) -> SigningKeys:
    """The keys that can verify a token. A provider may publish others beside them."""
    import jwt

    keys: SigningKeys = {}
    listed = key_set.get("keys")
    for jwk in listed[:MAX_KEYS] if isinstance(listed, list) else ():
        with contextlib.suppress(
            jwt.PyJWTError, AttributeError, LookupError, TypeError, ValueError
        ):
            algorithms = tuple(a for a in ALGORITHMS[jwk["kty"]] if jwk.get("alg", a) == a)
            if algorithms and jwk.get("use", "sig") == "sig" and "d" not in jwk:
                public = jwt.PyJWK(jwk).key
                if jwk["kty"] != "RSA" or public.key_size >= MIN_RSA_BITS:
                    keys[jsontext.dumps_sorted(jwk)] = SigningKey(
                        jwk.get("kid"), algorithms, public
                    )
    return keys


def peek(token: str) -> Unverified:
    """Only to choose the keys that it is checked against."""
    import jwt

    if len(token) > MAX_TOKEN:
        raise InvalidToken(f"is over {MAX_TOKEN} characters")
    try:
        parts = jwt.decode_complete(token, options={"verify_signature": False})
    except (jwt.PyJWTError, ValueError, TypeError, RecursionError):
        raise InvalidToken("is not a signed JWT") from None
    header, issuer = parts["header"], parts["payload"].get("iss")
    if not any(header.get("alg") in allowed for allowed in ALGORITHMS.values()):
        raise InvalidToken("is not signed with a public-key algorithm")
    if not isinstance(issuer, str):
        raise InvalidToken("names no issuer")
    return Unverified(issuer, header.get("kid"))


def verify(token: str, said: Unverified, keys: SigningKeys) -> tuple[Object, str] | None:
    """Its claims and its entry in `keys`, or None if none of them signed it.

    The audience is left to the caller, since it depends on the tenant and the path.
    """
    import jwt

    for entry, key in keys.items():
        if said.key_id not in (None, key.id):
            continue
        try:
            claims = jwt.decode(
                token,
                key.public,
                key.algorithms,
                {"require": ["exp", "aud"], "verify_aud": False},
                issuer=said.issuer,
                leeway=CLOCK_SKEW_SECONDS,
            )
        except (jwt.InvalidSignatureError, jwt.InvalidAlgorithmError, jwt.InvalidKeyError):
            continue
        except jwt.ExpiredSignatureError:
            raise InvalidToken("has expired") from None
        except jwt.ImmatureSignatureError:
            raise InvalidToken("is not valid yet") from None
        except jwt.MissingRequiredClaimError as error:
            raise InvalidToken(f"has no '{error.claim}' claim") from None
        except (jwt.PyJWTError, ValueError, TypeError, OverflowError):
            raise InvalidToken("has a malformed claim") from None
        if not all(_is_time(claims.get(name, 1)) for name in ("exp", "iat")):
            raise InvalidToken("has a malformed claim")
        if claims["exp"] <= time.time():
            raise InvalidToken("has expired")
        if "cnf" in claims:
            raise InvalidToken("is bound to a proof of possession, which Doorward cannot check")
        return claims, entry
    return None


def signed_claims(token: str, keys: SigningKeys) -> Object | None:
    """The claims of a correctly signed token, even if expired. Use them to name a sender only."""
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


def _is_time(value: object) -> bool:
    return isinstance(value, int | float) and 0 < value < 2**53
