import time
from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from governance.limits import counters, token_estimate
from governance.limits.budgets import Charge, accounts
from governance.limits.counters import settle
from governance.limits.rates import RateWindows
from governance.models import Counter
from governance.policy.schema import Budget, RateLimit


def own(session="s", id=1, **budget):
    return accounts("agent", id, [Budget(**budget)], session)


def shared(**budget):
    return accounts("tenant", 1, [Budget(**budget)], "")


def passes(*charges):
    return [verdict is None for verdict in settle(charges)]


def set_clock(monkeypatch, text):
    monkeypatch.setattr(time, "time", datetime.fromisoformat(text).timestamp)


def test_a_budget_admits_exactly_its_requests_and_charges_denied_ones(db):
    charge = Charge(own(requests=3, per="session"), 1, 0)
    assert passes(charge, charge) + passes(charge, charge) == [True, True, True, False]
    assert settle([charge])[0][1:] == ("requests", 3, 5)


def test_sessions_and_agents_are_counted_apart(db):
    holders = [("a", 1), ("a", 1), ("b", 1), ("a", 2)]
    charges = [Charge(own(*holder, requests=1, per="session"), 1, 0) for holder in holders]
    assert passes(*charges) == [True, False, True, True]


def test_two_budgets_of_one_period_count_a_call_once(db):
    charge = Charge(own(requests=2, per="session") + own(tokens=100, per="session"), 1, 50)
    assert passes(charge, charge, charge) == [True, True, False]


def test_of_two_spent_budgets_the_one_that_ends_last_is_named(db, monkeypatch):
    set_clock(monkeypatch, "2027-01-10T10:00Z")
    both = own(requests=1, per="hour") + own(requests=1, per="month")
    for id, order in enumerate((both, both[::-1])):
        charge = Charge([account._replace(key=f"{account.key}{id}") for account in order], 2, 0)
        assert settle([charge])[0].account.budget.per == "month"


def test_an_agent_past_its_own_budget_does_not_drain_its_tenant(db):
    tenant = shared(requests=2, per="month")
    greedy = Charge(own(requests=1, per="session") + tenant, 1, 0)
    other = Charge(tenant, 1, 0)
    assert passes(greedy, greedy, greedy, other, other) == [True, False, False, True, False]


def test_a_result_that_overdraws_the_agent_still_counts_for_the_tenant(db):
    tenant = shared(tokens=1000, per="month")
    settle([Charge(own(tokens=10, per="session") + tenant, 0, 5000)])
    assert settle([Charge(tenant, 1, 1)])[0][1:] == ("tokens", 1000, 5001)


@pytest.mark.parametrize(
    ("per", "now", "resets"),
    [
        ("hour", "2027-03-01T10:59:59Z", "2027-03-01T11:00Z"),
        ("day", "2028-02-28T00:00:00Z", "2028-02-29T00:00Z"),
        ("month", "2027-01-31T23:59:59Z", "2027-02-01T00:00Z"),
        ("month", "2027-12-15T12:00:00Z", "2028-01-01T00:00Z"),
    ],
)
def test_a_budget_starts_afresh_with_the_calendar(db, monkeypatch, per, now, resets):
    set_clock(monkeypatch, now)
    charge = Charge(own(requests=1, per=per), 1, 0)
    assert passes(charge, charge) == [True, False]
    assert charge.accounts[0].resets_at == datetime.fromisoformat(resets).timestamp()
    set_clock(monkeypatch, resets.replace("Z", ":01Z"))
    assert passes(Charge(own(requests=1, per=per), 1, 0)) == [True]
    counters.forget_old_windows()
    assert Counter.objects.get().requests == 1


def test_a_character_costs_tokens_by_its_kind():
    costs = {"x": 1600, "7": 5000, " ": 100, "\n": 6400, "é": 2100, "字": 4300, "😀": 19200}
    assert {each: token_estimate.estimate(each * 6400) for each in costs} == costs
    assert token_estimate.estimate("\ud83d") == 1
    assert token_estimate.estimate({"a": ["x" * 400]}) == 102


@given(st.text("\n😀字x", min_size=1, max_size=8), st.integers(1, 40))
def test_a_long_text_costs_the_sum_of_its_parts(text, times):
    assert (
        token_estimate.estimate(text * 64 * times * 20)
        == token_estimate.estimate(text * 64) * times * 20
    )


limits = st.builds(RateLimit, calls=st.integers(1, 4), seconds=st.integers(1, 6))


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(st.lists(limits, max_size=3), st.lists(st.tuples(st.integers(0, 3), st.sampled_from("ab"))))
def test_a_call_is_admitted_exactly_when_every_window_has_room(limits, calls):
    windows, admitted, now = RateWindows(), {"a": [], "b": []}, 0

    def has_room(who, at):
        return all(sum(t > at - x.seconds for t in admitted[who]) < x.calls for x in limits)

    for pause, who in calls:
        now += pause
        if pause == 3:
            windows.forget_idle(now)
        throttled = windows.take(who, limits, now)
        assert (throttled is None) == has_room(who, now)
        if throttled:
            assert has_room(who, now + throttled.wait_seconds)
            assert not has_room(who, now + throttled.wait_seconds - 0.5)
        else:
            admitted[who].append(now)
