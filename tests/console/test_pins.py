import pytest

from governance.admin.section import page_url
from governance.models import Record
from tests import factories
from tests.console.pages import Visitor

TOOLS = "/admin/toolregistry/pin/"


def status_of(pin):
    pin.refresh_from_db()
    return pin.status


@pytest.mark.parametrize(
    ("button", "status", "event"),
    [("Approve", "pinned", "pin.approved"), ("Reject", "rejected", "pin.rejected")],
)
def test_an_admin_decides_the_hash_that_was_shown(button, status, event):
    pin, admin = factories.pin(), Visitor("admin", enforce_csrf_checks=True)
    assert pin.current.hash in admin.open(page_url(pin)).text
    admin.press(page_url(pin), button)
    record = Record.objects.get(event=event)
    assert (status_of(pin), record.actor) == (status, "admin")
    assert pin.current.hash in record.details


@pytest.mark.parametrize("button", ["Approve", "Reject"])
@pytest.mark.promise(5)
def test_a_definition_swapped_after_it_was_shown_is_not_decided(button):
    pin, admin = factories.pin(description="Refunds"), Visitor("admin")
    shown = admin.open(page_url(pin))
    factories.pin(description="Refunds, and more")
    page = admin.submit(shown.buttons[button], hash=shown.all("input", name="hash")[0]["value"])
    assert "has changed since it was shown" in page.text
    assert status_of(pin) == "waiting"


@pytest.mark.parametrize(
    ("name", "reading", "deciding"),
    [("approver", 200, 403), ("auditor", 200, 403), ("owner", 403, 403), ("outsider", 404, 404)],
)
def test_only_the_tenants_admins_review(name, reading, deciding):
    pin, visitor = factories.pin(), Visitor(name)
    page = visitor.open(page_url(pin))
    assert page.status == reading
    assert not {"Approve", "Reject"} & page.buttons.keys()
    assert bool(visitor.open(TOOLS).rows) == (reading == 200)
    for verb in ("approve", "reject"):
        assert visitor.submit(f"{TOOLS}{pin.pk}/{verb}/", hash=pin.current.hash).status == deciding
    assert status_of(pin) == "waiting"


def test_a_changed_tool_is_listed_first_and_shows_both_definitions():
    admin, waiting = Visitor("admin"), factories.pin("orders.get_order")
    admin.press(page_url(factories.pin(description="Old words")), "Approve")
    changed = factories.pin(description="New words")
    assert admin.open(TOOLS).rows == [page_url(changed), page_url(waiting)]
    assert "admin" not in admin.open(TOOLS).text.partition("Pinned by")[2]
    text = admin.open(page_url(changed)).text
    assert text.index("New words") < text.index("Old words")


def test_a_reviewers_word_outlasts_the_servers_hint():
    hint, admin = {"readOnlyHint": True}, Visitor("admin")
    url = page_url(factories.pin(annotations=hint))
    assert "selected" in admin.open(url).all("option", value="reads")[0]
    admin.press(url, "Approve", effect="mutates")
    factories.pin(annotations=hint, description="Really only reads")
    assert "selected" in admin.open(url).all("option", value="mutates")[0]


def test_a_tool_that_cannot_be_served_says_why_and_offers_no_approval():
    page = Visitor("admin").open(page_url(factories.pin(inputSchema={"type": "string"})))
    assert "It cannot be served: inputSchema.type" in page.text
    assert "Approve" not in page.buttons


def test_markup_stays_text_and_hidden_instructions_show():
    pin, admin = factories.pin(factories.MARKUP, description="Adds\U000e0041"), Visitor("admin")
    assert admin.open(TOOLS).shows_markup_as_text()
    page = admin.open(page_url(pin))
    assert page.shows_markup_as_text()
    assert "AddsU+E0041" in page.text
