"""Symmetric signatures, as Standard Webhooks specifies them."""

import base64
import hmac
import time

from governance import vault
from governance.errors import Problem

PREFIX = "whsec_"


def tenant_secret(tenant: str) -> str:
    """Signs for every webhook of this tenant that has no `secret` of its own."""
    return PREFIX + base64.b64encode(bytes.fromhex(vault.mac("webhook", tenant))).decode()


def key_of(secret: str) -> bytes:
    try:
        key = base64.b64decode(secret.removeprefix(PREFIX), validate=True)
    except ValueError:
        key = b""
    if not secret.startswith(PREFIX) or not 24 <= len(key) <= 64:
        raise Problem(f"a secret is {PREFIX} and then 24 to 64 random bytes in base64")
    return key


def signed_headers(secret: str, id: str, body: bytes) -> dict[str, str]:
    now = str(int(time.time()))
    signature = hmac.digest(key_of(secret), f"{id}.{now}.".encode() + body, "sha256")
    return {
        "webhook-id": id,
        "webhook-timestamp": now,
        "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
    }
