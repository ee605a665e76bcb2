from fnmatch import fnmatchcase

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from governance.policy.decisions import CompiledPolicy
from governance.policy.patterns import Patterns
from governance.policy.schema import PolicySpec


@pytest.mark.parametrize(
    ("glob", "subject", "matches"),
    [
        ("*", "shop/a/b", True),
        ("shop/*", "shop/prompt:hello", True),
        ("shop/*", "shop-2/a", False),
        ("shop/a.b", "shop/axb", False),
        ("shop/[a]*", "shop/a", False),
        ("shop/?", "shop/é", True),
        ("shop/cafe\u0301*", "shop/café_menu", True),
        ("shop/cafe\u0301", "shop/cafe\u0301", True),
        ("shop/café", "shop/cafe\u0301", False),
        ("shop/a", "shop/A", False),
        ("shop/a?", "shop/ab\n", False),
        ("shop/admin*", "shop/admin\n\ud83d", True),
        ("fs/resource:file:///docs/*", "fs/resource:file:///docs/a/b", True),
        ("*-dev/*", "shop-dev/a", True),
        ("*-dev/*", "shop/x-dev/a", False),
        ("*/get_*", "shop/wipe/get_x", False),
    ],
)
def test_a_glob_matches_the_whole_subject(glob, subject, matches):
    assert (subject in Patterns([glob])) is matches


@settings(derandomize=True, database=None, deadline=None, max_examples=400)
@given(
    st.text("ab*?/", max_size=5), st.text("ab", min_size=1, max_size=2), st.text("ab/", max_size=3)
)
def test_globs_agree_with_fnmatch_and_no_server_with_a_match_is_skipped(glob, server, tool):
    left, slash, right = glob.partition("/")
    subject, patterns = f"{server}/{tool}", Patterns([glob])
    in_parts = fnmatchcase(server, left) and fnmatchcase(tool, right)
    assert (subject in patterns) == (in_parts if slash else fnmatchcase(subject, glob))
    assert subject not in patterns or patterns.may_match_under(server)


def test_a_list_of_many_thousand_names_works():
    patterns = Patterns(f"shop/{n}-{'x' * 40}" for n in range(30_000))
    assert f"shop/29999-{'x' * 40}" in patterns
    assert "shop/x" not in patterns


def test_nothing_is_allowed_by_default_and_deny_wins():
    assert not CompiledPolicy(PolicySpec()).terms("shop/a").allowed
    policy = CompiledPolicy(PolicySpec(allow=["shop/*", "shop/admin.x"], deny="shop/admin.*"))
    assert policy.terms("shop/a").allowed
    assert not policy.terms("shop/admin.x").allowed
    assert not policy.reaches("git")


def test_mutating_beats_read_only_and_silence_leaves_it_to_the_pin():
    policy = CompiledPolicy(PolicySpec(read_only="s/get*", mutating="s/get_and_wipe"))
    said = [policy.terms(f"s/{tool}").mutating for tool in ("get", "get_and_wipe", "put")]
    assert said == [False, True, None]
