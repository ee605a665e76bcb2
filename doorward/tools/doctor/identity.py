"""Each identity provider: for agents' access tokens, and for signing in to the console."""

from collections.abc import Iterator
from itertools import chain

from django.conf import settings

from doorward.tools.doctor import Diagnostic, fault, warning
from governance.identity import people, provider, signatures
from governance.policy.identity import IdentitySpec

MEND_ACCESS = "Check the issuer's spelling, and that this host can reach the provider."


def examine_all() -> Iterator[tuple[str, Iterator[Diagnostic]]]:
    identities = people.identities()
    issuers = [*(spec.issuer for spec in identities.values()), settings.OIDC_ISSUER]
    for issuer in filter(None, dict.fromkeys(issuers)):
        specs = {tenant: spec for tenant, spec in identities.items() if spec.issuer == issuer}
        yield issuer, chain(_address(), _tokens(issuer, specs), _console(issuer, specs))


def _address() -> Iterator[Diagnostic]:
    if not settings.PUBLIC_URL:
        yield warning(
            "DOORWARD_PUBLIC_URL is not set, so tokens must name where `serve` listens",
            "Set it to the address that clients and people use.",
        )


def _tokens(issuer: str, specs: dict[str, IdentitySpec]) -> Iterator[Diagnostic]:
    if not (spec := next((spec for spec in specs.values() if spec.agents), None)):
        return
    try:
        keys = signatures.read_keys(provider.key_set(issuer, spec.jwks_url))
    except provider.Unavailable as problem:
        yield fault(f"access tokens cannot be checked: {problem}", MEND_ACCESS)
        return
    if not keys:
        yield fault(
            "it publishes no key that can check a token",
            "Have it sign with an RSA key of 2048 bits or more, an EC key or an EdDSA key.",
        )


def _console(issuer: str, specs: dict[str, IdentitySpec]) -> Iterator[Diagnostic]:
    gives_roles = [tenant for tenant, spec in specs.items() if spec.roles]
    if issuer != settings.OIDC_ISSUER:
        if gives_roles:
            yield warning(
                f"{gives_roles[0]} maps its claims to roles, but nobody signs in through it",
                "Set DOORWARD_OIDC_ISSUER to it, with DOORWARD_OIDC_CLIENT_ID and its secret.",
            )
        return
    from doorward.console.sign_in.relying_party import checked_metadata

    try:
        checked_metadata(issuer)
    except provider.Unavailable as problem:
        yield fault(f"nobody can sign in through it: {problem}", MEND_ACCESS)
    if not gives_roles:
        yield fault(
            "no tenant maps its claims to roles, so whoever signs in through it is turned away",
            "Give a tenant an `identity` with this issuer and `roles`.",
        )
