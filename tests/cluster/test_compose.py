"""docker-compose.yml without a Docker engine: Compose reads it, and its commands run as processes.

Only addresses are changed: each host becomes loopback, and each port a free one.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests import stores
from tests.e2e.harness import eventually
from tests.e2e.harness.gateway import DOORWARD, NOT_INHERITED, ROOT
from tests.e2e.harness.tenant import Tenant

COMPOSE = shutil.which("docker-compose")
DOCKERFILE = (ROOT / "Dockerfile").read_text()
PLAIN = {name: value for name, value in os.environ.items() if not name.startswith(NOT_INHERITED)}

pytestmark = [
    stores.only_cluster,
    pytest.mark.skipif(
        not COMPOSE and not os.environ.get("DOORWARD_REQUIRE_COMPOSE"), reason="no docker-compose"
    ),
]


@pytest.fixture(scope="module")
def secrets():
    return subprocess.check_output([*DOORWARD, "cluster", "secrets"], env=PLAIN, text=True)


def config(folder, dotenv):
    shutil.copy(ROOT / "docker-compose.yml", folder)
    (folder / ".env").write_text(dotenv)
    command = [COMPOSE, "config", "--format", "json"]
    env = {"PATH": os.environ["PATH"], "HOME": str(folder)}
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)


def test_no_secret_has_a_default(secrets, tmp_path):
    lines = secrets.splitlines(keepends=True)
    assert len(lines) == 6
    for line in lines:
        refused = config(tmp_path, secrets.replace(line, ""))
        assert refused.returncode
        assert line.partition("=")[0] in refused.stderr


def test_only_the_gateway_is_published_and_nothing_of_ours_is_root(secrets, tmp_path):
    services = json.loads(config(tmp_path, secrets).stdout)["services"]
    published = {name: [p["host_ip"] for p in s.get("ports", [])] for name, s in services.items()}
    assert {name: on for name, on in published.items() if on} == {"gateway": ["127.0.0.1"]}
    assert re.findall(r"^USER (.*)", DOCKERFILE, re.MULTILINE) == ["10001"]
    assert not [name for name, service in services.items() if "user" in service]


class Host:
    """Does with processes what Compose does with containers."""

    def __init__(self, folder, services, stack):
        self.folder, self.services, self._stack = folder, services, stack
        self.postgres = stack.enter_context(
            stores.Postgres(services["postgres"]["environment"]["POSTGRES_PASSWORD"])
        )
        self.ports = {"5432": self.postgres.port}
        self.ports |= {"6379": stores.free_port(), "8000": stores.free_port()}
        self.url = f"http://127.0.0.1:{self.ports['8000']}"
        self.processes = {}

    def _local(self, text):
        text = re.sub(r"(?<=@)(postgres|redis)(?=:)|^0\.0\.0\.0$", "127.0.0.1", text)
        text = re.sub(r"\b(5432|6379|8000)\b", lambda port: str(self.ports[port[0]]), text)
        return text.replace("$$", "$")

    def _options(self, name):
        programs = [Path(sys.executable).parent, Path(stores.program("pg_isready")).parent]
        env = {k: self._local(v) for k, v in self.services[name]["environment"].items()}
        env["PATH"] = os.pathsep.join([*map(str, programs), PLAIN["PATH"]])
        env["DOORWARD_HOME"] = str(self.folder / name)
        return {"env": PLAIN | env, "cwd": self.folder}

    def _command(self, name, arguments):
        if name == "redis":
            return [*arguments, "--bind", "127.0.0.1", "--port", "6379"]
        return [*json.loads(re.search(r"^ENTRYPOINT (.*)", DOCKERFILE, re.M)[1]), *arguments]

    def is_healthy(self, name):
        kind, *command = map(self._local, self.services[name]["healthcheck"]["test"])
        shell = kind == "CMD-SHELL"
        done = subprocess.run(command, shell=shell, capture_output=True, **self._options(name))
        return done.returncode == 0

    async def up(self, name):
        if name == "postgres":  # The image's own entry point cannot be run here.
            self.processes[name] = None
            self.postgres.new_database(self.services[name]["environment"]["POSTGRES_DB"])
            return
        for needed, terms in self.services[name].get("depends_on", {}).items():
            if needed not in self.processes:
                await self.up(needed)
            if terms["condition"] == "service_healthy":
                await eventually(lambda needed=needed: self.is_healthy(needed))
            else:
                assert self.processes[needed].wait() == 0, self.log()
        self._start(name)

    def _start(self, name):
        command = [*map(self._local, self._command(name, self.services[name]["command"]))]
        with (self.folder / "log").open("a") as log:
            process = subprocess.Popen(command, stdout=log, stderr=log, **self._options(name))
        self.processes[name] = self._stack.enter_context(process)
        self._stack.callback(process.terminate)

    def run(self, *argv, stdin="", env=None):
        """As `docker compose exec gateway doorward …`."""
        command, options = self._command("gateway", argv), self._options("gateway")
        return subprocess.check_output(command, input=stdin, text=True, **options).strip()

    def log(self):
        return (self.folder / "log").read_text()


@pytest.mark.timeout(400)
async def test_its_commands_make_a_working_cluster(secrets, tmp_path, scripted):
    services = json.loads(config(tmp_path, secrets).stdout)["services"]
    checked = ["gateway", "jobs", "beat"]
    with ExitStack() as stack:
        host = Host(tmp_path, services, stack)
        assert not any(map(host.is_healthy, [*checked, "redis"]))
        for name in checked:
            await host.up(name)
        assert host.processes.keys() == services.keys()

        tenant = Tenant(SimpleNamespace(run=host.run, url=host.url))
        server = tenant.add_server("main", scripted("sse"))
        agent = tenant.add_agent(approval={"hold_seconds": 0, "decide_within_seconds": 1})
        for name in checked:
            await eventually(lambda name=name: host.is_healthy(name))
        assert (await agent.call("read", {"n": 1})).code is None
        assert (await agent.call("write")).code == "CONFIRMATION_REQUIRED"
        await eventually(lambda: tenant.records(event="approval.expired"))  # by the jobs
        assert server.calls() == [{"n": 1}]
        host.run("audit", "verify", tenant.name)
        assert f"{host.url}/admin/setup/" in host.log()

        for name in checked:
            host.processes[name].terminate()
        assert {host.processes[name].wait() for name in checked} <= {0, -15}
        assert "Traceback" not in host.log()
