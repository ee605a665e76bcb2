from types import SimpleNamespace

import pytest
from proxy.pipeline.state import Call

from governance.decide import guards
from governance.decide.guards import scope
from governance.policy.decisions import CompiledPolicy
from governance.policy.schema import PolicySpec
from proxy.refusals import Refusal
from proxy.snapshot.config import AgentView


def agent(**policy):
    return AgentView(1, "bot", None, CompiledPolicy(PolicySpec(**policy)))


@pytest.mark.promise(2)
@pytest.mark.parametrize("mode", ["enforce", "monitor"])
def test_a_guard_that_raises_refuses_the_call(mode):
    broken = [guards.Guard("broken", lambda call: 1 / 0)]
    with pytest.raises(Refusal) as refused:
        guards.decide(Call(SimpleNamespace(), agent(mode=mode), "tools/call", {}), broken)
    assert (refused.value.code, refused.value.guard) == ("GATEWAY_UNAVAILABLE", "broken")


READER = agent(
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
