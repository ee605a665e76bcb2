"""Telling accounts apart, where that depends on what the whole installation has seen."""

from importlib import import_module

import pytest
from django.apps import apps
from django.utils import timezone

from governance.access import identifiers
from governance.access.separation import may_be_owner, may_be_same
from governance.flow import marks
from governance.models import Agent, User
from governance.policy.identity import IdentitySpec
from tests.installation import ACME, apply_text

pytestmark = pytest.mark.django_db

ISSUER = "https://login.example.com"


def account(name, *sources, issuer=ISSUER, **claims):
    claims = {"sub": f"id-{name}"} | claims
    seen = {source: identifiers.read(IdentitySpec(), claims, source) for source in sources}
    return User.objects.create(username=name, issuer=issuer, subject=f"id-{name}", identifiers=seen)


def test_one_person_seen_with_one_subject_in_both_tokens_speaks_for_their_provider():
    ada, bob = account("ada", "token"), account("bob", "sign_in")
    account("far", "token", "sign_in", issuer="https://other.example.com")
    assert "have ada sign in" in may_be_same(bob, ada)
    account("eve", "token", "sign_in")
    assert may_be_same(bob, ada) is None


def test_a_uid_that_is_not_oktas_tells_nobody_apart():
    assert may_be_same(account("ada", "token", uid="7"), account("bob", "sign_in"))


def test_accounts_of_two_providers_cannot_be_told_apart():
    far = account("far", "sign_in", issuer="https://other.example.com")
    assert "another provider" in may_be_same(account("ada", "sign_in"), far)


def test_an_owner_who_has_no_account_is_known_by_name():
    user = account("00u1", "sign_in", email="Ada@example.com")
    assert may_be_owner(user, Agent(owner="ada@example.com"))
    assert not may_be_owner(user, Agent(owner="bob@example.com"))
    assert not may_be_owner(user, Agent(owner=""))


def test_accounts_from_before_identifiers_were_kept_are_judged_by_what_they_show():
    names = ("ada", "ada-3f2a1c", "bob", "eve")
    for name in names:
        account(name)
    User.objects.exclude(username="ada").update(last_login=timezone.now())
    import_module("governance.migrations.0010_identifiers").infer_identifiers(apps, None)
    by_token, ada, bob, eve = (User.objects.get(username=name) for name in names)
    assert "one person" in may_be_same(ada, by_token)
    assert "cannot be told apart" in may_be_same(bob, by_token)
    assert may_be_same(bob, eve) is None


def test_an_owner_s_second_account_cannot_clear_the_marks_of_her_agent():
    apply_text(ACME.replace("allow: shop/*", "approval: {owner_may_approve: false}"))
    agent = Agent.objects.get()
    second, other = account("00u1", "sign_in", email="olga@example.com"), account("bob", "sign_in")
    for user in (second, other):
        user.memberships.create(tenant=agent.tenant, role="approver")
    assert [marks.may_clear(agent, user) for user in (second, other)] == [False, True]
