"""`doctor` on a sound installation, and on one with each kind of fault."""

import secrets
import sqlite3
import sys
from contextlib import closing

import pytest

from tests import stores
from tests.e2e.harness.gateway import Gateway
from tests.e2e.harness.tenant import Tenant


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    with Gateway(tmp_path_factory.mktemp("gateway"), cluster=False) as running:
        yield running


def said(ran, start):
    """What it says in the one line that starts so, with the line of advice under it."""
    lines = [" ".join(line.split()) for line in ran.out.splitlines()]
    found = [at for at, line in enumerate(lines) if line.startswith(start)]
    assert len(found) == 1, ran
    return " ".join(lines[found[0] : found[0] + 2])


@pytest.mark.any_store
def test_a_sound_installation_passes_and_no_record_is_written(gateway, tenant, agent):
    tenant.add_user("ada", "approver")
    before, ran = tenant.trail(), gateway.attempt("doctor")
    assert (ran.code, tenant.trail()) == (0, before)
    for part in ("settings", "database", "keys", "approvals", f"server {tenant.name}/main"):
        said(ran, f"ok {part}")


@pytest.mark.any_store
def test_each_server_that_cannot_be_used_gets_its_own_advice(gateway, tenant, scripted):
    (stopped := scripted("json")).close()
    secret = tenant.variables["SHOP_TOKEN"] = secrets.token_hex(16)
    dying = "import os, sys; sys.exit('bad token ' + os.environ['TOKEN'])"
    tenant.spec["servers"] = {
        "stopped": stopped.spec,
        "absent": {"command": "/nowhere/mcp-server"},
        "dying": {
            "command": sys.executable,
            "args": ["-c", dying],
            "env": {"TOKEN": "${SHOP_TOKEN}"},
        },
    }
    tenant.add_server("unreviewed", scripted("json"), approve=False)
    ran, of = gateway.attempt("doctor"), f"server {tenant.name}"
    assert ran.code == 1
    assert "Start it, and check its `url`" in said(ran, f"fault {of}/stopped")
    assert "Install it" in said(ran, f"fault {of}/absent")
    assert "bad token" in said(ran, f"fault {of}/dying")
    assert f"doorward sync {tenant.name}/unreviewed" in said(ran, f"warning {of}/unreviewed")
    assert secret not in ran.out + ran.err


@pytest.mark.any_store
def test_it_warns_of_no_version_a_relative_path_and_relayed_roots(
    gateway, tenant, scripted, tmp_path
):
    spec = scripted("stdio").spec  # It stands in for npx, so that nothing is fetched.
    (npx := tmp_path / "npx").write_text(
        f"#!/bin/sh\nexec {spec['command']} {' '.join(spec['args'])}"
    )
    npx.chmod(0o700)
    package = "@modelcontextprotocol/server-filesystem"
    args, env = ["-y", package, "./no-such-notes"], {"STORE": "../store.json"}
    tenant.add_server("loose", {"command": str(npx), "args": args, "env": env})
    tenant.add_server("firm", {"command": str(npx), "args": ["-y", f"{package}@1.2.3", "/srv"]})
    tenant.add_agent(allow="loose/*", relay=["roots"])
    ran, loose = gateway.attempt("doctor"), f"warning server {tenant.name}/loose:"
    assert ran.code == 0
    assert "@1.2.3" in said(ran, f"{loose} {package} has no fixed version")
    assert "`cwd`" in said(ran, f"{loose} './no-such-notes' is relative")
    said(ran, f"{loose} '../store.json' is relative")
    assert "`relay`" in said(ran, f"{loose} policy bot relays roots")
    said(ran, f"ok server {tenant.name}/firm")


@pytest.mark.any_store
def test_it_finds_a_misspelt_setting_a_wrong_key_and_a_harmed_database(tmp_path, scripted):
    with Gateway(tmp_path, cluster=False) as gateway:
        Tenant(gateway).add_server("main", scripted("json"))
    gateway.env |= {"DOORWARD_PUBLIC_URI": "x", "DOORWARD_PUBLIC_URL": "http://mcp.example.com"}
    (key := gateway.home / "keys/encryption.key").write_text(secrets.token_hex(32))
    key.chmod(0o644)
    ran = gateway.shell("doctor")
    assert ran.code == 1
    assert "Name it DOORWARD_PUBLIC_URL" in said(ran, "warning settings: DOORWARD_PUBLIC_URI")
    assert "TLS" in said(ran, "warning settings: DOORWARD_PUBLIC_URL")
    assert f"chmod 600 {key}" in said(ran, f"warning home: {key}")
    assert "Put the right key back" in said(ran, "fault keys")

    with closing(sqlite3.connect(database := gateway.home / "doorward.sqlite3")) as opened:
        opened.execute("DROP TRIGGER record_no_update")
    assert "append-only" in said(gateway.shell("doctor"), "fault database")
    database.write_bytes(b"not a database" * 100)
    assert "restore a backup" in said(gateway.shell("doctor"), "fault database")


@stores.only_cluster
def test_in_a_cluster_it_names_each_store_that_is_away(tmp_path):
    cluster = Gateway(tmp_path)
    with stores.Postgres(durable=True) as postgres, stores.Redis() as redis:
        cluster.env |= stores.environment(postgres, redis)
        sound = cluster.shell("doctor")
    assert sound.code == 0, sound
    for part in ("redis", "database", "keys"):
        said(sound, f"ok {part}")
    ran = cluster.shell("doctor")
    assert ran.code == 1
    assert "Start Redis" in said(ran, "fault redis")
    assert "Start PostgreSQL" in said(ran, "fault database")
    assert postgres.password not in ran.out
    assert redis.password not in ran.out
    del cluster.env["DOORWARD_SIGNING_KEY"]
    said(cluster.shell("doctor"), "fault settings: DOORWARD_SIGNING_KEY")
