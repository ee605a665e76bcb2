"""The manual's blocks of commands, run. Those of getting-started.md and ci.md are in tests/e2e."""

import asyncio
import os
import re
import shlex
import subprocess
import sysconfig

import pytest

from tests.e2e.harness.agent import Agent
from tests.e2e.harness.gateway import Gateway
from tests.e2e.harness.tenant import Tenant
from tests.manual.pages import DOCS, README

pytestmark = pytest.mark.any_store

FILE = re.compile(r"\w+\.(checkpoint|jsonl|tar|yaml)")


async def test_the_readme_leads_to_a_read_that_passes_and_a_commit_that_waits(repository, tmp_path):
    (block,) = [block for block in README.fenced("sh") if "policy.yaml" in block]
    steps = re.sub(r"(?m)^(make install|doorward serve).*\n", "", block)
    with Gateway(tmp_path, store_seconds=30) as gateway:
        path = os.pathsep.join([sysconfig.get_path("scripts"), gateway.env["PATH"]])
        run = {"env": gateway.env | {"PATH": path}, "cwd": repository.path, "text": True}
        said = await asyncio.to_thread(subprocess.check_output, ["sh", "-ec", steps], **run)
        agent, here = Agent(gateway, said.split()[-1], "/mcp"), {"repo_path": repository.path}
        assert "Start" in (await agent.call("git__git_log", here)).text
        assert (await agent.call("git__git_reset", here)).code == "OUT_OF_SCOPE"
        me = Tenant(gateway)
        me.name = "me"
        commit = agent.call("git__git_commit", here | {"message": "Approved"})
        await asyncio.gather(commit, me.decide())
        assert repository.subjects() == ["Approved", "Start"]
        assert me.approver in gateway.run("audit", "export", "me")
        gateway.run("audit", "verify", "me")


@pytest.fixture(scope="module")
def acme(tmp_path_factory, http_shop):
    """The tenant of the examples, with a call on its record. A cluster rotates keys otherwise."""
    with Gateway(tmp_path_factory.mktemp("manual"), cluster=False, store_seconds=30) as gateway:
        tenant = Tenant(gateway)
        tenant.name = "acme"
        tenant.add_server("shop", http_shop)
        agent = tenant.add_agent("helpdesk").at("/mcp/shop")
        assert asyncio.run(agent.call("orders.get_order", {"order_id": "ORD-1001"})).code is None
        yield tenant


@pytest.mark.parametrize(
    ("page", "mark"),
    [
        ("audit.md", "audit checkpoint"),
        ("audit.md", "audit prune"),
        ("changing-policy.md", "suggest"),
        ("operations.md", "keyring rotate"),
        ("search.md", "context-cost"),
    ],
)
def test_a_block_runs_as_written(acme, tmp_path, page, mark):
    (block,) = [block for block in DOCS[page].fenced("sh") if f"doorward {mark}" in block]
    (tmp_path / "acme.checkpoint").write_text(acme.gateway.run("audit", "checkpoint", "acme"))
    revision = acme.records(event="call")[0]["policy_revision"]
    for line in block.replace("restore 41", f"restore {revision}").splitlines():
        words = shlex.split(line, comments=True)
        program, *argv = (tmp_path / word if FILE.fullmatch(word) else word for word in words)
        assert program == "doorward"
        if ">" in argv:
            argv[-1].write_text(acme.gateway.run(*argv[:-2]) + "\n")
        else:
            acme.gateway.run(*argv)
