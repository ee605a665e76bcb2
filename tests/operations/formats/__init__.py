"""What earlier releases stored: a folder for each, written by `make.py` with that release's code.

The folders hold no secret. Each is derived from a name, and put back when an archive is opened.
"""

import hashlib
import io
import lzma
import shlex
import sys
import tarfile
from pathlib import Path

from tests.servers import Scripted

FOLDER = Path(__file__).parent
RELEASES = sorted(path.parent for path in FOLDER.glob("*/policy.yaml"))
KEY_NAMES = ("digest", "django", "encryption", "signing")

TENANT = "acme"
AWKWARD = {"note": "ORD-1002 \0 \ud83d é", "n": 10**30}
PENDING, APPROVED, DENIED = ({"order": n, "amount": 1.5} for n in (1, 2, 3))


def secret(name):
    return hashlib.sha256(f"stored by an earlier release: {name}".encode()).hexdigest()


def agent_key(agent):
    return f"dwk_{secret(agent)[:48]}"


API_TOKEN = f"dwt_{secret('api')[:48]}"
VARIABLES = {name: secret(name) for name in ("SHOP_TOKEN", "OWN_TOKEN")}
CLUSTER_KEYS = {f"DOORWARD_{name.upper()}_KEY": secret(name) for name in KEY_NAMES}
_BLANKS = {secret(name).encode(): f"<{name} key>".ljust(64).encode() for name in KEY_NAMES}


def store(archive, target):
    for key, blank in _BLANKS.items():
        archive = archive.replace(key, blank)
    target.write_bytes(lzma.compress(archive))


def load(source):
    """The tar file, byte for byte as it was made."""
    archive = lzma.decompress(source.read_bytes())
    for key, blank in _BLANKS.items():
        archive = archive.replace(blank, key)
    return archive


def unpack(source, home):
    with tarfile.open(fileobj=io.BytesIO(load(source))) as archive:
        for member in archive:
            (path := home / member.name).parent.mkdir(0o700, parents=True, exist_ok=True)
            path.touch(0o600)
            path.write_bytes(archive.extractfile(member).read())


class Shop(Scripted):
    """A stdio server that is found on the PATH, so that a stored policy needs no path or port."""

    def __init__(self, folder):
        super().__init__(folder, "stdio")
        self.path, self._tokens = str(folder), folder / "tokens"
        command = shlex.join([sys.executable, *self.spec["args"]])
        note = f'echo "$SHOP_TOKEN" >> {shlex.quote(str(self._tokens))}'
        (program := folder / "shop-server").write_text(f"#!/bin/sh\n{note}\nexec {command}\n")
        program.chmod(0o700)

    def tokens(self):
        """The credentials that it has been started with."""
        return set(self._tokens.read_text().split())
