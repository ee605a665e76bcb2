import pytest

from doorward.console.common.section import page_url
from governance import jsontext
from governance.approvals import decisions
from governance.models import Record
from tests import factories
from tests.console.pages import Visitor
from tests.installation import without_triggers

TRAIL = "/admin/governance/record/"


@pytest.mark.parametrize(
    ("name", "sees"),
    [
        ("operator", ["globex/helpdesk", "acme/reports", "acme/helpdesk"]),
        ("auditor", ["acme/reports", "acme/helpdesk"]),
        ("owner", ["acme/helpdesk"]),
        ("teammate", ["acme/reports"]),
        ("outsider", ["globex/helpdesk"]),
        ("approver", []),
    ],
)
@pytest.mark.promise(6)
def test_each_person_reads_the_records_of_their_roles(name, sees):
    agents = ("acme/helpdesk", "acme/reports", "globex/helpdesk")
    urls, visitor = {of: page_url(factories.call(of)) for of in agents}, Visitor(name)
    assert visitor.open(TRAIL, event="call").rows == [urls[of] for of in sees]
    assert {of for of, url in urls.items() if visitor.open(url).status == 200} == set(sees)


def test_a_record_shows_who_approved_what():
    approval = factories.approval(jsontext.loads(factories.AWKWARD))
    decisions.approve(approval, by=factories.user("approver"), reason="Customer called")
    text = Visitor("auditor").open(page_url(Record.objects.latest("id"))).text
    for shown in ("approved by approver", "Customer called", approval.tool, "aU+0000b"):
        assert shown in text
    assert "123456789012345678901234567890" in text


def test_a_records_links_carry_their_own_filters_and_not_the_pages():
    url = page_url(factories.call(tool="shop/a&b c"))
    links = Visitor("auditor").open(url, stray="1").links
    assert f"{TRAIL}?tenant=acme&tool=shop%2Fa%26b+c" in links
    assert not [link for link in links if "stray" in link]


def test_the_list_names_what_a_change_was_made_to():
    assert "four-eyes" in Visitor("auditor").open(TRAIL, event="policy.created").text
    assert "teammate" in Visitor("auditor").open(TRAIL, event="user.added").text


def test_markup_stays_text():
    record = factories.call(**dict.fromkeys(("tool", "session", "args"), factories.MARKUP))
    assert Visitor("auditor").open(TRAIL).shows_markup_as_text()
    assert Visitor("auditor").open(page_url(record)).shows_markup_as_text()


def test_filters_narrow_the_list():
    factories.call()
    denied = factories.call(decision="denied", code="OUT_OF_SCOPE")
    assert Visitor("auditor").open(TRAIL, decision="denied").rows == [page_url(denied)]


@pytest.mark.parametrize(
    "query",
    [{"since": "soon"}, {"until": "0001-01-01T00:00+14:00"}, {"tool": "a\0b"}, {"decision": "x"}],
)
def test_a_bad_filter_is_pointed_out_and_lists_nothing(query):
    page = Visitor("auditor").open(TRAIL, **query)
    assert (page.status, page.rows) == (200, [])
    assert page.all("ul", **{"class": "errorlist"})


def test_new_records_do_not_shift_the_next_page():
    urls = [page_url(factories.call()) for _ in range(60)]
    visitor = Visitor("auditor")
    first = visitor.open(TRAIL, event="call")
    factories.call()
    second = visitor.open(TRAIL + first.all("a", rel="next")[0]["href"])
    assert first.rows + second.rows == urls[::-1]


def test_an_intact_chain_verifies():
    last = factories.call()
    page = Visitor("auditor").press(TRAIL, "Verify chain", tenant="acme")
    assert f"The chain of acme verifies, up to record {last.seq}." in page.text


@pytest.mark.parametrize(
    "edit",
    [
        "details = '{'",
        "approval = '{\"approvers\": 5}'",
        'approval = \'{"denied_by": [{"ts": 5}]}\'',
    ],
)
def test_an_edited_record_is_named_and_can_still_be_read(edit):
    record, visitor = factories.call(), Visitor("auditor")
    with without_triggers() as cursor:
        cursor.execute(f"UPDATE governance_record SET {edit} WHERE id = {record.pk}")
    page = visitor.press(TRAIL, "Verify chain", tenant="acme")
    assert f"is broken: record {record.seq} was altered" in page.text
    assert visitor.open(page_url(record)).status == 200


@pytest.mark.parametrize("name", ["owner", "outsider"])
def test_only_those_who_audit_a_tenant_verify_it(name):
    assert Visitor(name).submit(f"{TRAIL}verify/", tenant="acme").status == 404
