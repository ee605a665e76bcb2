"""Signing in to servers that demand OAuth tokens, and calling them."""

import json
import socket

import pytest

from tests.identity.outbound import text
from tests.servers import ERAS


@pytest.mark.parametrize("era", ERAS)
async def test_a_login_registers_a_client_and_calls_run_as_that_account(shop, tenant, era):
    shop.configure(protocol=era)
    unread = shop.gateway.attempt("sync", shop.name)
    assert (unread.code, shop.server.seen) == (2, [])
    assert f"`doorward login {shop.name}`" in unread.err

    assert shop.sign_in().out == f"Signed in to {shop.name}.\n"
    tenant.sync()
    async with tenant.add_agent().client() as client:
        assert (await client.call_tool("whoami")).content[0].text == "ada"
    (exchange,) = shop.provider.requests(grant_type="authorization_code")
    assert exchange["resource"] == shop.server.url
    (record,) = tenant.records(event="login.made")
    assert record["actor"].startswith("cli:")
    assert record["details"] == {"server": "main", "issuer": shop.provider.issuer, "scopes": "read"}


async def test_a_registered_client_signs_in_by_pasting_and_outlives_its_secret(shop, tenant):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    id, secret = shop.provider.add_client(f"http://127.0.0.1:{port}/callback")
    tenant.variables["SECRET"] = secret
    shop.configure(client_id=id, client_secret="${SECRET}", scopes=["read", "write"])
    shop.sign_in("--paste", "--port", port, subject="grace")
    tenant.sync()
    assert shop.provider.requests("/reg") == []

    clients = [c for c in shop.provider.set()["clients"] if c["client_id"] == id]
    shop.provider.set(clients=[clients[0] | {"client_secret": secret[::-1]}])
    shop.server.refuse_those_seen()
    assert (await tenant.add_agent().call("whoami")).code == "UPSTREAM_UNAVAILABLE"
    tenant.variables["SECRET"] = secret[::-1]
    assert text(await tenant.add_agent().call("whoami")) == "grace"


async def test_client_credentials_need_nobody_and_may_be_each_agents_own(shop, tenant):
    (common, secret), (own, own_secret) = shop.provider.add_client(), shop.provider.add_client()
    terms = {"grant_type": "client_credentials", "client_id": common, "client_secret": secret}
    shop.configure(**terms)
    tenant.sync()
    assert text(await tenant.add_agent().call("whoami")) == common
    assert len(shop.provider.requests(grant_type="client_credentials")) == 1
    assert "which work" in shop.gateway.run("login", shop.name)

    tenant.add_agent("other")
    client = {"client_id": own, "client_secret": own_secret}
    tenant.spec["agents"]["other"]["credentials"] = {"main": {"oauth": client}}
    shop.configure(**terms, per="agent")
    assert text(await tenant.new_key("other").call("whoami")) == own
    assert "under the agent's 'credentials'" in text(await tenant.new_key().call("whoami"))
    assert own_secret not in shop.gateway.run("export") + tenant.trail()


def test_login_checks_a_new_secret_though_the_old_ones_token_still_works(shop):
    id, secret = shop.provider.add_client()
    shop.configure(grant_type="client_credentials", client_id=id, client_secret=secret)
    assert "which work" in shop.gateway.run("login", shop.name)
    shop.configure(grant_type="client_credentials", client_id=id, client_secret=secret[::-1])
    ran = shop.gateway.attempt("login", shop.name)
    assert (ran.code, "invalid_client" in ran.err) == (2, True)


def test_wrong_client_credentials_are_named_and_recorded_once(shop):
    id, secret = shop.provider.add_client()
    shop.configure(grant_type="client_credentials", client_id=id, client_secret=secret[::-1])
    ran = shop.gateway.attempt("login", shop.name)
    assert ran.code == 2
    assert "invalid_client" in ran.err
    assert shop.events() == [("login.failed", "system", None)]


@pytest.mark.promise(6)
@pytest.mark.parametrize("era", ERAS)
async def test_each_agent_runs_as_its_own_account_or_not_at_all(shop, tenant, era):
    shop.configure(protocol=era, per="agent")
    for name in ("ada", "grace", "stranger"):
        tenant.add_agent(name)
    for name in ("ada", "grace"):
        shop.sign_in_quickly("--agent", name, subject=name)
    tenant.sync()  # with ada's, the oldest

    for name in ("ada", "grace", "ada"):
        assert text(await tenant.new_key(name).call("whoami")) == name
    refused = await tenant.new_key("stranger").call("whoami")
    assert refused.code == "UPSTREAM_UNAVAILABLE"
    assert f"`doorward login {shop.name} --agent stranger`" in text(refused)
    assert len(shop.server.ran) == 3

    shop.gateway.run("login", shop.name, "--agent", "ada", "--sign-out")
    assert "not signed in" in text(await tenant.new_key("ada").call("whoami"))
    assert text(await tenant.new_key("grace").call("whoami")) == "grace"
    assert [seen["status"] for seen in shop.provider.requests("/token/revocation")] == [200]
    assert shop.events()[-1] == ("login.ended", "cli", "ada")


async def test_the_sign_in_that_reads_tools_is_lent_to_no_agent(shop, tenant):
    shop.open(per="agent")
    assert "not signed in" in text(await tenant.add_agent().call("whoami"))
    assert shop.server.ran == []


@pytest.mark.promise(7)
async def test_no_token_reaches_an_agent_a_log_an_export_or_the_database(shop, tenant):
    shop.open()
    agent = tenant.add_agent(inspection={"secrets": "ignore"})
    shop.server.refuse_those_seen()  # so that there is an old token to repeat too
    answers = [await agent.call("repeat", {"fail": fail}) for fail in (False, True)]
    assert [text(answer).count("[REDACTED:CREDENTIAL]") for answer in answers] == [2, 2]

    with shop.gateway.database() as database:
        rows = database.execute("SELECT * FROM toolregistry_login").fetchall()
    said = [*(a.json for a in answers), rows, shop.gateway.log(), tenant.trail()]
    everything = str([*said, shop.gateway.run("export"), shop.gateway.attempt("doctor")])
    assert len(issued := shop.provider.issued()) == 4
    assert [token for token in issued if token in everything] == []


@pytest.mark.promise(7)
async def test_a_new_address_gets_none_of_the_old_tokens(shop, tenant, guarded_servers):
    shop.open()
    assert text(await tenant.add_agent().call("whoami")) == "ada"
    tenant.spec["servers"]["main"]["url"] = (elsewhere := guarded_servers()).url
    policy = json.dumps({"version": 1, "tenants": {tenant.name: tenant.spec}})
    assert f"dropped the sign-in to {shop.name}" in shop.gateway.run("apply", "-", stdin=policy)
    assert "not signed in" in text(await tenant.new_key().call("whoami"))
    assert elsewhere.seen == []
    assert shop.events()[-1] == ("login.ended", "cli", None)


async def test_an_approval_is_not_carried_over_to_another_account(shop, tenant):
    shop.open()
    assert (await tenant.add_agent().call("write")).code == "CONFIRMATION_REQUIRED"
    await tenant.decide()
    shop.sign_in(subject="grace")
    assert (await tenant.new_key().call("write")).code == "CONFIRMATION_REQUIRED"
    assert shop.server.ran == []


@pytest.mark.parametrize(
    ("person", "says"),
    [
        ({"consent": False}, "access_denied"),
        ({"tamper": lambda url: url.replace("state=", "state=x")}, "another sign-in"),
        ({"tamper": lambda url: url.replace("iss=", "iss=x")}, "not come from"),
        ({"tamper": lambda url: url.replace("iss=", "other=")}, "not come from"),
    ],
)
def test_an_answer_that_is_no_consent_to_this_sign_in_is_not_redeemed(shop, person, says):
    shop.configure()
    ran = shop.login("--paste", **person)
    assert (ran.code, shop.provider.requests(), shop.events()) == (2, [], [])
    assert says in ran.err


def test_a_login_that_cannot_begin_says_what_to_change(shop, tenant):
    def refusal(*options):
        ran = shop.gateway.attempt("login", shop.name, *options)
        assert ran.code == 2
        return ran.err

    tenant.spec["servers"]["main"] = {"url": shop.server.url}
    tenant.add_agent()
    assert "`oauth: {}`" in refusal()
    assert "it offers OAuth" in shop.gateway.attempt("sync", shop.name).err
    shop.configure()
    assert "'oauth.per: agent'" in refusal("--agent", "bot")
    assert "nobody is signed in" in refusal("--sign-out")
    shop.provider.set(registration=False)
    assert "give it as oauth.client_id" in refusal()
    shop.provider.set(down=True)
    assert "answered HTTP 503" in refusal()
    shop.configure(issuer=shop.server.url)
    assert "not oauth.issuer" in refusal()


def test_a_missing_scope_is_named_to_the_operator(shop):
    shop.configure(scopes=["write"])
    ran = shop.login()
    assert ran.code == 2
    assert "oauth.scopes: it asks for read" in ran.err
    assert "Add that scope" in shop.gateway.attempt("doctor").out
