"""The installation's own secrets: files in its home, made on first use, readable by the owner."""

import os
import re
import secrets
from functools import cache
from pathlib import Path

from filelock import FileLock

from governance.errors import Problem


@cache
def secret(home: Path, name: str) -> bytes:
    """The 32 random bytes that this installation keeps under `name`."""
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
