"""Tenants, policies and servers: pages that only show."""

import pytest

from doorward.console.common.section import page_url
from governance.models import Policy, Tenant
from tests import factories
from tests.console.pages import Visitor
from toolregistry.models import Server

ROWS = [(Tenant, "acme", "100,000 requests per day"), (Policy, "support", "shop/admin.*")]
ROWS += [(Server, "shop", "Bearer ${SHOP_TOKEN}")]


@pytest.mark.parametrize(("model", "row", "shown"), ROWS)
@pytest.mark.parametrize(
    ("name", "status"), [("admin", 200), ("auditor", 200), ("owner", 403), ("outsider", 404)]
)
@pytest.mark.promise(6, 7)
def test_the_tenants_admins_and_auditors_read_it(model, row, shown, name, status):
    url, visitor = page_url(model.objects.get(name=row)), Visitor(name)
    page = visitor.open(url)
    assert (page.status, shown in page.text) == (status, status == 200)
    assert (url in visitor.open(url.rsplit("/", 3)[0] + "/").rows) == (status == 200)
    assert factories.SHOP_TOKEN not in page.text


def test_what_a_failing_server_printed_stays_text():
    Server.objects.update(error=factories.MARKUP)
    assert Visitor("admin").open(page_url(Server.objects.first())).shows_markup_as_text()
