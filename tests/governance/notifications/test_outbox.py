from datetime import timedelta

import pytest
from django.db import transaction
from django.utils import timezone

from governance.approvals.decisions import approve
from governance.models import Notification
from governance.notifications import outbox
from governance.notifications.messages import NotSent
from tests.factories import approval, let_expire, user
from tests.installation import events


@pytest.fixture
def channel(save):
    return save({"email": "ops@example.com"})[0].pk


@pytest.fixture
def wait(monkeypatch):
    clock = [timezone.now() + timedelta(hours=1)]
    monkeypatch.setattr(timezone, "now", lambda: clock[0])
    return lambda seconds: clock.insert(0, clock[0] + timedelta(seconds=seconds))


def states(held):
    return list(held.notifications.order_by("channel__position").values_list("status", "attempts"))


def test_a_message_is_queued_with_its_approval_and_for_its_policy_only(channel):
    with transaction.atomic():
        approval()
        transaction.set_rollback(True)
    approval(of="acme/payouts")
    approval(of="globex/helpdesk")
    assert not Notification.objects.exists()
    approval()
    assert states(approval()) == [("waiting", 0)]


def test_a_lease_keeps_others_off_until_it_ends_and_then_fences_its_holder(channel, wait):
    held = approval()
    first = outbox.claim(channel)
    assert outbox.claim(channel) is None
    wait(36)
    second = outbox.claim(channel)
    outbox.finish_attempt(first, NotSent("late", final=True))
    assert states(held) == [("waiting", 2)]
    outbox.finish_attempt(second, None)
    wait(36)
    assert (states(held), outbox.claim(channel)) == ([("sent", 2)], None)
    assert events("notify.failed") == []


def test_waits_double_up_to_five_minutes_or_follow_retry_after(channel, wait):
    held = approval()
    steps = [(0, 2**n) for n in range(9)] + [(0, 300), (0, 300), (900, 900)]
    for retry_after, longest in steps:
        outbox.finish_attempt(outbox.claim(channel), NotSent("down", retry_after=retry_after))
        wait(longest * 0.79)
        assert outbox.claim(channel) is None
        wait(longest * 0.211)
    assert states(held) == [("waiting", 12)]


@pytest.mark.parametrize("failing", [False, True])
@pytest.mark.parametrize("ending", ["decided", "expired", "removed"])
def test_sending_stops_when_it_has_no_use(channel, save, wait, ending, failing):
    held = approval()
    if failing:
        outbox.finish_attempt(outbox.claim(channel), NotSent("down"))
    wait(2)
    outbox.end_unwanted()
    assert states(held) == [("waiting", failing)]
    if ending == "decided":
        approve(held, by=user("approver"))
    elif ending == "expired":
        let_expire(held)
    else:
        save()
    assert outbox.claim(channel) is None
    outbox.end_unwanted()
    assert states(held) == [("failed" if failing else "dropped", failing)]
    assert len(events("notify.failed")) == failing


def test_an_attempt_in_flight_outlasts_the_decision(channel):
    held = approval()
    row = outbox.claim(channel)
    approve(held, by=user("approver"))
    outbox.end_unwanted()
    outbox.finish_attempt(row, None)
    assert states(held) == [("sent", 1)]


def test_ended_rows_are_cleared_after_a_week(channel, wait):
    approval({"n": 1})
    outbox.finish_attempt(outbox.claim(channel), None)
    approval({"n": 2})
    for days, left in ((6, ["sent", "waiting"]), (2, ["waiting"])):
        wait(days * 86400)
        outbox.forget_old()
        assert sorted(Notification.objects.values_list("status", flat=True)) == left
