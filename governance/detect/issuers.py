"""Tokens that name their issuer in a prefix."""

from collections.abc import Callable
from typing import NamedTuple

from governance.detect import examples
from governance.detect.base import CRITICAL, WARNING, Rule

_ALNUM = "[A-Za-z0-9]"
_URLSAFE = r"[\w-]"
_HEX = "[0-9a-f]"

JWT_FORM = r"ey[JA][\w-]{10,}\.e[wy][\w-]+\.[\w-]*"


class Token(NamedTuple):
    prefixes: str
    """Literals, with spaces between them."""
    body: str
    grade: Callable[[bytes], str | None] = examples.token


def _rule(name: str, summary: str, gap: str, severity: str = CRITICAL) -> Rule:
    return Rule(f"secret.{name}", "secret", severity, summary, gap)


AWS = _rule(
    "aws",
    "An AWS access key id, or a secret key or session token beside its name or key id.",
    "A secret key on its own has no format to know it by.",
)

TOKENS: dict[Rule, tuple[Token, ...]] = {
    AWS: (Token("AKIA ASIA ABIA ACCA", r"[A-Z0-9]{16}\b"),),
    _rule("github", "A GitHub token, classic or fine-grained.", "Tokens from before 2021."): (
        Token("ghp_ gho_ ghu_ ghs_ ghr_", _ALNUM + "{30,}", examples.checksummed),
        Token("github_pat_", r"\w{36,}"),
    ),
    _rule("gitlab", "A GitLab access, deploy, runner or job token.", "Custom prefixes."): (
        Token(
            "glpat- gldt- glrt- glrtr- glcbt- glptt- glft- gloas- glimt- glagent- glsoat-",
            _URLSAFE + r"{20,}(?:\.[0-9a-z]{2}\.[0-9a-z]{9})?",
        ),
    ),
    _rule("slack", "A Slack token or webhook address.", "Signing secrets."): (
        Token("xoxb- xoxp- xoxa- xoxr- xoxs- xoxc- xoxe- xapp-", r"\d[A-Za-z0-9-]{18,}"),
        Token(
            "hooks.slack.com/services/ hooks.slack.com/workflows/ hooks.slack.com/triggers/",
            rf"(?:[A-Z0-9]+/){{2,3}}{_ALNUM}{{20,}}",
        ),
    ),
    _rule("openai", "An OpenAI key.", "Other issuers' `sk-` keys are reported as OpenAI's."): (
        Token("sk-proj- sk-svcacct- sk-admin- sk-None-", _URLSAFE + "{20,}"),
        Token("sk-", _ALNUM + "{32,}"),
    ),
    _rule("anthropic", "An Anthropic key or OAuth token.", "One cut short."): (
        Token("sk-ant-", _URLSAFE + "{24,}"),
    ),
    _rule(
        "google",
        "A Google API key, OAuth client secret or access token.",
        "A key that a web page publishes on purpose is reported too.",
    ): (
        Token("AIza", _URLSAFE + r"{35}(?:\b|-)"),
        Token("GOCSPX-", _URLSAFE + "{24,}"),
        Token("ya29.", r"(?:[a-z]\.)?[\w-]{30,}"),
    ),
    _rule(
        "stripe",
        "A Stripe secret, restricted or webhook key. A test-mode key is a warning.",
        "Publishable keys are not secrets, and are left.",
    ): (
        Token("sk_live_ rk_live_ whsec_", _ALNUM + "{16,}"),
        Token("sk_test_ rk_test_", _ALNUM + "{16,}", lambda b: examples.token(b) and WARNING),
    ),
    _rule(
        "registry",
        "A token for npm, PyPI, RubyGems, Docker Hub or Hugging Face.",
        "npm's old tokens, which are UUIDs.",
    ): (
        Token("npm_", _ALNUM + "{36,}", examples.checksummed),
        Token("pypi-AgE", _URLSAFE + "{50,}"),
        Token("rubygems_", _HEX + "{48}"),
        Token("dckr_pat_ dckr_oat_", _URLSAFE + "{27,}"),
        Token("hf_", _ALNUM + r"{34,40}\b"),
    ),
    _rule(
        "service",
        "A key for SendGrid, Twilio, Shopify, DigitalOcean, Vault, Databricks, Linear, Notion,"
        " Grafana, Supabase, Groq, xAI, OpenRouter, Perplexity or Replicate, or an age identity.",
        "Issuers that are not listed.",
    ): (
        Token("SG.", rf"{_URLSAFE}{{20,24}}\.{_URLSAFE}{{40,}}"),
        Token("SK dapi", _HEX + r"{32}\b"),
        Token("shpat_ shpca_ shppa_ shpss_", "[0-9a-fA-F]{32,}"),
        Token("dop_v1_ doo_v1_ dor_v1_ sk-or-v1- sbp_", _HEX + "{40,}"),
        Token("hvs. hvb. glsa_ sb_secret_", _URLSAFE + "{24,}", examples.opaque),
        Token("lin_api_ ntn_ gsk_ xai- pplx- r8_ AGE-SECRET-KEY-1", _ALNUM + "{37,}"),
    ),
    _rule(
        "doorward",
        "An agent's key or an API token of Doorward's own.",
        "Confirmation tokens are meant for the agent, and are left.",
    ): (Token("dwk_ dwt_", _ALNUM + "{40,}"),),
}
