"""Through a running gateway, with a server whose root holds Doorward's home."""

import json
import sys
from pathlib import Path

import psutil
import pytest

from tests.e2e.harness import eventually
from tests.e2e.harness.gateway import Gateway
from tests.e2e.harness.tenant import Tenant
from tests.operations.test_doctor import said
from tests.sandbox.machine import MECHANISMS, require
from tests.servers import scripted as scripted_module

pytestmark = [pytest.mark.any_store, pytest.mark.promise(6)]

SHELL = Path(scripted_module.__file__).with_name("shell.py")
confined = pytest.mark.parametrize("gateway", MECHANISMS, indirect=True)
unconfined = pytest.mark.parametrize("gateway", ["off"], indirect=True)


@pytest.fixture(scope="module")
def gateway(request, tmp_path_factory):
    if request.param != "off":
        require(request.param)
    made = Gateway(tmp_path_factory.mktemp("gateway"), cluster=False, store_seconds=30)
    made.env["DOORWARD_SANDBOX"] = request.param
    with made:
        yield made


def shell_agent(tenant, **settings):
    spec = {"command": sys.executable, "args": [str(SHELL), str(tenant.gateway.home.parent)]}
    tenant.add_server("main", spec, **settings)
    return tenant.add_agent(read_only="*", inspection={"secrets": "ignore"})


async def ended(process):
    def is_gone():
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    await eventually(is_gone)


async def run(agent, command):
    return (await agent.call("run", {"command": command})).text


@confined
async def test_a_server_reads_what_is_beside_the_home_and_nothing_of_doorwards(gateway, tenant):
    (gateway.home.parent / "notes.txt").write_text("Open at nine.")
    agent = shell_agent(tenant)
    assert (await agent.call("read", {"path": "notes.txt"})).text == "Open at nine."
    assert (await agent.call("read", {"path": "home/keys/encryption.key"})).result["isError"]
    for path in (gateway.home / "doorward.sqlite3", f"/proc/{gateway.pid}/environ"):
        assert await run(agent, f"head -c 6 {path}") == "1 "
    assert await run(agent, f"true >> {gateway.home}/doorward.sqlite3") == "2 "
    assert tenant.endings() == ["ok", "error", "ok", "ok", "ok"]


@confined
async def test_a_new_sandbox_binds_the_next_call_and_leaves_no_folder(tenant, tmp_path):
    for name in ("listed", "unlisted"):
        (tmp_path / name).write_text(name)
    read = f"cat {tmp_path}/listed {tmp_path}/unlisted"
    assert await run(shell_agent(tenant), read) == "0 listedunlisted"
    agent = shell_agent(tenant, sandbox={"read": [str(tmp_path / "listed")], "network": False})
    assert await run(agent, read) == "1 listed"
    temporary = Path((await run(agent, "mktemp")).split()[1])
    assert temporary.parent.exists()
    tenant.spec["servers"] = {}
    tenant.apply()
    await eventually(lambda: not temporary.parent.exists())


@confined
async def test_a_server_that_outstays_its_input_has_time_to_save(tenant, scripted, tmp_path):
    spec = scripted("stdio").spec
    script = f"trap 'sleep 0.1; touch {tmp_path}/saved-$$; exit' TERM; \"$@\"; sleep 60 & wait"
    args = ["-c", script, "sh", spec["command"], *spec["args"]]
    tenant.add_server("main", {"command": "sh", "args": args})
    revealed = await tenant.add_agent().call("read", {"reveal": True})
    shell = psutil.Process(json.loads(revealed.text)["pid"]).parent()
    tenant.spec["servers"] = {}
    tenant.apply()
    await ended(shell)
    assert (tmp_path / f"saved-{shell.pid}").exists()


async def test_a_server_ends_when_the_gateway_is_killed(mechanism, scripted, tmp_path):
    own = Gateway(tmp_path, cluster=False)
    own.env |= {"DOORWARD_SANDBOX": mechanism, "TMPDIR": str(tmp_path)}
    with own:
        (tenant := Tenant(own)).add_server("main", scripted("stdio"))
        revealed = await tenant.add_agent().call("read", {"reveal": True})
        server = psutil.Process(json.loads(revealed.text)["pid"])
        psutil.Process(own.pid).kill()
        await ended(server)


@confined
def test_doctor_says_what_remains_and_why_a_server_does_not_start(gateway, tenant):
    (script := gateway.home / "server.py").touch()
    tenant.spec["servers"] = {
        "inside": {"command": sys.executable, "args": [str(script)]},
        "narrow": {"command": "true", "sandbox": {"write": "/no/such/folder"}},
        "open": {"command": "true", "sandbox": "off"},
    }
    tenant.apply()
    ran, of = gateway.attempt("doctor"), f"server {tenant.name}"
    assert "out of DOORWARD_HOME" in said(ran, f"fault {of}/inside")
    assert "/no/such/folder, which does not exist" in said(ran, f"fault {of}/narrow")
    said(ran, f"warning {of}/open: its sandbox is off")
    if gateway.env["DOORWARD_SANDBOX"] == "landlock":
        assert str(gateway.home.parent) in said(ran, "warning sandbox: under Landlock alone")
    else:
        assert "Landlock alone" not in ran.out
    misspelt = gateway.attempt("doctor", env={"DOORWARD_SANDBOX": "of"})
    said(misspelt, "fault sandbox: DOORWARD_SANDBOX must be auto")


@pytest.mark.promise(7)
@pytest.mark.parametrize("gateway", ["bubblewrap"], indirect=True)
async def test_with_its_sandbox_off_keys_are_scrubbed_through_a_rotation(gateway, tenant):
    agent = shell_agent(tenant, sandbox="off", env={"KEYS": str(gateway.home / "keys")})
    assert (await agent.call("read", {"path": "home/keys/digest.key"})).code == "PROTECTED_PATH"
    process = await run(agent, "echo $PPID")
    gateway.run("keyring", "rotate", "encryption")
    answer = await run(agent, "cat $KEYS/*.key")
    keys = ",".join(path.read_text() for path in gateway.home.glob("keys/*.key")).split(",")
    assert answer.count("[REDACTED:CREDENTIAL") == len(keys) > 2
    assert [key for key in keys if key in answer] == []
    assert await run(agent, "echo $PPID") == process


@unconfined
@pytest.mark.parametrize("mode", ["enforce", "monitor"])
async def test_unconfined_a_call_that_names_the_home_is_not_sent(gateway, tenant, scripted, mode):
    server = tenant.add_server("main", scripted("stdio"))
    tenant.add_server("remote", scripted("json"))
    agent, key = tenant.add_agent(mode=mode), gateway.home / "keys/encryption.key"
    assert (await agent.call("read", {"paths": [{"at": str(key)}]})).code == "PROTECTED_PATH"
    refused = await agent.request("resources/read", {"uri": key.as_uri()})
    assert refused.json["error"]["data"]["error"] == "PROTECTED_PATH"
    assert server.calls() == server.received("resources/read") == []
    assert (await agent.call("read", {"path": f"{gateway.home}-not"})).code is None
    assert (await agent.at("/mcp/remote").call("read", {"path": str(key)})).code is None
    said(gateway.attempt("doctor"), "warning sandbox: nothing confines a stdio server")
