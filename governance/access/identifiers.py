"""The identifying claims of a token, stored so that one person's accounts can be matched."""

from typing import Literal, TypedDict

from governance.jsontext import Object
from governance.policy.identity import MAX_SUBJECT, IdentitySpec, values_of

Source = Literal["token", "sign_in"]

ID_TOKEN_SUB = "id_token.sub"
NAME_CLAIMS = ("sub", "uid", "email", "preferred_username", "upn", "unique_name")
CLIENT_CLAIMS = ("client_id", "cid", "azp", "appid")


class Identifiers(TypedDict, total=False):
    sub: str
    unique: dict[str, str]
    """By claim. A person has one value of each, in every kind of token."""
    names: list[str]
    """Their other names and addresses, some of which they may have chosen themselves."""
    is_service: bool


def read(spec: IdentitySpec, claims: Object, source: Source) -> Identifiers:
    sub = _single(claims, "sub")
    # Entra's `sub` differs for each application, and its `oid` does not.
    trusted = sorted({"oid", spec.subject_claim, spec.name_claim} - {"sub"})
    unique = {name: _single(claims, name) for name in trusted}
    unique[ID_TOKEN_SUB] = sub if source == "sign_in" else _okta_user_id(claims)
    return Identifiers(
        sub=sub,
        unique={name: value for name, value in unique.items() if value},
        names=sorted({_single(claims, name) for name in NAME_CLAIMS} - {""}),
        is_service=source == "token" and _is_service(claims, sub),
    )


def _okta_user_id(claims: Object) -> str:
    """Okta's access tokens have the login as `sub`, and the `sub` of its ID tokens as `uid`.

    Other providers mean other things by `uid`.
    """
    uid = _single(claims, "uid")
    return uid if "cid" in claims or uid.startswith("00u") else ""


def _is_service(claims: Object, sub: str) -> bool:
    """By client credentials, the subject is the client. Auth0 adds a suffix."""
    clients = {_single(claims, name) for name in CLIENT_CLAIMS} - {""}
    return sub.removesuffix("@clients") in clients


def _single(claims: Object, name: str) -> str:
    match values_of(claims, name):
        case [value] if len(value) <= MAX_SUBJECT and value.isprintable():
            return value
    return ""
