import pytest

from governance.models import Agent, Policy, Revision, Tenant
from tests.installation import ACME, apply_text, everything, trail
from toolregistry.access import target_of
from toolregistry.models import Server

URL = "url: http://127.0.0.1:9/mcp"
WITH_TOKEN = ACME.replace(URL, URL + '\n        headers: {Authorization: "Bearer ${TOKEN}"}')
LATER = (
    ACME.replace("shop/*", "shop/read") + "      extra: {policy: support}\n"
    "    budgets: {requests: 5, per: day}\n"
)


@pytest.fixture
def numbers(db):
    apply_text(ACME)
    apply_text(LATER)
    return list(Revision.objects.order_by("pk").values_list("pk", flat=True))


def test_revisions_are_listed_newest_first(doorward, numbers):
    lines = doorward("revisions", "list", "acme").out.splitlines()
    assert [int(line.split()[0]) for line in lines[1:]] == numbers[::-1]


def test_a_diff_names_the_place_of_each_change(doorward, numbers):
    first, second = numbers
    out = doorward("revisions", "diff", second).out
    assert "-          - shop/*\n+          - shop/read\n" in out
    assert doorward("revisions", "diff", first, second).out == out
    assert "+          - shop/*" in doorward("revisions", "diff", second, first).out
    assert "+    servers:" in doorward("revisions", "diff", first).out
    apply_text(LATER.replace("shop/read", "shop/write"))
    out = doorward("revisions", "diff", Revision.objects.latest("pk").pk).out
    assert out.startswith("@@ acme.policies.support.allow @@")


def test_restoring_makes_a_new_revision_and_keeps_what_was_added(doorward, numbers):
    assert "changed policy acme/support" in doorward("revisions", "restore", numbers[0]).out
    assert Policy.objects.get().spec == {"allow": ["shop/*"]}
    assert Tenant.objects.get().budgets == []
    assert Agent.objects.count() == 2
    last = trail()[-1]
    assert (last["event"], last["details"]["revision"]) == ("revision.restored", numbers[0])
    assert last["policy_revision"] > numbers[1]
    assert doorward("revisions", "restore", numbers[0]).out == "No changes.\n"


def test_with_prune_the_configuration_is_exactly_the_revision(doorward, numbers):
    doorward("revisions", "restore", numbers[0], "--prune")
    assert doorward("export").out == doorward("export", "--revision", numbers[0]).out


def test_one_policy_can_be_restored_alone(doorward, numbers):
    doorward("revisions", "restore", numbers[0], "--policy", "support")
    assert Policy.objects.get().spec == {"allow": ["shop/*"]}
    assert Tenant.objects.get().budgets != []
    ran = doorward("revisions", "restore", numbers[0], "--policy", "suport")
    assert (ran.code, "did you mean 'support'" in ran.err) == (2, True)


def test_a_dry_run_changes_nothing(doorward, numbers):
    before = everything()
    assert "+          - shop/*" in doorward("revisions", "restore", numbers[0], "--dry-run").out
    assert everything() == before


def test_a_restore_keeps_todays_credentials(doorward):
    apply_text(WITH_TOKEN, {"TOKEN": "the-first-value"})
    apply_text(WITH_TOKEN.replace("shop/*", "shop/read"), {"TOKEN": "the-second-value"})
    assert doorward("revisions", "restore", Revision.objects.earliest("pk").pk).code == 0
    assert target_of(Server.objects.get()).spec.headers == {
        "Authorization": "Bearer the-second-value"
    }


def test_a_credential_that_is_gone_stops_the_whole_restore(doorward):
    apply_text(WITH_TOKEN, {"TOKEN": "the-first-value"})
    apply_text(LATER)
    before = everything()
    ran = doorward("revisions", "restore", Revision.objects.earliest("pk").pk)
    assert ran.code == 2
    assert "servers.shop.headers.Authorization: no value is stored" in ran.err
    assert everything() == before


def test_unknown_revisions_and_those_of_two_tenants_are_refused(doorward, numbers):
    apply_text(ACME.replace("acme", "globex"))
    assert "there is no revision" in doorward("revisions", "restore", 10**30).err
    assert doorward("revisions", "diff", numbers[0], Revision.objects.latest("pk").pk).code == 2
