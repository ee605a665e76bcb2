"""A provider that leaves `groups` out of a token has not said that its holder is in none."""

import pytest

from tests.e2e.harness.console import Sheet
from tests.identity.console.steps import roles

CAUSE = "left out the claim 'groups'"
SOURCES = {"src1": {"endpoint": "https://graph.example.com/getMemberObjects"}}
OVERAGE = {"_claim_names": {"groups": "src1"}, "_claim_sources": SOURCES}
SIGNS = pytest.mark.parametrize("sign", [OVERAGE, {"hasgroups": True}], ids=["names", "hasgroups"])
EVERYONE = {"claims": {}, "policy": "staff"}


@SIGNS
async def test_a_token_does_not_fall_through_to_a_wider_policy(company, server, sign):
    company.trust(agents=[{"claims": {"groups": "contractors"}, "policy": "readers"}, EVERYONE])
    answer = await company.signed(groups=None, **sign).call("read")
    assert (answer.status, CAUSE in answer.json["error"]["message"]) == (403, True)
    assert (server.calls(), company.enrolled()) == ([], [])
    assert (await company.signed("bob", groups=None).call("read")).code is None


async def test_the_cause_is_named_where_no_other_entry_fits(company):
    assert CAUSE in (await company.signed(groups=None, **OVERAGE).call("read")).body


@pytest.mark.parametrize(
    "entries",
    [
        [
            {"claims": {"roles": "dev"}, "policy": "staff"},
            {"claims": {"groups": "x"}, "policy": "readers"},
        ],
        [{"claims": {"groups": "x"}, "policy": "staff"}, EVERYONE],
        [{"claims": {"groups": "x", "roles": "ops"}, "policy": "readers"}, EVERYONE],
    ],
    ids=["an earlier entry fits", "the same policy", "another claim rules it out"],
)
async def test_a_token_passes_where_its_groups_would_change_nothing(company, entries):
    company.trust(agents=entries)
    assert await company.signed(groups=None, roles="dev", **OVERAGE).tools() == {"read", "write"}


def withheld(company, name="ada", **sign):
    subject = company.hire(name)
    company.provider.add_person(subject, preferred_username=company.username(name), **sign)
    return subject


@SIGNS
def test_a_sign_in_is_refused_with_the_cause_and_keeps_no_role_unproven(company, sign_in, sign):
    member = {"claims": {}, "role": "member"}
    company.trust(roles=[{"claims": {"groups": "security"}, "role": "approver"}, member])
    sign_in(company.hire(groups=["security"]))
    for name in ("ada", "bob"):
        client, answer = sign_in(withheld(company, name, **sign))
        assert (answer.status_code, CAUSE in Sheet(answer).text) == (403, True)
        assert client.get("/admin/").status_code == 302
    assert (roles(company), roles(company, company.username("bob"))) == ({"member"}, set())
    assert len(company.tenant.records(event="user.signed_in")) == 1


async def test_an_approver_whose_groups_were_withheld_is_told_so(company, tenant, server, sign_in):
    tenant.spec["policies"]["staff"]["approval"] = {"hold_seconds": 0, "who": "finance"}
    company.trust(roles={"claims": {}, "role": "approver"})
    id = (await company.signed().call("write")).details["approval_id"]
    assert sign_in(withheld(company, "bob", **OVERAGE))[1].status_code == 302
    ran = company.gateway.attempt("approvals", "approve", id, "--as", company.username("bob"))
    assert CAUSE in ran.err
    assert (await company.signed().call("write")).code == "CONFIRMATION_REQUIRED"
    assert server.calls() == []
