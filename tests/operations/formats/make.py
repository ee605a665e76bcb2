"""Add the folder of a release, by running that release. It needs PostgreSQL.

git worktree add ../released COMMIT
python -m tests.operations.formats.make ../released 0.1.0
"""

import asyncio
import io
import os
import re
import subprocess
import sys
import tarfile
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from tests import stores
from tests.e2e.harness.agent import Agent
from tests.operations import formats
from tests.operations.formats import TENANT

POLICY = """\
version: 1
tenants:
  acme:
    budgets: [{requests: 100000, per: day}]
    pii_patterns: {BADGE: "B-[0-9]{6}"}
    servers:
      main:
        command: shop-server
        env: {SHOP_TOKEN: "${SHOP_TOKEN}"}
      locked:
        command: shop-server
        env: {SHOP_TOKEN: "${SHOP_TOKEN}"}
        lockfile: ${LOCKFILE}
    policies:
      support:
        allow: ["main/*", "locked/*"]
        deny: [locked/write]
        rate_limits: [{calls: 100, seconds: 60}]
        approval: {hold_seconds: 0, use_within_seconds: 3600, owner_may_approve: false}
    agents:
      helpdesk: {policy: support, owner: olga}
      granted:
        policy: support
        credentials:
          main: {env: {SHOP_TOKEN: "${OWN_TOKEN}"}}
      retired: {policy: support}
"""
MAIN = """
import os, secrets, sys
sys.path.insert(0, sys.argv.pop(1))
if token := os.environ.get("NEXT_TOKEN"):
    secrets.token_hex = lambda size, real=secrets.token_hex: token[4:] if size == 24 else real(size)
from doorward.cli import main
main()
"""


class Release:
    def __init__(self, source, folder, shop):
        self._command, self._folder = [sys.executable, "-c", MAIN, source.resolve()], folder
        self.home = folder / "home"
        self.env = formats.VARIABLES | {
            "DOORWARD_HOME": str(self.home),
            "LOGNAME": "operator",
            "PATH": os.pathsep.join([shop.path, os.environ["PATH"]]),
        }
        (self.home / "keys").mkdir(parents=True)
        for name in formats.KEY_NAMES:
            (self.home / "keys" / f"{name}.key").write_text(formats.secret(name))

    def run(self, *argv, stdin=None, **env):
        options = {"cwd": self._folder, "env": self.env | env, "stdin": stdin, "text": True}
        return subprocess.check_output([*self._command, *argv], **options)

    @contextmanager
    def serving(self):
        command = [*self._command, "serve", "--port", "0"]
        with subprocess.Popen(command, env=self.env, stdout=subprocess.PIPE, text=True) as process:
            try:
                self.url = re.search(r"http://\S+", process.stdout.readline())[0]
                yield
            finally:
                process.terminate()

    def call(self, agent, tool, arguments):
        return asyncio.run(Agent(self, formats.agent_key(agent)).call(tool, arguments))

    def decide(self, agent, arguments, verdict, *options):
        id = self.call(agent, "write", arguments).details["approval_id"]
        self.run("approvals", verdict, id, "--as", "ann", *options)


def set_up(release, folder):
    (folder / "policy.yaml").write_text(POLICY)
    release.run("pin", "--", "shop-server")
    with (folder / "doorward.lock.json").open() as lockfile:  # Its path is stored, and in full.
        release.run("apply", "policy.yaml", stdin=lockfile, LOCKFILE="/dev/stdin")
    release.run("sync", f"{TENANT}/main", "--approve")
    release.run("sync", f"{TENANT}/locked")
    for agent in ("helpdesk", "granted", "retired"):
        release.run("key", "create", f"{TENANT}/{agent}", NEXT_TOKEN=formats.agent_key(agent))
    release.run("key", "revoke", f"{TENANT}/retired")
    release.run("user", "add", "ann", "--tenant", TENANT, "--role", "admin")
    release.run("token", "create", "ann", NEXT_TOKEN=formats.API_TOKEN)


def use(release):
    """The chain starts at a cut, and holds an approval of each kind."""
    time.sleep(1)
    release.run("audit", "prune", "--older-than", "1s")
    with release.serving():
        assert release.call("helpdesk", "read", formats.AWKWARD).code is None
        release.decide("granted", {"order": 0}, "approve", "--grant", "8h")
        assert release.call("granted", "write", {"order": 0}).code is None
        release.decide("helpdesk", formats.APPROVED, "approve")
        release.decide("helpdesk", formats.DENIED, "deny", "--reason", "Not this one.")
        assert release.call("helpdesk", "write", formats.PENDING).code == "CONFIRMATION_REQUIRED"


def keep(release, folder, target):
    for name in ("policy.yaml", "doorward.lock.json"):
        (target / name).write_bytes((folder / name).read_bytes())
    (target / "export.yaml").write_text(release.run("export"))
    (target / "checkpoint.json").write_text(release.run("audit", "checkpoint", TENANT))
    (target / "trail.jsonl").write_text(release.run("audit", "export", TENANT))
    formats.store(packed(release.home), target / "home.tar.xz")
    release.run("backup", "backup.tar")
    formats.store((folder / "backup.tar").read_bytes(), target / "backup.tar.xz")
    with stores.Postgres() as postgres, stores.Redis() as redis:
        cluster = stores.environment(postgres, redis) | formats.CLUSTER_KEYS
        cluster["DOORWARD_HOME"] = str(folder / "worker")
        release.run("cluster", "move", release.home, **cluster)
        release.run("backup", "cluster.tar", **cluster)
    formats.store((folder / "cluster.tar").read_bytes(), target / "cluster-backup.tar.xz")


def packed(home):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as archive:
        for path in sorted(filter(Path.is_file, home.rglob("*"))):
            member = tarfile.TarInfo(str(path.relative_to(home)))
            member.size = len(content := path.read_bytes())
            archive.addfile(member, io.BytesIO(content))
    return file.getvalue()


def main(source, name):
    (target := formats.FOLDER / name).mkdir()
    with tempfile.TemporaryDirectory() as work, tempfile.TemporaryDirectory() as served:
        release = Release(Path(source), folder := Path(work), formats.Shop(Path(served)))
        set_up(release, folder)
        use(release)
        keep(release, folder, target)


if __name__ == "__main__":
    main(*sys.argv[1:])
