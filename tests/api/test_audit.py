from base64 import b64encode

import pytest

from governance import jsontext
from governance.audit import verify
from governance.models import Record
from tests import factories

AUDIT = "/api/v1/audit"


@pytest.mark.parametrize(
    ("name", "sees"),
    [
        ("auditor", ["acme/reports", "acme/helpdesk"]),
        ("owner", ["acme/helpdesk"]),
        ("teammate", ["acme/reports"]),
        ("outsider", ["globex/helpdesk"]),
    ],
)
@pytest.mark.promise(6)
def test_each_person_reads_the_records_of_their_roles(api, name, sees):
    for of in ("acme/helpdesk", "acme/reports", "globex/helpdesk"):
        factories.call(of)
    found = api(name).get(AUDIT, {"event": "call"}).json()["results"]
    assert [f"{record['tenant']}/{record['agent']}" for record in found] == sees


@pytest.mark.parametrize("name", ["approver", "ci"])
def test_a_role_without_the_trail_is_refused(api, name):
    assert api(name).get(AUDIT).status_code == 403


def test_the_pages_together_are_a_chain_that_verifies(api):
    client, url, found = api("auditor"), f"{AUDIT}?limit=4", []
    factories.call(args=jsontext.loads(factories.AWKWARD), duration_ms=1.25)
    while url:
        page = jsontext.loads(client.get(url).content)
        found, url = found + page["results"], page["next"]
    verified = verify.verify_lines(jsontext.dumps(record).encode() for record in reversed(found))
    assert verified.count == Record.objects.filter(tenant="acme").count() > 4


def test_since_includes_its_moment_and_until_does_not(api):
    client, moment = api("auditor"), factories.call().ts.isoformat()
    for bound, count in ("since", 1), ("until", 0):
        assert len(client.get(AUDIT, {"event": "call", bound: moment}).json()["results"]) == count


@pytest.mark.parametrize("url", [AUDIT, "/api/v1/approvals"])
@pytest.mark.parametrize(
    "query", [{"cursor": "é"}, {"cursor": b64encode(b"p=x").decode()}, {"tool": "a\0b"}]
)
def test_a_bad_parameter_is_named(api, url, query):
    response = api("admin").get(url, query)
    assert response.status_code == 400
    assert next(iter(query)) in response.text
