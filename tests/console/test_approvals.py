import pytest

from doorward.console.common.section import page_url
from governance import jsontext
from governance.approvals import decisions
from governance.models import Record
from tests import factories
from tests.console.pages import Visitor

QUEUE = "/admin/governance/approval/"
HISTORY = f"{QUEUE}history/"


def decide_url(approval, verb):
    return f"{QUEUE}{approval.pk}/{verb}/"


def status_of(approval):
    approval.refresh_from_db()
    return approval.status


@pytest.mark.parametrize("name", ["owner", "approver", "admin", "operator"])
@pytest.mark.parametrize(("button", "status"), [("Approve", "approved"), ("Deny", "denied")])
def test_a_decision_is_recorded_with_its_person_and_reason(name, button, status):
    approval = factories.approval()
    visitor = Visitor(name, enforce_csrf_checks=True)
    page = visitor.press(f"{QUEUE}{approval.pk}/change/", button, reason="Checked the order")
    assert status_of(approval) == status
    assert f"{status} by {name}" in page.text
    assert "Checked the order" in page.text
    assert not {"Approve", "Deny"} & page.buttons.keys()
    assert Record.objects.get(event=f"approval.{status}").actor == name


@pytest.mark.parametrize(
    ("name", "status"), [("teammate", 404), ("outsider", 404), ("auditor", 403), ("ci", 403)]
)
@pytest.mark.promise(6)
def test_others_can_neither_see_nor_decide_it(name, status):
    approval, visitor = factories.approval(), Visitor(name)
    assert visitor.open(page_url(approval)).status == status
    assert visitor.submit(decide_url(approval, "approve")).status == status
    assert visitor.submit(decide_url(approval, "deny")).status == status
    assert visitor.open(QUEUE).rows == []
    assert status_of(approval) == "pending"


def test_being_named_owner_gives_nothing_without_a_role_in_the_tenant():
    approval = factories.approval(of="globex/helpdesk")
    assert Visitor("owner").open(page_url(approval)).status == 404


def test_an_owner_whom_the_policy_bars_can_only_deny():
    approval, owner = factories.approval(of="acme/payouts"), Visitor("owner")
    page = owner.open(page_url(approval))
    assert {"Approve", "Deny"} & page.buttons.keys() == {"Deny"}
    assert "Someone else has to approve this" in page.text
    assert owner.submit(decide_url(approval, "approve")).status == 403
    assert status_of(approval) == "pending"


@pytest.mark.parametrize("verb", ["approve", "deny"])
def test_neither_a_link_nor_a_post_without_the_csrf_token_decides(verb):
    approval, visitor = factories.approval(), Visitor("approver", enforce_csrf_checks=True)
    assert visitor.get(decide_url(approval, verb)).url == page_url(approval)
    assert "This form is out of date" in visitor.submit(decide_url(approval, verb)).text
    assert status_of(approval) == "pending"


def test_a_form_sent_from_another_origin_decides_nothing():
    approval = factories.approval()
    visitor = Visitor("approver", enforce_csrf_checks=True, HTTP_ORIGIN="http://localhost:1")
    assert visitor.press(page_url(approval), "Approve").status == 403
    assert status_of(approval) == "pending"


def test_the_second_decision_changes_nothing_and_says_so():
    approval = factories.approval()
    Visitor("owner").press(page_url(approval), "Deny")
    page = Visitor("approver").submit(decide_url(approval, "approve"))
    assert "Nothing was changed: this approval is already denied." in page.text
    assert (status_of(approval), approval.votes.count()) == ("denied", 1)


def test_an_overdue_call_shows_as_expired_and_cannot_be_approved():
    approval, visitor = factories.approval(), Visitor("approver")
    factories.let_expire(approval)
    assert "Approve" not in visitor.open(page_url(approval)).buttons
    assert "already expired" in visitor.submit(decide_url(approval, "approve")).text
    assert visitor.open(QUEUE, status="pending").rows == []
    assert visitor.open(QUEUE, status="expired").rows == [page_url(approval)]


def test_a_reason_that_fits_the_box_is_taken_though_browsers_send_two_characters_a_line_break():
    approval, lines = factories.approval(), ["x"] * (decisions.MAX_REASON // 2)
    Visitor("approver").press(page_url(approval), "Deny", reason="\r\n".join(lines))
    assert approval.votes.get().reason == "\n".join(lines)


@pytest.mark.promise(3)
def test_arguments_are_shown_exactly():
    approval = factories.approval(jsontext.loads(factories.AWKWARD), _meta={"trace": "t-1"})
    text = Visitor("approver").open(page_url(approval)).text
    for shown in ("123456789012345678901234567890", "1.10", "1e400", "_meta.trace"):
        assert shown in text
    for shown in ('"aU+0000b"', '"U+D83D"', '"exeU+202Etxt"', "3 hidden characters"):
        assert shown in text


def test_a_long_argument_is_there_whole_and_says_that_it_is_folded():
    body = "word " * 200_000 + "the end"
    page = Visitor("approver").open(page_url(factories.approval({"body": body})))
    assert body in page.text
    assert "is folded" in page.text
    assert "1,000,007 characters" in page.text


def test_markup_stays_text_wherever_it_comes_from():
    markup, visitor = factories.MARKUP, Visitor("approver")
    approval = factories.approval({markup: markup}, tool=f"shop/{markup}")
    assert visitor.open(QUEUE).shows_markup_as_text()
    assert visitor.open("/admin/").shows_markup_as_text()
    page = visitor.press(page_url(approval), "Deny", reason=markup)
    assert page.shows_markup_as_text()
    assert page.text.count(markup) == 5  # title, heading, key, value, reason


def test_a_repeat_says_how_the_earlier_call_ended():
    earlier = factories.approval()
    earlier.status, earlier.is_open, earlier.outcome = "used", False, "unknown"
    earlier.save()
    page = Visitor("approver").open(page_url(factories.approval()))
    assert "may have taken effect" in page.text
    assert page_url(earlier) in page.links


def test_the_history_puts_waiting_calls_first_and_pages_through_all():
    approvals = [factories.approval({"order": number}) for number in range(52)]
    decisions.deny(approvals[-1], by=factories.user("approver"))
    visitor = Visitor("approver")
    first = visitor.open(HISTORY)
    second = visitor.open(HISTORY + first.all("a", rel="next")[0]["href"])
    expected = [*reversed(approvals[:-1]), approvals[-1]]
    assert first.rows + second.rows == [page_url(approval) for approval in expected]
    assert not second.all("a", rel="next")
