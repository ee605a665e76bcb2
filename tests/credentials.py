"""Credentials that look real and open nothing, assembled here so that none stands in the source."""

import base64
import json
import random
import string
import textwrap
import zlib

BASE62 = string.digits + string.ascii_uppercase + string.ascii_lowercase
BASE32 = string.ascii_uppercase + "234567"
BASE64 = BASE62 + "+/"
URLSAFE = BASE62 + "-_"
HEX = "0123456789abcdef"


def checksummed(body):
    """The body and its CRC-32 in base 62, as GitHub and npm end a token."""
    crc = zlib.crc32(body.encode())
    return body + "".join(BASE62[crc // 62**place % 62] for place in reversed(range(6)))


def jwt(claims, signature):
    parts = [json.dumps(part).encode() for part in ({"alg": "HS256", "typ": "JWT"}, claims)]
    return ".".join([*(base64.urlsafe_b64encode(p).decode().rstrip("=") for p in parts), signature])


def pem(body, kind="RSA PRIVATE KEY"):
    return "\n".join([f"-----BEGIN {kind}-----", *textwrap.wrap(body, 64), f"-----END {kind}-----"])


# Each is given `r(length, alphabet)`, which draws random characters.
_BARE = {
    "aws": lambda r: "AKIA" + r(16, BASE32),
    "github": lambda r: "ghp_" + checksummed(r(30)),
    "github-fine-grained": lambda r: f"github_pat_11{r(20)}_{r(59)}",
    "gitlab": lambda r: "glpat-" + r(20),
    "slack": lambda r: f"xoxb-{r(12, string.digits)}-{r(13, string.digits)}-{r(24)}",
    "slack-webhook": lambda r: (
        f"https://hooks.slack.com/services/T{r(9, BASE32)}/B{r(10, BASE32)}/{r(24)}"
    ),
    "openai": lambda r: f"sk-proj-{r(74, URLSAFE)}T3BlbkFJ{r(73, URLSAFE)}A",
    "anthropic": lambda r: f"sk-ant-api03-{r(93, URLSAFE)}AA",
    "google": lambda r: "AIzaSy" + r(33),
    "stripe": lambda r: "sk_live_" + r(24),
    "npm": lambda r: "npm_" + checksummed(r(30)),
    "pypi": lambda r: "pypi-AgEIcHlwaS5vcmc" + r(150),
    "huggingface": lambda r: "hf_" + r(34, string.ascii_letters),
    "sendgrid": lambda r: f"SG.{r(22)}.{r(43)}",
    "twilio": lambda r: "SK" + r(32, HEX),
    "shopify": lambda r: "shpat_" + r(32, HEX),
    "digitalocean": lambda r: "dop_v1_" + r(64, HEX),
    "doorward": lambda r: "dwk_" + r(48, HEX),
    "jwt": lambda r: jwt({"sub": r(8), "scope": "orders"}, r(43)),
    "private-key": lambda r: pem("MIIE" + r(600, BASE64)),
}
# Secrets that only their surroundings give away: the text, and the secret to put in it.
_IN_CONTEXT = {
    "aws-secret": ("aws_secret_access_key = {}", lambda r: r(40, BASE64)),
    "azure": ("AccountName=shop;AccountKey={}", lambda r: r(86, BASE64) + "=="),
    "connection-string": ("postgres://shop:{}@db.internal:5432/orders", lambda r: r(16)),
    "authorization": ("Authorization: Bearer {}", lambda r: r(40)),
}
KINDS = (*_BARE, *_IN_CONTEXT)


def secret_of(kind, seed=0):
    """The part of `fake(kind, seed)` that must not be seen."""
    rng = random.Random(f"{kind}:{seed}")
    build = _BARE.get(kind) or _IN_CONTEXT[kind][1]
    return build(lambda length, alphabet=BASE62: "".join(rng.choices(alphabet, k=length)))


def fake(kind, seed=0):
    """A credential as it would leak; the same one for the same seed."""
    text = _IN_CONTEXT[kind][0] if kind in _IN_CONTEXT else "{}"
    return text.format(secret_of(kind, seed))
