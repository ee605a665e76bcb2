import pytest

from doorward.console.approvals import sent
from doorward.console.approvals.queue import CARDS
from doorward.console.common.section import page_url
from governance.approvals import decisions, grants
from governance.models import Approval, Grant, Membership, Policy
from tests import factories
from tests.console.pages import Visitor

QUEUE = "/admin/governance/approval/"
GRANTS = "/admin/governance/grant/"


def set_terms(**terms):
    policy = factories.agent().policy
    Policy.objects.filter(pk=policy.pk).update(spec=policy.spec | {"approval": terms})


def statuses():
    return list(Approval.objects.order_by("created_at").values_list("status", flat=True))


def test_the_queue_shows_the_oldest_calls_and_counts_the_rest():
    approvals = [factories.approval({"order": number}) for number in range(CARDS + 2)]
    page = Visitor("approver").open(QUEUE)
    assert page.rows == [page_url(approval) for approval in approvals[:CARDS]]
    assert f"{CARDS + 2} waiting" in page.text
    assert "hidden" not in page.all("p", id="more")[0]


@pytest.mark.parametrize(
    "arguments", [{"body": "x" * 1_000_000}, {"ids": [0] * (sent.QUEUE_ROWS + 1)}]
)
def test_a_large_call_is_approved_only_where_it_is_shown_whole(arguments):
    approval = factories.approval(arguments | {"to": "pat@partner.example"})
    queue = (visitor := Visitor("approver")).open(QUEUE)
    assert "large for the queue" in queue.text
    assert "pat@partner.example" in queue.text
    assert len(queue.text) < 5000
    assert {"Approve", "Deny"} & queue.buttons.keys() == {"Deny"}
    assert "Approve" in visitor.open(page_url(approval)).buttons


def test_a_card_has_the_pinned_words_the_findings_and_the_agents_last_calls():
    schema = {"type": "object", "properties": {"order": {"description": "Its number."}}}
    pin = factories.pin(description="Refund. " * 51 + "The end.", inputSchema=schema)
    factories.call(tool="shop/looked_up", args={"note": "for auditors"})
    factories.call(of="acme/reports", tool="shop/by_another")
    approval = factories.approval()
    factories.call(tool="shop/afterwards")
    found = {"rule": "pii.email", "category": "pii", "severity": "warning", "location": "to"}
    Approval.objects.update(pin=pin.current.hash, findings=[found])
    visitor = Visitor("approver")
    text = visitor.open(QUEUE).text
    for shown in ("16 more characters", "order Its number.", "pii.email in to", "shop/looked_up"):
        assert shown in text
    for hidden in ("The end.", "for auditors", "by_another", "afterwards"):
        assert hidden not in text
    assert "The end." in visitor.open(page_url(approval)).text


@pytest.mark.parametrize(
    ("longest", "offered"),
    [(28800, [0, 900, 3600, 28800]), (3599, [0, 900]), (60, [0, 60]), (0, [])],
)
def test_grants_are_offered_within_the_policy(longest, offered):
    set_terms(max_grant_seconds=longest)
    factories.approval()
    options = Visitor("approver").open(QUEUE).all("option")
    assert [int(option["value"]) for option in options] == offered


@pytest.mark.parametrize("seconds", ["28801", "-1", "soon", ""])
def test_a_grant_that_is_not_on_offer_approves_nothing(seconds):
    factories.approval()
    page = Visitor("approver").press(QUEUE, "Approve", grant_seconds=seconds)
    assert "Nothing was changed" in page.text
    assert statuses() == ["pending"]


def test_the_first_of_two_approvers_is_told_that_the_call_still_waits():
    set_terms(approvers=2)
    factories.approval()
    page = Visitor("approver").press(QUEUE, "Approve")
    assert "waits for someone else's too" in page.text
    assert "1 of 2 approvals" in page.text
    assert "Approve" not in page.buttons


def test_a_card_does_not_count_the_vote_of_someone_who_has_lost_their_role():
    set_terms(approvers=2)
    decisions.approve(factories.approval(), by=factories.user("approver"))
    assert "1 of 2 approvals" in Visitor("owner").open(QUEUE).text
    Membership.objects.filter(user__username="approver").delete()
    assert "0 of 2 approvals" in Visitor("owner").open(QUEUE).text


@pytest.mark.promise(6)
def test_denying_in_bulk_passes_over_what_is_decided_or_not_ones_own():
    decided, waiting, _ = (factories.approval({"order": number}) for number in range(3))
    foreign = factories.approval(of="globex/helpdesk")
    decisions.approve(decided, by=factories.user("owner"))
    selected = [decided.pk, foreign.pk, "nonsense", waiting.pk]
    page = Visitor("approver").submit(f"{QUEUE}deny/", selected=selected, reason="A loop.")
    assert statuses() == ["approved", "denied", "pending", "pending"]
    assert waiting.votes.get().reason == "A loop."
    assert "Denied 1 call." in page.text
    assert "already approved" in page.text
    assert "globex" not in page.text


@pytest.mark.parametrize(
    ("name", "status"), [("teammate", 404), ("outsider", 404), ("auditor", 403), ("ci", 403)]
)
@pytest.mark.promise(6)
def test_others_get_neither_a_card_nor_a_grant(name, status):
    approval, visitor = factories.approval(), Visitor(name)
    decisions.approve(approval, by=factories.user("approver"), grant_seconds=900)
    assert visitor.open(f"{QUEUE}{approval.pk}/card/").status == status
    assert visitor.open(GRANTS).rows == []
    assert visitor.submit(f"{GRANTS}{Grant.objects.get().pk}/revoke/").status == status
    assert grants.live().count() == 1


def test_a_card_names_a_grant_only_while_it_counts():
    set_terms(approvers=2)
    half, whole = factories.approval({"order": 1}), factories.approval({"order": 2})
    for approval, seconds in ((half, 0), (whole, 900)):
        decisions.approve(approval, by=factories.user("approver"), grant_seconds=900)
        decisions.approve(approval, by=factories.user("admin"), grant_seconds=seconds)
    visitor = Visitor("admin")
    assert "No grant came of it" in visitor.open(page_url(half)).text
    assert "with a grant of 15 minutes" in visitor.open(page_url(whole)).text
    assert "active" in visitor.open(GRANTS).text
    Membership.objects.filter(user__username="approver").delete()
    assert "with a grant" not in visitor.open(page_url(whole)).text
    assert "active" not in visitor.open(GRANTS).text


def test_revoking_a_grant_ends_its_twins():
    for number in range(2):
        approval = factories.approval({"order": number})
        decisions.approve(approval, by=factories.user("approver"), grant_seconds=900)
    other = factories.approval(tool="shop/other")
    decisions.approve(other, by=factories.user("approver"), grant_seconds=900)
    Visitor("approver").submit(f"{GRANTS}{approval.grant.pk}/revoke/")
    assert [grant.approval for grant in grants.live()] == [other]


def test_only_whoever_denied_a_call_can_take_that_back():
    decisions.deny(approval := factories.approval(), by=factories.user("approver"), reason="Oops.")
    assert "Take back" not in Visitor("admin").open(page_url(approval)).buttons
    assert "only whoever denied" in Visitor("admin").submit(f"{QUEUE}{approval.pk}/reopen/").text
    assert statuses() == ["denied"]
    assert "waits again" in Visitor("approver").press(page_url(approval), "Take back").text
    assert (statuses(), approval.votes.count()) == (["pending"], 0)


def test_history_shows_the_effect_the_decider_and_the_outcome():
    decisions.approve(factories.approval(), by=factories.user("owner"))
    Approval.objects.update(status="used", outcome="error", is_open=False)
    text = Visitor("approver").open(f"{QUEUE}history/").text
    assert "May change something on shop acme/helpdesk failed owner" in " ".join(text.split())
