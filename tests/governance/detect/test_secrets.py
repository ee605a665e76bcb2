import base64
import hmac
import json
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from governance.detect import Treatment, inspect, sanitize
from tests.credentials import KINDS, checksummed, fake, jwt, pem, secret_of

MARK = "[REDACTED:SECRET]"
RANDOM = secret_of("authorization")
AWS_EXAMPLE = "AKIA" + "IOSFODNN7" + "EXAMPLE"


def found(value):
    findings = inspect(value, "result", Treatment(injection="ignore")).findings
    return {(finding.rule.removeprefix("secret."), finding.severity) for finding in findings}


def severities(value):
    return {severity for _, severity in found(value)}


def severity_of(kind):
    """What only its context gives away is masked, and does not block."""
    return "warning" if kind in ("azure", "connection-string", "authorization") else "critical"


def redact(value):
    return inspect(value, "result", Treatment("ignore", "redact")).value


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_is_found_and_only_the_secret_is_redacted(kind):
    for seed in range(40):
        text = f"Use {fake(kind, seed)} from now on"
        assert severities(text) == {severity_of(kind)}
        expected = text.replace(secret_of(kind, seed).removeprefix("https://"), MARK)
        assert redact(text) == expected


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.sampled_from(KINDS),
    st.integers(0, 10**6),
    st.text(max_size=20),
    st.sampled_from([" ", "\n", '"', "'", "\t"]),
    st.integers(0, 2),
)
def test_a_planted_secret_goes_for_good_and_json_stays_json(kind, seed, noise, edge, depth):
    text = f"{noise} {edge}{fake(kind, seed)}{edge} {noise}"
    for _ in range(depth):
        text = json.dumps({"note": text})
    assert severity_of(kind) in severities(text)
    clean = redact(text)
    assert redact(clean) == clean
    for _ in range(depth):
        clean = json.loads(clean)["note"]
    assert secret_of(kind, seed)[-16:] not in clean
    assert MARK in clean


@pytest.mark.parametrize(
    ("name", "severity"), [("AWS_SECRET_ACCESS_KEY", "critical"), ("X-API-Key", "warning")]
)
def test_a_secret_is_found_in_a_pair_of_name_and_value(name, severity):
    secret = (RANDOM * 2)[:40]
    pair = {"name": name, "value": secret}
    for value in ([pair], json.dumps([pair], indent=4), f"- name: {name}\n  value: {secret}\n"):
        assert severities(value) == {severity}
        assert secret not in str(redact(value))


def test_an_authorization_in_a_pair_is_a_secret_only_with_a_scheme():
    assert severities({"name": "Payment authorization", "value": RANDOM}) == set()
    assert severities({"name": "Authorization", "value": f"Token {RANDOM}"}) == {"warning"}


def test_a_wrong_checksum_does_not_excuse_a_token_and_a_right_one_overrules_its_look():
    assert found("ghp_" + RANDOM[:36]) == {("github", "critical")}
    body = "EXAMPLE" + "x" * 23
    assert found("ghp_" + checksummed(body)) == {("github", "critical")}
    assert found("ghp_" + body + "000000") == set()


@pytest.mark.parametrize(
    "text",
    [
        AWS_EXAMPLE,
        "aws_secret_access_key = " + RANDOM[:30] + "EXAMPLEKEY",
        "ghp_" + "x" * 36,
        "sk-ant-" + "your-api-key-goes-in-this-place",
        "glpat-" + "YOUR_GITLAB_ACCESS_TOKEN",
        "xoxb-" + "0" * 12 + "-" + "X" * 24,
        "postgres://user:password@localhost/db",
        "postgres://app:${DB_PASSWORD}@db.internal/app",
        "mongodb+srv://<user>:<password>@cluster0.example.net",
        "redis://:****@cache:6379",
        "Server=db;User Id=sa;Password=myPassword;",
        "Authorization: Bearer YOUR_ACCESS_TOKEN_VALUE",
        "Authorization: Bearer $GITHUB_PERSONAL_TOKEN",
        "Authorization: Basic " + base64.b64encode(b"user:password").decode(),
        "A file that starts with -----BEGIN " + "PRIVATE KEY----- holds a key.",
        pem("..."),
        pem(RANDOM * 4, "PUBLIC KEY"),
        "api_key = settings.OPENAI_API_KEY_V2",
        "pk_live_" + RANDOM,
        "dwc_" + secret_of("doorward")[4:],
        "task-" + RANDOM,
        "http://localhost:8080?to=ada@example.com",
        "ssh://git@github.com:22/acme/shop.git",
        "commit " + secret_of("digitalocean")[-40:],
        "3f2b8c1e-7a4d-4e9b-b6c0-5d1f2a3e4b5c",
        "sha512-" + secret_of("azure"),
    ],
)
def test_placeholders_and_ordinary_identifiers_are_not_findings(text):
    assert found(text) == set()


@pytest.mark.parametrize(
    "text",
    [
        "sk_test_" + RANDOM[:24],
        "ghp_" + "abcdefghijklmnopqrstuvwxyz0123456789",
        "postgres://app:sunshine@db:5432/app",
        jwt({"sub": "1234567890", "name": "John Doe"}, RANDOM),
        jwt({"sub": "ada", "exp": 1_500_000_000}, RANDOM),
        f'client_secret: "{RANDOM}"',
        fake("anthropic") + "EXAMPLE",
    ],
)
def test_a_doubtful_secret_warns_and_still_stays_out_of_records(text):
    assert severities(text) == {"warning"}
    assert MARK in sanitize(text)


def test_a_jwt_signed_with_a_tutorial_key_is_an_example():
    signed = jwt({"sub": "ada"}, "").rstrip(".")
    signature = base64.urlsafe_b64encode(hmac.digest(b"secret", signed.encode(), "sha256"))
    assert found(f"{signed}.{signature.decode().rstrip('=')}") == set()


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("redis://:{}@cache.internal:6379", "hunter22"),
        ("mysql://root:{}@localhost/shop", "p@ss#W0rd!"),
        ("https://deploy:{}@git.internal/shop.git", "Tr0ub4dor%263"),
        ("Server=db;User Id=sa;Password={};Encrypt=true", "Tr0ub4dor"),
        ("jdbc:mysql://db/shop?user=app&password={}&ssl=true", "Tr0ub4dor"),
        ("host=db.internal password={} dbname=shop", "Tr0ub4dor"),
        ("Authorization: Basic {}", base64.b64encode(b"ada:Tr0ub4dor").decode()),
        ("curl -H 'X-API-Key: {}'", RANDOM),
        ("https://shop.blob.example/a?sv=2024-11-04&sp=r&sig={}", RANDOM + "Ab3%3D"),
    ],
)
def test_a_credential_is_known_by_its_surroundings(template, secret):
    assert severities(template.format(secret)) == {"warning"}
    assert redact(template.format(secret)) == template.format(MARK)


def test_a_key_names_the_value_beside_it():
    value = {"SecretAccessKey": secret_of("aws-secret"), "Authorization": f"Bearer {RANDOM}"}
    assert redact(value) == {"SecretAccessKey": MARK, "Authorization": f"Bearer {MARK}"}
    assert redact(f"{fake('aws')},{secret_of('aws-secret')}") == f"{MARK},{MARK}"


def test_a_token_in_a_header_is_reported_by_its_own_rule_alone():
    assert found(f"Authorization: Bearer {fake('jwt')}") == {("jwt", "critical")}
    assert found({"api_key": fake("github")}) == {("github", "critical")}


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\\n", " ", "\n+", "\n    "])
def test_a_private_key_goes_whole_however_its_lines_are_joined(newline):
    assert redact("key: " + fake("private-key").replace("\n", newline) + " ok") == f"key: {MARK} ok"


def test_a_private_key_goes_whole_when_cut_off_or_encrypted():
    assert redact(fake("private-key")[:300] + "\nThat is all.") == f"{MARK}\nThat is all."
    headers = "-----\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,0A1B2C3D4E5F\n\n"
    assert redact(fake("private-key").replace("-----\n", headers, 1)) == MARK


@pytest.mark.parametrize("kind", ["aws", "github", "anthropic", "private-key", "connection-string"])
@pytest.mark.parametrize("lead", ["", "a ", "to: "])
def test_a_secret_is_seen_through_base64(kind, lead):
    encoded = base64.b64encode(f"{lead}{fake(kind)}".encode()).decode()
    assert found(encoded) == {("encoded", severity_of(kind))}
    assert redact(f"data: {encoded} end") == f"data: {MARK} end"


@pytest.mark.parametrize("kind", ["aws", "connection-string", "authorization", "private-key"])
def test_a_secret_is_seen_through_percent_encoding(kind):
    url = f"https://example.com/?q={quote('is ' + fake(kind), safe='')}&page=2"
    assert severity_of(kind) in severities(url)
    assert redact(url) == f"https://example.com/?q={MARK}&page=2"
