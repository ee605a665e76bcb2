import pytest

from doorward.console.common.section import page_url
from governance.accounts import users
from governance.errors import Conflict
from governance.models import Record
from tests import factories
from tests.console.pages import Visitor
from toolregistry.access import target_of
from toolregistry.models import Server
from toolregistry.pins.definitions import Catalogue
from toolregistry.pins.recording import record_catalogue
from toolregistry.pins.review import approve_pin, retire_pin


@pytest.fixture
def removed():
    pin = factories.pin()
    approve_pin(pin, pin.current.hash, by=factories.CLI)
    record_catalogue(target_of(pin.server), Catalogue("2025-11-25", ["tools"]), by=factories.CLI)
    return pin


def check_passes():
    token = users.create_token(factories.user("ci"), by=factories.CLI)
    ci = Visitor(headers={"Authorization": f"Bearer {token}"})
    body = {"server": "acme/shop", "tools": []}
    return ci.post("/api/v1/pins/check", body, "application/json").json()["ok"]


def test_retiring_the_pin_of_a_removed_tool_lets_the_check_pass(removed):
    assert not check_passes()
    assert "Retire pin" not in Visitor("auditor").open(page_url(removed)).buttons
    page = Visitor("admin").press(page_url(removed), "Retire pin")
    assert "Retire pin" not in page.buttons
    assert check_passes()
    assert Record.objects.get(event="pin.retired").actor == "admin"


def test_a_tool_that_is_offered_again_is_not_retired(removed):
    factories.pin()
    with pytest.raises(Conflict, match="reject it instead"):
        retire_pin(removed, by=factories.CLI)


@pytest.mark.parametrize("pinning", ["review", "first-use"])
def test_a_retired_tool_that_comes_back_waits_for_review(removed, pinning):
    retire_pin(removed, by=factories.CLI)
    Server.objects.filter(name="shop").update(spec=removed.server.spec | {"pinning": pinning})
    assert factories.pin().status == "waiting"
