"""Nothing is in scope by default, and no spelling of a URI changes what is."""

import pytest

from governance.decide.guards import scope
from tests.governance.decide.cases import call, code, pin, policy, read

READER = policy(
    allow=["files/resource:file:///srv/docs/*", "files/resource:file:///srv/my%20notes/*"],
    deny="files/resource:file:///srv/docs/private/*",
)


@pytest.mark.parametrize(
    "uri",
    [
        "file:///srv/docs/a.md",
        "FILE:///srv/docs/sub/../a.md",
        "file:///srv/%64ocs//a.md",
        "file:///srv/my%20notes/a.md",
        "file:///srv/my notes/a.md",
    ],
)
def test_a_resource_is_in_scope_however_it_is_spelled(uri):
    assert scope.may_read(READER, "files", uri)


@pytest.mark.parametrize(
    "uri",
    [
        "file:///srv/docs/../keys",
        "file:///srv/docs/%2e%2e/keys",
        "file:///srv/docs/%252e%252e%252fkeys",
        "file:///srv/docs/..\\keys",
        "file:///srv/docs/.\t./keys",
        "file:///srv/docs/a%3f/../../keys",
        "file:///srv/keys/../docs/a.md",
        "file:///srv/docs//private/a.md",
        "file:///srv/docs/./private/a.md",
        "file:///srv/docs/%70rivate/a.md",
    ],
)
def test_no_spelling_of_a_resource_leaves_its_scope(uri):
    assert not scope.may_read(READER, "files", uri)


DENYING = {
    "allow": ["main/resource:https:*", "main/resource:file:*", "main/resource:note:*?v=*"],
    "deny": [
        "main/resource:file:///srv/private/*",
        "main/resource:*.env",
        "main/resource:https://hr/*",
    ],
}


@pytest.mark.parametrize(
    "uri",
    [
        *(f"file:{host}/srv/private/a" for host in ("", "//localhost", "//other")),
        *("https://hr:443/a", "https://me@hr/a"),
        *(f"file:///srv/.env{tail}" for tail in ("#", "?x", "/", "/?x")),
    ],
)
def test_no_spelling_that_a_server_ignores_gets_past_deny(uri):
    assert code(read(uri, DENYING)) == "OUT_OF_SCOPE"


def test_a_query_that_a_pattern_names_is_in_scope():
    assert code(read("note://shelf/a?v=2", DENYING)) is None


@pytest.mark.parametrize(
    "given",
    [
        {"spec": {"allow": []}},
        {"spec": {"allow": "main/write"}},
        {"spec": {"deny": "main/r*"}},
        {"pin": pin(status="removed")},
    ],
)
def test_a_forbidden_tool_is_denied_like_a_missing_one(given):
    assert call(**given).denial == call(pin=None, server=None).denial
    assert code(call(**given)) == "OUT_OF_SCOPE"
