"""Policy files and lockfiles mean the same however an editor saved them."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from governance import jsonc, jsontext
from governance.models import Agent, User
from toolregistry.models import Server
from toolregistry.pins.automatic import lock_of

TOOL = {"name": "größe", "description": "See https://example.com/*a*/, ]", "inputSchema": {}}
SHA256 = jsontext.digest(TOOL)
LOCK = {"version": 1, "prompts": {}, "tools": {"größe": {"definition": TOOL, "sha256": SHA256}}}
TENANT = {
    "servers": {"on": {"url": "https://example.com/mcp", "lockfile": "lock.json"}},
    "policies": {"no": {"allow": ["on/größe"]}},
    "agents": {"007": {"policy": "no", "owner": "Zoë"}},
}
POLICY = {"version": 1, "tenants": {"off": TENANT}}
HABITS = {
    "byte-order mark": lambda text: f"\ufeff{text}",
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "tabs": lambda text: text.replace("  ", "\t"),
    "comments": lambda text: "// it's ours\n" + text.replace("{\n", '{ /* "a */ // b\n'),
    "trailing comma": lambda text: text.replace("\n}", ",\n}"),
}


def written(value):
    return json.dumps(value, indent=2, ensure_ascii=False)


@pytest.mark.parametrize("habit", HABITS)
def test_a_habit_changes_neither_a_policy_nor_its_lockfile(doorward, saved, habit):
    saved(HABITS[habit](written(LOCK)), "lock.json")
    assert doorward("apply", saved(HABITS[habit](written(POLICY)))).code == 0
    assert lock_of(Server.objects.get()).pins == {("tool", "größe"): SHA256}
    saved(written(LOCK), "lock.json")
    assert doorward("apply", saved(written(POLICY))).out == "No changes.\n"


def test_an_owner_is_the_same_person_with_accents_saved_apart(doorward, saved):
    saved(written(LOCK), "lock.json")
    assert doorward("apply", saved(written(POLICY).replace("ë", "e\u0308"))).code == 0
    assert doorward("user", "add", "Zoë", "--tenant", "off", "--role", "approver").code == 0
    assert Agent.objects.get().owner == User.objects.get().username


def test_a_fault_after_a_comment_names_its_own_line(doorward, saved):
    ran = doorward("apply", saved('/* a\nb */ {"version": 1,\n"tenantz": {}}'))
    assert "line 3: tenantz: unknown key" in ran.err


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text('/*",]}\\ \nx')))
def test_no_text_is_taken_for_a_comment_or_a_trailing_comma(texts):
    clean = json.dumps([*texts, 0], indent=0)
    assert jsonc.plain(clean) == clean
    assert json.loads(jsonc.plain(clean.replace("\n", ' // "\n')[:-1] + ",]")) == [*texts, 0]
