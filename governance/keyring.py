"""The installation's own secrets: files in its home, made on first use, readable by the owner."""

import os
import secrets
from functools import cache
from pathlib import Path

from filelock import FileLock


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
        return bytes.fromhex(path.read_text())
