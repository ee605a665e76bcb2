"""The installation's own secrets: files in its home, made on first use, readable by the owner.

A cluster has no common home, so it takes them from the environment and makes none.
"""

import os
import re
import secrets
from functools import cache
from pathlib import Path

from django.conf import settings
from filelock import FileLock

from governance.errors import Problem

NAMES = ("digest", "django", "encryption", "signing")


def variable(name: str) -> str:
    return f"DOORWARD_{name.upper()}_KEY"


def is_key(text: str) -> bool:
    return bool(re.fullmatch(r"[0-9a-f]{64}", text))


@cache
def secret(home: Path, name: str) -> bytes:
    """The 32 random bytes that this installation keeps under `name`."""
    if not settings.CLUSTER:
        return from_file(home, name)
    if not is_key(given := os.environ.get(variable(name), "")):
        raise Problem(f"{variable(name)} must be 64 hex digits")
    return bytes.fromhex(given)


def from_file(home: Path, name: str) -> bytes:
    folder = home / "keys"
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.mkdir(mode=0o700, exist_ok=True)
    path = folder / f"{name}.key"
    with FileLock(folder / ".lock", mode=0o600):
        if not path.exists():
            draft = path.with_suffix(".new")
            draft.touch(mode=0o600)
            with draft.open("w") as file:
                file.write(secrets.token_hex(32))
                file.flush()
                os.fsync(file.fileno())
            draft.rename(path)
        stored = path.read_bytes().strip()
    if not re.fullmatch(rb"[0-9a-f]{64}", stored):
        raise Problem(f"{path} is damaged: it should hold 64 hex digits; restore it from a backup")
    return bytes.fromhex(stored.decode())
