import pytest

from governance import jsontext
from governance.models import Record
from tests import factories

LIST = "/api/v1/approvals"


def decide(client, approval, verb, body="", content_type="application/json"):
    return client.generic("POST", f"{LIST}/{approval.pk}/{verb}", body, content_type)


def status_of(approval):
    approval.refresh_from_db()
    return approval.status


def test_the_list_gives_waiting_calls_with_their_exact_arguments(api):
    factories.let_expire(factories.approval())
    waiting = factories.approval(jsontext.loads(factories.AWKWARD), _meta={"trace": "t-1"})
    response = api("approver").get(LIST, {"status": "pending"})
    assert f'"arguments":{factories.AWKWARD}' in response.text
    [found] = response.json()["results"]
    expected = {
        "id": str(waiting.pk),
        "agent": "helpdesk",
        "tool": "shop/orders.refund_order",
        "status": "pending",
        "reasons": ["the tool mutates"],
        "other_params": {"_meta": {"trace": "t-1"}},
    }
    assert {name: found[name] for name in expected} == expected


@pytest.mark.parametrize("name", ["owner", "approver", "admin", "operator"])
@pytest.mark.parametrize(("verb", "status"), [("approve", "approved"), ("deny/", "denied")])
def test_a_call_is_decided_once(api, name, verb, status):
    approval, client = factories.approval(), api(name)
    answer = decide(client, approval, verb, '{"reason": "Checked"}').json()
    assert answer["status"] == status
    for again in ("approve", "deny"):
        assert decide(client, approval, again).status_code == 409
    assert (status_of(approval), approval.votes.get().reason) == (status, "Checked")
    assert Record.objects.get(event=f"approval.{status}").actor == name


def test_an_expired_call_is_a_conflict(api):
    factories.let_expire(approval := factories.approval())
    assert decide(api("approver"), approval, "approve").status_code == 409


@pytest.mark.parametrize(
    ("name", "status"), [("teammate", 404), ("outsider", 404), ("auditor", 403), ("ci", 403)]
)
@pytest.mark.promise(6)
def test_others_can_neither_see_nor_decide_it(api, name, status):
    approval, client = factories.approval(), api(name)
    assert str(approval.pk) not in client.get(LIST, {"tenant": "acme"}).text
    assert client.get(f"{LIST}/{approval.pk}").status_code == status
    assert {decide(client, approval, verb).status_code for verb in ("approve", "deny")} == {status}
    assert status_of(approval) == "pending"


def test_an_owner_whom_the_policy_bars_is_told_why(api):
    response = decide(api("owner"), factories.approval(of="acme/payouts"), "approve")
    assert response.status_code == 403
    assert "does not let the owner" in response.json()["detail"]


@pytest.mark.parametrize(
    ("body", "fault"),
    [
        ("{", "not JSON"),
        ("[]", "is an object"),
        ('{"raeson": "x"}', "unknown field 'raeson'"),
        ('{"reason": "a", "reason": "b"}', "twice"),
        ('{"reason": {}}', "Not a valid string"),
        ('{"reason": "\\ud83d"}', "Surrogate"),
        pytest.param(jsontext.dumps({"reason": "x" * 2001}), "2000 characters", id="long"),
        pytest.param(" " * 2**20 + "{}", "larger than", id="large"),
        pytest.param("[" * 5000 + "]" * 5000, "nesting", id="deep"),
    ],
)
def test_a_bad_body_is_named_and_decides_nothing(api, body, fault):
    approval = factories.approval()
    response = decide(api("approver"), approval, "approve", body)
    assert (response.status_code, status_of(approval)) == (400, "pending")
    assert fault in response.text


def test_the_body_may_be_left_out_or_sent_under_curls_default_type(api):
    client, form = api("approver"), "application/x-www-form-urlencoded"
    assert decide(client, factories.approval({"n": 1}), "approve").status_code == 200
    answer = decide(client, factories.approval({"n": 2}), "deny", '{"reason": "No"}', form).json()
    assert answer["votes"][0]["reason"] == "No"


def test_a_get_decides_nothing(api):
    approval = factories.approval()
    assert api("approver").get(f"{LIST}/{approval.pk}/approve").status_code == 405
    assert status_of(approval) == "pending"


def test_the_cursor_reaches_every_call_though_each_page_is_decided_on_the_way(api):
    approvals, client = [factories.approval({"order": n}) for n in range(5)], api("approver")
    url = f"{LIST}?status=pending&limit=2"
    while url:
        page = client.get(url).json()
        for found in page["results"]:
            assert client.generic("POST", f"{LIST}/{found['id']}/deny").status_code == 200
        url = page["next"]
    assert {status_of(approval) for approval in approvals} == {"denied"}
