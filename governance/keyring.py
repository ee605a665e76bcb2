"""The installation's own secrets: files in its home, made on first use, readable by the owner.

A cluster has no common home, so it takes them from the environment and makes none.
"""

import os
import re
import secrets
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path

from django.conf import settings

from governance import system
from governance.errors import Problem

NAMES = ("digest", "django", "encryption", "signing")
ROTATING = ("encryption", "signing")

Ring = tuple[bytes, ...]


def variable(name: str) -> str:
    return f"DOORWARD_{name.upper()}_KEY"


def is_key(text: str) -> bool:
    """One key, or during a rotation several, of which the first is in use."""
    return bool(re.fullmatch(r"[0-9a-f]{64}(,[0-9a-f]{64})*", text))


def secret(home: Path, name: str) -> bytes:
    """The 32 random bytes that this installation now uses under `name`."""
    return ring(home, name)[0]


def ring(home: Path, name: str) -> Ring:
    """The key in use, then those that it replaced. A rotation counts at once, in every process."""
    if settings.CLUSTER or name not in ROTATING:
        return _fixed(home, name)
    with suppress(OSError, ValueError):
        return _parse(_path(home, name).read_text().strip())
    return from_file(home, name)


def held() -> frozenset[str]:
    """Every key in the home or the environment, as it is written there. This makes none."""
    folder = f"{settings.HOME}/keys"
    return _held(settings.HOME, tuple(_version(f"{folder}/{name}.key") for name in NAMES))


def _version(file: str) -> tuple[int, int] | None:
    try:
        facts = os.stat(file)  # noqa: PTH116 (it runs for each message, and a Path costs more)
    except OSError:
        return None
    return facts.st_ino, facts.st_mtime_ns


@lru_cache(maxsize=1)
def _held(home: Path, versions: object) -> frozenset[str]:
    texts = [os.environ.get(variable(name), "") for name in NAMES]
    for name in NAMES:
        with suppress(OSError, ValueError):
            texts.append(_path(home, name).read_text().strip())
    return frozenset(key for text in texts if is_key(text) for key in text.split(","))


@cache
def _fixed(home: Path, name: str) -> Ring:
    if not settings.CLUSTER:
        return from_file(home, name)
    if not is_key(given := os.environ.get(variable(name), "")):
        raise Problem(f"{variable(name)} must be 64 hex digits")
    return _parse(given)


def from_file(home: Path, name: str) -> Ring:
    path = _path(home, name)
    system.make_private_folder(home, parents=True)
    system.make_private_folder(path.parent)
    with system.lock(path.parent / ".lock"):
        if not path.exists():
            store(home, name, [secrets.token_bytes(32)])
    try:
        return _parse(path.read_text().strip())
    except ValueError:
        fault = f"{path} is damaged: it should hold 64 hex digits; restore it from a backup"
        raise Problem(fault) from None


def store(home: Path, name: str, keys: Iterable[bytes]) -> None:
    """Write and fsync the keys, since data sealed with a key that is then lost cannot be read."""
    path = _path(home, name)
    draft = system.touch_private(path.with_suffix(".new"))
    with draft.open("w") as file:
        file.write(as_text(keys))
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
    system.sync_folder(path.parent)


def as_text(keys: Iterable[bytes]) -> str:
    return ",".join(key.hex() for key in keys)


def _parse(text: str) -> Ring:
    if not is_key(text):
        raise ValueError
    return tuple(map(bytes.fromhex, text.split(",")))


def _path(home: Path, name: str) -> Path:
    return home / "keys" / f"{name}.key"
