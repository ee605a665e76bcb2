"""The commands in docs/ci.md, run as they are written."""

import json
import os
import re
import shutil
import subprocess
import sysconfig

import pytest
from ruamel.yaml import YAML

from tests.e2e.harness.gateway import ROOT
from tests.servers import READ
from tests.servers.paged import paged

pytestmark = pytest.mark.any_store


def example(holding):
    blocks = re.findall(r"```\w+\n(.*?)```", (ROOT / "docs/ci.md").read_text(), re.DOTALL)
    return next(block for block in blocks if holding in block)


@pytest.fixture
def shell(tmp_path):
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    usual = {"PATH": path, "DOORWARD_HOME": str(tmp_path / "home")}
    return lambda script, **env: (
        subprocess.run(["sh", "-ec", script], cwd=tmp_path, env=usual | env).returncode
    )


def test_the_actions_job_fails_on_a_change_and_still_writes_alerts(shell, tmp_path):
    steps = YAML(typ="safe").load(example("jobs:"))["jobs"]["tools"]["steps"]
    show, write = (step["run"] for step in steps if step.get("run", "").startswith("doorward"))
    assert shell(example("doorward pin")) == 0
    assert shell(show.replace("UTC", "Asia/Tokyo")) == 1
    assert shell(write.replace("UTC", "Asia/Tokyo")) == 0
    (run,) = json.loads((tmp_path / "doorward.sarif").read_text())["runs"]
    assert [result["ruleId"] for result in run["results"]] == ["pin.changed"] * 2
    assert not (tmp_path / "home").exists()


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
def test_the_curl_call_reads_the_server_now(shell, tmp_path, gateway, tenant, scripted):
    server = tenant.add_server("shop", scripted("stdio"))
    tenant.add_user(name := f"ci-of-{tenant.name}", "ci")
    env = {"DOORWARD_URL": gateway.url, "DOORWARD_TOKEN": gateway.run("token", "create", name)}
    call = example("curl").replace("acme", tenant.name)
    assert shell(call, **env) == 0
    server.offer(READ)
    assert shell(call, **env) == 1
    assert json.loads((tmp_path / "report.json").read_text())["removed"] == ["write"]


async def test_pin_sync_and_the_api_agree_on_a_list_that_depends_on_the_client(
    gateway, tenant, tmp_path
):
    with paged(tmp_path) as server:
        tenant.add_server("main", server)
        gateway.run("pin", server.spec["url"], "--out", lock := tmp_path / "lock.json")
        assert '"sample"' in lock.read_text()

        async def check(**body):
            body["server"] = f"{tenant.name}/main"
            return (await tenant.api("POST", "pins/check", body)).json

        assert (await check())["ok"]
        assert (await check(lockfile=lock.read_text()))["ok"]
        server.pages.fault = "stuck"
        report = await check()
        assert (report["ok"], report["removed"]) == (False, [])
        assert "never advances" in report["gaps"][0]
