"""Reading a cluster's settings from the environment."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qs, urlencode, urlsplit

from governance import keyring

ENGINE = "governance.db.postgresql"
CERT_REQS = (["required"], ["optional"], ["none"])
"""Celery takes a misspelt value for `none`."""


def database(url: str) -> dict[str, Any] | None:
    """Django's settings for a PostgreSQL URL, read as libpq reads it. None if it is not one."""
    from psycopg import ProgrammingError, conninfo  # slow to import, so not in embedded mode

    if not url.startswith(("postgres://", "postgresql://")):
        return None
    try:
        options = conninfo.conninfo_to_dict(url)
    except (ProgrammingError, UnicodeError):
        return None
    names = {"NAME": "dbname", "USER": "user", "PASSWORD": "password", "HOST": "host"}
    named = {name: options.pop(key, "") for name, key in (names | {"PORT": "port"}).items()}
    if not 0 < len(str(named["NAME"])) < 64:
        return None
    return {"ENGINE": ENGINE, "OPTIONS": options, "DISABLE_SERVER_SIDE_CURSORS": True, **named}


def verifying(url: str) -> str:
    """A Redis URL that has every client check the server's certificate and name.

    Left to their defaults, Celery checks neither, and redis-py before 6 not the name.
    """
    if not _is_redis(url) or (parts := urlsplit(url)).scheme != "rediss":
        return url
    given = parse_qs(parts.query)
    waived = given.get("ssl_cert_reqs") == ["none"]
    checks = {"ssl_cert_reqs": "required", "ssl_check_hostname": "false" if waived else "true"}
    added = urlencode({name: value for name, value in checks.items() if name not in given})
    return parts._replace(query="&".join(filter(None, [parts.query, added]))).geturl()


def faults(environ: Mapping[str, str]) -> list[str]:
    """Why this environment cannot run a cluster. The messages quote no value, as all are secret."""
    found = []
    if not database(environ.get("DATABASE_URL", "")):
        found.append("DATABASE_URL must be postgresql://USER:PASSWORD@HOST[:PORT]/DATABASE")
    if not _is_redis(url := environ.get("REDIS_URL", "")):
        found.append("REDIS_URL must be redis://[:PASSWORD@]HOST[:PORT][/NUMBER], or rediss://")
    elif parse_qs(urlsplit(url).query).get("ssl_cert_reqs", ["required"]) not in CERT_REQS:
        found.append("REDIS_URL may have one ssl_cert_reqs: required, optional or none")
    for name in keyring.NAMES:
        if not keyring.is_key(environ.get(variable := keyring.variable(name), "")):
            found.append(f"{variable} must be 64 hex digits; `doorward cluster secrets` makes it")
    return found


def _is_redis(url: str) -> bool:
    try:
        parts = urlsplit(url)
        number = parts.path.removeprefix("/") or "0"
        addressed = bool(parts.hostname) and parts.port != 0
        return parts.scheme in ("redis", "rediss") and addressed and number.isdecimal()
    except ValueError:
        return False
