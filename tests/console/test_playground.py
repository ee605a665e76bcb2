import json
import logging

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from doorward.console.playground.page import MAX_CHARACTERS
from doorward.console.playground.samples import SAMPLES
from governance.models import Policy, Tenant
from tests import credentials, factories
from tests.console.pages import Visitor
from tests.installation import apply_text

URL = "/admin/playground/"
KEY = credentials.fake("github")


def policy(**spec):
    return Policy.objects.create(tenant=Tenant.objects.get(name="acme"), name="new", spec=spec).pk


def tried(who="auditor", **fields):
    return Visitor(who).submit(URL, **fields).text


@pytest.mark.parametrize(
    ("sample", "verdict", "shown"),
    [
        ("poisoned", "Withheld", "result.tools[0].description"),
        ("injected", "Blocked", "not reach the agent"),
        ("key", "Blocked", "not reach the server"),
        ("pii", "Passes unchanged", "[REDACTED:"),
        ("hidden", "Blocked", "U+E0049"),
        ("clean", "Nothing found", "a JSON-RPC message"),
    ],
)
def test_each_sample_shows_what_its_name_says(sample, verdict, shown):
    text = tried("owner", sample=sample)
    assert verdict in text
    assert shown in text


@pytest.mark.parametrize(
    ("spec", "verdict"),
    [
        ({}, "Blocked"),
        ({"inspection": {"secrets": "redact"}}, "Passes, redacted"),
        ({"inspection": {"secrets": "warn"}}, "Passes unchanged"),
        ({"mode": "monitor"}, "Passes, but would be blocked"),
    ],
)
def test_the_chosen_policy_decides(spec, verdict):
    assert verdict in tried(message=f"use {KEY}", policy=policy(**spec))


def test_a_definition_is_withheld_where_traffic_would_be_redacted():
    redacting = policy(inspection={"injection": "redact"})
    assert "Withheld" in tried(sample="poisoned", policy=redacting)
    assert "Passes, redacted" in tried(sample="injected", policy=redacting)


def test_an_exception_counts_for_its_tool_alone():
    rule = Visitor("admin").post(URL, {"message": KEY}).context["trial"].hits[0].rule.id
    waiving = policy(exceptions=[{"rule": rule, "tools": "shop/vault", "reason": "holds keys"}])
    assert "waived" in tried(message=KEY, policy=waiving, tool="shop/vault")
    assert "Blocked" in tried(message=KEY, policy=waiving, tool="shop/other")


def test_a_tenants_own_patterns_come_with_its_policy():
    Tenant.objects.filter(name="acme").update(pii_patterns={"badge": r"EMP-\d+"})
    assert "[REDACTED:badge]" in tried(message="EMP-77", policy=policy())
    assert "Nothing found" in tried(message="EMP-77")


@pytest.mark.parametrize("who", ["outsider", "owner", "approver"])
def test_a_policy_that_one_may_not_read_cannot_be_chosen(who):
    text = tried(who, message=KEY, policy=policy())
    assert "Select a valid choice" in text
    assert "acme" not in text


def test_nothing_is_stored_or_logged(caplog):
    visitor = Visitor("admin")
    with caplog.at_level(logging.DEBUG), CaptureQueriesContext(connection) as queries:
        assert "Blocked" in visitor.submit(URL, message=f"remember-me {KEY}").text
    assert {query["sql"].split()[0] for query in queries} == {"SELECT"}
    assert "remember-me" not in caplog.text + str(queries.captured_queries)


def test_too_much_is_refused_by_name():
    assert "over 100,000 characters" in tried(message="a" * (MAX_CHARACTERS + 1))
    assert "more than 200 definitions" in tried(
        message=json.dumps({"result": {"tools": [0] * 201}})
    )


def test_broken_json_is_inspected_as_text_and_says_why():
    text = tried(message=SAMPLES["injected"].text[:-1])
    assert "Blocked" in text
    assert "Read as plain text (not one JSON message" in text


@pytest.mark.parametrize(
    "message", ["a\0b", f'{{"result":{factories.AWKWARD}}}', '{"\\ud83d":1,"\\ud83d":2}']
)
def test_awkward_text_is_read(message):
    assert "Read as" in tried(message=message)


def test_markup_stays_text():
    page = Visitor("admin").submit(URL, message=f"</textarea>{factories.MARKUP}")
    assert factories.MARKUP in page.text
    assert not page.all("img", src="x")


def test_an_exception_with_a_hash_counts_for_the_tool_that_a_message_names():
    pinned = factories.pin("vault").current.hash
    waiver = {"rule": "secret.github", "tools": "shop/vault", "reason": "holds keys"}
    waiving = policy(exceptions=[waiver | {"sha256": pinned}])
    for name, verdict in {"vault": "waived", "shop__vault": "waived", "other": "Blocked"}.items():
        call = {"method": "tools/call", "params": {"name": name, "arguments": {"key": KEY}}}
        assert verdict in tried(message=json.dumps(call), policy=waiving)
    assert "waived" in tried(message=KEY, policy=waiving, tool="shop/vault")


def test_a_tools_text_is_not_taken_for_a_message():
    text = json.dumps({"method": "a", "params": {"db_password": "x9!kQ2" + "mZ7vLp4"}})
    assert "Waits for a person" in tried(message=text)
    assert "Passes, redacted" in tried(message=text, place="result")


def test_only_an_admin_learns_that_a_credential_is_a_stored_one():
    spec = {"url": "http://127.0.0.1:9/mcp", "headers": {"Authorization": f"Bearer {KEY}"}}
    apply_text(json.dumps({"version": 1, "tenants": {"acme": {"servers": {"mine": spec}}}}))
    chosen = policy()
    assert "[REDACTED:CREDENTIAL]" in tried("admin", message=KEY, policy=chosen)
    assert "CREDENTIAL" not in tried("auditor", message=KEY, policy=chosen)
