"""Rules and flow marks."""

import pytest

from governance.decide.decision import decide
from governance.decide.guards import flow
from governance.decide.inputs import Action, Request
from tests.governance.decide.cases import ASKED, call, code, facts, pin, read, rule, words

LADDER = [rule("allow", "args.n > 0"), rule("ask", "args.n > 10"), rule("deny", "args.n > 100")]
FLOW = {"untrusted": "main/web", "private": "main/read", "outbound": ["main/web", "main/write"]}
BOTH = {"untrusted": "main/web", "private": "main/read"}


@pytest.mark.parametrize(
    ("n", "expected", "said"),
    [
        (0, ASKED, {"confirmation": "ask"}),
        (1, None, {"confirmation": "waive"}),
        (11, ASKED, {"rules": "ask", "confirmation": "ask"}),
        (101, "RULE_DENIED", {"rules": "deny"}),
    ],
)
def test_deny_beats_ask_and_ask_beats_allow(n, expected, said):
    decision = call("write", {"n": n}, {"rules": LADDER})
    assert (code(decision), words(decision)) == (expected, said)


@pytest.mark.parametrize("n", ["1", 10**29])
def test_a_rule_that_fails_denies(n):
    _, denial = call("write", {"n": n}, {"rules": LADDER}).denial
    assert (denial.code, denial.failed) == ("RULE_DENIED", True)
    assert "could not judge it" in denial.reason


def test_a_rule_covers_every_spelling_of_a_uri():
    spec = {"rules": [rule("ask", tools="main/resource:note://shelf/private/*")]}
    assert code(read("note://shelf/public/../private/a", spec)) == ASKED
    assert code(read("note://shelf/public/a", spec)) is None


@pytest.mark.parametrize(
    ("name", "marks", "expected"),
    [
        ("web", {"untrusted": "main/web"}, None),
        ("web", {"private": "main/read"}, None),
        ("read", BOTH, None),
        ("web", BOTH, ASKED),
    ],
)
def test_only_an_outbound_call_with_both_marks_asks(name, marks, expected):
    assert code(call(name, spec={"flow": FLOW}, marks=marks)) == expected


def test_no_rule_waives_what_flow_asks():
    ask = call("write", spec={"flow": FLOW, "rules": [rule("allow")]}, marks=BOTH).ask
    assert ask.needs_person
    assert "untrusted content (main/web) and private data (main/read)" in ask.reasons[0]


@pytest.mark.parametrize(
    ("action", "body", "expected"),
    [
        (Action.LIST_RESOURCES, {"_meta": {"a": 1}}, None),
        (Action.LIST_RESOURCES, {"cursor": "data"}, ASKED),
        (Action.COMPLETE, {}, "RULE_DENIED"),
    ],
)
def test_what_a_marked_agent_may_still_send(action, body, expected):
    subject = "main/" if action is Action.LIST_RESOURCES else "main/resource:note://a"
    known = facts({"flow": FLOW | {"outbound": "main/*"}}, marks=BOTH)
    assert code(decide(Request("bot", action, subject, body), known)) == expected


@pytest.mark.parametrize(
    ("name", "warned", "left"),
    [
        ("web", False, {"untrusted"}),
        ("write", False, set()),
        ("read", True, {"private", "untrusted"}),
    ],
)
def test_the_marks_that_a_call_leaves(name, warned, left):
    request = Request("bot", Action.CALL_TOOL, f"main/{name}", {})
    assert flow.marks_left(request, facts({"flow": FLOW}, pin=pin(name)), warned) == left
