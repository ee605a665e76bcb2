"""The `sandbox` key, from the file to the target and back."""

import json
import os
from pathlib import Path

import jsonschema_rs
import pytest
from ruamel.yaml import YAML

from doorward.config import parts
from governance import jsontext, keyring
from governance.accounts import users
from governance.models import Role, Tenant
from governance.policy import json_schema
from governance.policy.document import PolicyError
from governance.policy.schema import SandboxSpec, ServerSpec
from tests import factories, stores
from tests.commands.conftest import doorward, saved  # noqa: F401
from tests.console.pages import Visitor
from tests.installation import OPERATOR, apply_text
from toolregistry.access import target_of
from toolregistry.models import Server
from toolregistry.upstream.target import Target

pytestmark = pytest.mark.django_db


def file_with(sandbox, reach="command: a"):
    server = f"{{{reach}, sandbox: {sandbox}}}"
    return f"version: 1\ntenants:\n  acme:\n    servers:\n      main: {server}\n"


def in_use():
    return target_of(Server.objects.get()).spec.sandbox


def test_folders_are_found_as_cwd_is_and_survive_an_export(doorward, saved, monkeypatch):  # noqa: F811
    monkeypatch.setenv("DATA", "/srv/data")
    file = saved(file_with('{read: [in, "~/notes", "${DATA}"], write: ../out, network: false}'))
    assert doorward("apply", file).code == 0
    here = Path(file).resolve().parent
    read = [f"{here}/in", f"{Path.home()}/notes", "/srv/data"]
    assert in_use() == SandboxSpec(read=read, write=[f"{here.parent}/out"], network=False)
    assert doorward("apply", saved(doorward("export").out)).out == "No changes.\n"


@pytest.mark.parametrize(
    ("written", "stored"),
    [("off", "off"), ("false", "off"), ("{read: []}", {"read": []}), ("{network: true}", None)],
)
def test_each_form_fits_the_schema_and_survives_an_export(doorward, saved, written, stored):  # noqa: F811
    text = file_with(written)
    jsonschema_rs.validate(json.loads(json_schema.text()), YAML(typ="safe").load(text))
    assert doorward("apply", saved(text)).code == 0
    assert Server.objects.get().spec.get("sandbox") == stored
    assert doorward("apply", saved(doorward("export").out)).out == "No changes.\n"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (file_with("on"), "expected off, or any of"),
        (file_with("true"), "expected off, or any of"),
        (file_with("{network: no}"), "sandbox.network: expected true or false"),
        (file_with("{reed: /srv}"), "read"),
        (file_with("{off: true, network: false}"), "no other keys"),
        (file_with("{read: '${NOTHING:-}'}"), "the value is empty"),
        (file_with("off", "url: 'http://127.0.0.1:9/'"), "does not apply"),
    ],
)
def test_a_mistake_is_refused_with_its_line(text, said):
    with pytest.raises(PolicyError, match=f"line 5: .*{said}"):
        apply_text(text)


@pytest.mark.promise(6)
@pytest.mark.parametrize("sandbox", ["off", None, {"read": ["/"]}])
def test_an_admin_cannot_loosen_it(sandbox):
    apply_text(file_with("{read: '${DATA}'}"), {"DATA": "/srv"})
    users.add_user("admin", Tenant.objects.get(), Role.ADMIN, by=OPERATOR)
    part, admin = parts.Part("acme", "servers", "main"), factories.user("admin")
    with pytest.raises(PolicyError, match="only the operator sets 'sandbox'"):
        parts.save(part, part.stored() | {"sandbox": sandbox}, by=admin, version=part.version())
    parts.save(part, part.stored() | {"pinning": "first-use"}, by=admin, version=part.version())
    assert in_use().read == ["/srv"]


def test_a_server_without_one_keeps_the_fingerprint_that_its_approvals_hold():
    written = {"command": "a", "args": ["b"]}
    assert Target("acme/main", ServerSpec(**written)).fingerprint == jsontext.digest(
        [written, False]
    )


def test_a_clusters_keys_are_scrubbed_and_no_home_is_made(settings, monkeypatch, tmp_path):
    settings.HOME = tmp_path / "absent"
    old, new = (stores.new_keys()[keyring.variable("signing")] for _ in range(2))
    monkeypatch.setitem(os.environ, keyring.variable("signing"), f"{new},{old}")
    scrubbed = Target("acme/main", ServerSpec(command="a")).scrub.text(f"{old} {new}")
    assert scrubbed.count("[REDACTED:CREDENTIAL") == 2
    assert not settings.HOME.exists()


@pytest.mark.parametrize("written", ["off", "{read: /srv, network: false}"])
def test_the_consoles_form_keeps_it_until_the_command_is_gone(written):
    apply_text(file_with(written))
    before, operator = in_use(), Visitor("operator")
    url = f"/admin/edit/server/{Server.objects.get().pk}/"

    def save(**typed):
        version = parts.Part("acme", "servers", "main").version()
        assert operator.post(url, {"version": version} | typed).status_code == 302

    save(command="b")
    assert (Server.objects.get().spec["command"], in_use()) == ("b", before)
    save(url="http://127.0.0.1:9/mcp")
    assert in_use() == SandboxSpec()
