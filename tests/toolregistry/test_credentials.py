import base64
import json
from urllib.parse import quote

import pytest

from doorward.config.export import export
from governance.masks.scrubbing import Scrubber
from governance.models import Tenant
from governance.policy.document import PolicyError
from tests.installation import apply_text, everything, other_keys
from toolregistry.access import target_of
from toolregistry.models import Server

pytestmark = pytest.mark.django_db

MASK = "[REDACTED:CREDENTIAL]"
SECRET = "-".join(["open", "sesame"])
RANDOM = "a1B2" * 8
UUID = "3f2b8c1e-7a4d-4e9b-b6c0-5d1f2a3e4b5c"
URL = "http://127.0.0.1:9/mcp"


def configure(server, **environ):
    server = server if "url" in server else {"command": "x"} | server
    text = json.dumps({"version": 1, "tenants": {"acme": {"servers": {"shop": server}}}})
    return apply_text(text, environ)


def target():
    return target_of(Server.objects.get())


def exported():
    return export(Tenant.objects.all())


@pytest.mark.parametrize(
    ("server", "secret"),
    [
        ({"url": URL, "headers": {"Authorization": "Bearer ${T}"}}, SECRET),
        ({"url": URL, "headers": {"Authorization": f"Bearer {SECRET}"}}, SECRET),
        ({"url": URL, "headers": {"X-Api-Key": f"${{U:-{SECRET}}}"}}, SECRET),
        ({"url": f"{URL}?a=1&apiKey={SECRET}"}, SECRET),
        ({"url": f"{URL}?token={SECRET}%2B"}, f"{SECRET}%2B"),
        ({"url": f"{URL}?token=${{U:-{SECRET}}}"}, SECRET),
        ({"url": f"${{BASE:-{URL}?token={SECRET}}}"}, SECRET),
        ({"url": f"{URL}/{RANDOM}/sse"}, RANDOM),
        ({"env": {"GITHUB_TOKEN": SECRET}}, SECRET),
        ({"env": {"secretKey": SECRET}}, SECRET),
        ({"env": {"COSMOS_PRIMARY_KEY": f"{SECRET}/1=="}}, f"{SECRET}/1=="),
        ({"env": {"LOG_WORKSPACE_KEY": "opensesameopen"}}, "opensesameopen"),
        ({"env": {"ANYTHING": RANDOM}}, RANDOM),
        ({"env": {"DB": f"postgres://me:{SECRET}@localhost/db"}}, SECRET),
        ({"env": {"DB": f"Server=localhost;Password={SECRET};Port=1"}}, SECRET),
        ({"env": {"HEADERS": json.dumps({"Authorization": f"Bearer {SECRET}"})}}, SECRET),
        ({"args": ["--api-key", SECRET]}, SECRET),
        ({"args": [f"--password={SECRET}"]}, SECRET),
        ({"args": [f"--password=a b&{SECRET}"]}, f"a b&{SECRET}"),
        ({"args": ["run", "-e", f"API_TOKEN={SECRET}"]}, SECRET),
        ({"args": ["--header", f"Authorization: Bearer {SECRET}"]}, SECRET),
    ],
)
def test_a_secret_is_used_and_scrubbed_but_never_shown_or_stored_in_the_clear(server, secret):
    report = configure(server, T=SECRET)
    used = target()
    assert secret in str(used.spec)
    assert used.scrub.text(f"<{secret}>") == f"<{MASK}>"
    kept = "\n".join([*everything(), *report.diff, exported()])
    assert SECRET not in kept
    assert RANDOM not in kept

    assert apply_text(exported(), {"T": SECRET}).changes == []
    assert target().spec == used.spec


def test_ordinary_settings_are_shown_and_left_in_results():
    env = {"MAX_TOKENS": "100000", "AUTH_TYPE": "bearer", "KEY_FILE": "/etc/key.pem"}
    env |= {"SORT_KEY": "created_at", "JIRA_PROJECT_KEY": "PLATFORM"}
    args = [
        "--repository",
        "/srv/repo",
        "--enable-the-v2-experimental-mode",
        "MODEL=large-model-3-5-20270101",
    ]
    configure({"args": args, "env": env})
    assert "<stored>" not in exported()
    assert target().scrub.value([args, env]) == [args, env]


@pytest.mark.parametrize("password", ["postgres", "${DB_PASSWORD}"])
def test_a_password_that_its_url_gives_away_is_hidden_only_in_its_place(password):
    url = "postgresql://postgres:{}@localhost/app"
    configure({"env": {"DB": url.format(password)}}, DB_PASSWORD="postgres")
    assert url.format(password.replace("postgres", "<stored>")) in exported()
    assert apply_text(exported(), {"DB_PASSWORD": "postgres"}).changes == []
    assert target().scrub.text("Run SQL on postgres.") == "Run SQL on postgres."
    assert MASK in target().scrub.text(url.format("postgres"))


@pytest.mark.parametrize(
    ("server", "scrubbed"),
    [
        ({"url": URL, "headers": {"X-Project-Id": UUID}}, False),
        ({"url": f"{URL}/projects/{UUID}"}, False),
        ({"env": {"AZURE_TENANT_ID": UUID}}, False),
        ({"args": ["--workspace", UUID]}, False),
        ({"url": URL, "headers": {"X-Api-Key": UUID}}, True),
        ({"url": URL, "headers": {"X-Project-Id": UUID, "X-Token": UUID}}, True),
        ({"env": {"VAULT_SECRET_ID": UUID}}, True),
        ({"url": f"{URL}/{UUID}"}, True),
    ],
)
def test_a_random_value_is_scrubbed_unless_it_is_called_an_id(server, scrubbed):
    configure(server)
    assert target().scrub.text(f"<{UUID}>") == f"<{MASK if scrubbed else UUID}>"


@pytest.mark.parametrize(
    "text", ["://app:§@db", "PGPASSWORD=§ psql", '{"password": "§"}', "Bearer §", "mysql -p§"]
)
def test_a_password_that_is_a_word_is_scrubbed_only_where_it_is_used_as_one(text):
    ordinary = "analytics: the user analytics owns analytics_daily. "
    scrubbed = Scrubber(["analytics"]).text(ordinary + text.replace("§", "analytics"))
    assert scrubbed == ordinary + text.replace("§", MASK)


def test_a_credential_is_scrubbed_from_a_file_that_comes_as_a_blob():
    def said(token):
        text = f"TOKEN={token}"
        return [{"text": text}, {"resource": {"blob": base64.b64encode(text.encode()).decode()}}]

    assert Scrubber([SECRET]).value(said(SECRET)) == said(MASK)


def test_a_credential_is_scrubbed_from_a_blob_that_is_wrapped_in_lines():
    blob = base64.encodebytes(f"TOKEN={SECRET}\n".encode() * 20).decode()
    scrubbed = Scrubber([SECRET]).value({"blob": blob})
    assert base64.b64decode(scrubbed["blob"]).decode() == f"TOKEN={MASK}\n" * 20


def test_a_rotated_secret_is_a_recorded_change():
    server = {"env": {"TOKEN": "${T}"}}
    configure(server, T=SECRET)
    assert configure(server, T=RANDOM).changes == [
        "changed server acme/shop (a stored value changed)"
    ]
    assert target().spec.env == {"TOKEN": RANDOM}


def test_a_stored_secret_does_not_follow_a_server_to_a_new_address_or_name():
    configure({"url": URL, "headers": {"Authorization": SECRET}})
    with pytest.raises(PolicyError, match="address changed"):
        apply_text(exported().replace(":9/", ":10/"))
    with pytest.raises(PolicyError, match="not stored here"):
        apply_text(exported().replace("shop", "other"))


def test_applying_the_file_again_mends_a_lost_encryption_key(tmp_path):
    configure({"env": {"TOKEN": SECRET}})
    with other_keys(tmp_path):
        with pytest.raises(PolicyError, match="give the value"):
            apply_text(exported())
        configure({"env": {"TOKEN": SECRET}})
        assert target().spec.env == {"TOKEN": SECRET}


def test_a_credential_is_scrubbed_in_its_url_and_json_spellings():
    secret = f'{SECRET}/"'
    said = {secret: [quote(secret, ""), json.dumps(secret), 5]}
    assert Scrubber([secret]).value(said) == {MASK: [MASK, f'"{MASK}"', 5]}
