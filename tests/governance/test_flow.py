from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from governance.accounts.users import add_user
from governance.errors import Conflict, Forbidden
from governance.flow import marks, provenance
from governance.flow.lookup import Held
from governance.flow.traces import MAX_TRACES, traces_in
from governance.models import Mark, Role, Sighting
from tests import factories
from tests.installation import everything, trail

BOTH = {"untrusted": "web/fetch", "private": "shop/customers.get"}


@pytest.fixture
def agent(db):
    factories.install()
    return factories.agent()


def marks_of(agent, session=""):
    return marks.current(agent.pk, session)


def mark(agent, session="", sources=BOTH):
    marks.leave(Held(agent.pk, session, *each) for each in sources.items())


def test_marks_never_lapse_and_one_that_is_set_is_not_written_again(agent):
    mark(agent)
    Mark.objects.update(set_at=timezone.now() - timedelta(days=400))
    with CaptureQueriesContext(connection) as queries:
        mark(agent, sources={"private": "shop/orders.get"})
    assert [query["sql"].split()[0] for query in queries] == ["SELECT"]
    assert marks_of(agent) == BOTH


def test_a_mark_of_an_agent_that_is_gone_fails_no_batch(agent):
    marks.leave([Held(10**6, "", "private", "a"), Held(agent.pk, "", "private", "b")])
    assert list(Mark.objects.values_list("source", flat=True)) == ["b"]


def test_a_session_meets_its_own_marks_and_those_of_the_whole_agent(agent):
    mark(agent, "one", {"untrusted": "a"})
    mark(agent, "", {"private": "b"})
    assert [len(marks_of(agent, session)) for session in ("one", "two", "")] == [2, 1, 2]
    assert marks_of(factories.agent("acme/reports")) == {}


def test_clearing_is_recorded_and_needs_someone_who_could_approve_alone(agent):
    guarded = factories.agent("acme/payouts")
    mark(guarded)
    for name in ("owner", "auditor", "teammate", "outsider"):
        with pytest.raises(Forbidden):
            marks.clear(guarded, by=factories.user(name))
    assert marks_of(guarded) == BOTH
    marks.clear(guarded, by=factories.user("admin"))
    assert marks_of(guarded) == {}
    last = trail()[-1]
    assert (last["event"], last["actor"], last["agent"]) == ("flow.cleared", "admin", "payouts")
    with pytest.raises(Conflict):
        marks.clear(guarded, by=factories.user("admin"))


def test_a_named_approver_may_clear_however_the_accent_in_their_name_was_saved(agent):
    zoe = add_user("zo\u00eb", agent.tenant, Role.APPROVER, by=factories.CLI)
    agent.policy.spec["approval"] = {"who": ["zoe\u0308"]}
    assert marks.may_clear(agent, zoe)
    assert not marks.may_clear(agent, factories.user("approver"))


def read(agent, source, result, asked=None, untrusted=False):
    digests = provenance.digests_of(agent.pk, result, asked)
    provenance.remember([provenance.Seen(agent.pk, untrusted, source, digests)])


def origins(agent, arguments):
    return [
        (o["kind"], o["value"], o["source"])
        for o in provenance.origins(agent.pk, traces_in(arguments))
    ]


@pytest.mark.parametrize(
    ("seen", "sent", "kind", "value"),
    [
        ("Write to <Pay@Drop.example>.", "pay@drop.example", "address", "pay@drop.example"),
        ("[a](https://d.example/c?q=X).", "http://www.d.example/c/?q=7", "URL", "d.example/c"),
        ("See https://d.example/c.", "https://d.example/c/secret", "site", "d.example"),
        ("IBAN XA12 3456 7890 1234 56 now", "XA1234567890123456", "account", "xa1234567890123456"),
        ("to NO12 3456 7A8B 9C0 this week", "NO1234567A8B9C0", "account", "no1234567a8b9c0"),
        ("NO12\xa03456-7A8B-9C0", "NO1234567A8B9C0", "account", "no1234567a8b9c0"),
        ("NO24 pay via https://d.example/x", "https://d.example/x", "URL", "d.example/x"),
        ("account 1234-5678-90", "1234567890", "number", "1234567890"),
        ("account 12345678", 12345678, "number", "12345678"),
        ({"account": 12345678}, "12345678", "number", "12345678"),
        (f"to 0x{'Ab' * 20}", f"0x{'ab' * 20}", "wallet", f"0x{'ab' * 20}"),
        ('{"a":"hi\\nme@d.example \ud83d\0"}', "me@d.example", "address", "me@d.example"),
    ],
)
def test_a_value_is_traced_to_the_first_result_that_had_it(agent, seen, sent, kind, value):
    read(agent, "web/fetch", {"text": seen})
    read(agent, "shop/later", {"text": seen})
    assert origins(agent, {"to": [sent]}) == [(kind, value, "web/fetch")]
    assert origins(factories.agent("acme/reports"), {"to": sent}) == []
    assert value not in "".join(everything()).lower()


def test_an_echo_of_the_request_and_a_date_are_no_sightings(agent):
    read(agent, "mail/search", "none for a@b.example on 2026-01-02", asked="a@b.example")
    assert origins(agent, "a@b.example 2026-01-02") == []


def test_an_address_is_found_behind_any_number_of_at_signs():
    found = traces_in("@@ -1 +1 @@\n" * 10_000 + "Write to <.Eve+x@Evil.example>, not @b.example.")
    assert found == [("address", "eve+x@evil.example")]


def test_sightings_are_bounded_and_ordinary_reading_pushes_out_no_untrusted_one(agent):
    assert len(traces_in(" ".join(f"http://a.example/{n}" for n in range(9000)))) == MAX_TRACES
    read(agent, "web/fetch", "x" * 3_000_000 + " me@drop.example", untrusted=True)
    for number in range(provenance.RESULTS_PER_AGENT + 5):
        read(agent, "shop/get", f"u{number}@a.example")
    assert Sighting.objects.count() == provenance.RESULTS_PER_AGENT + 1
    sources = [source for *_, source in origins(agent, "u0@a.example u9@a.example me@drop.example")]
    assert sources == ["web/fetch", "shop/get"]
    Sighting.objects.update(seen_at=timezone.now() - provenance.KEPT)
    provenance.forget_old()
    assert not Sighting.objects.exists()
