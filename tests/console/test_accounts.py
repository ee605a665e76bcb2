from datetime import timedelta
from urllib.parse import urlsplit

import pytest
from axes.models import AccessAttempt
from django.db.models import F

from doorward.console.common.section import page_url
from governance.accounts import signin, users
from governance.models import Record, User
from tests import factories
from tests.console.pages import Visitor

LOGIN = "/admin/login/"
PASSWORD = " ".join(["seven", "quiet", "lanterns"])
TWICE = {"new_password1": PASSWORD, "new_password2": PASSWORD}


def local(url):
    return urlsplit(url)._replace(scheme="", netloc="").geturl()


def stranger():
    return Visitor(enforce_csrf_checks=True)


def attempt(name, password):
    visitor = stranger()
    return visitor, visitor.press(LOGIN, "Sign in", username=name, password=password)


@pytest.fixture
def approver():
    user = factories.user("approver")
    signin.set_password(user, PASSWORD)
    return user


def test_signing_in_leads_back_to_the_page_that_was_asked_for_and_signing_out_ends_it(approver):
    url, visitor = page_url(factories.approval()), stranger()
    page = visitor.press(url, "Sign in", username="approver", password=PASSWORD)
    assert "Approve" in page.buttons
    visitor.press(url, "Sign out")
    assert not visitor.signed_in


def test_a_button_pressed_after_the_sign_in_lapsed_leads_back_to_its_page(approver):
    approval, visitor = factories.approval(), Visitor()
    login = visitor.post(page_url(approval).replace("change", "approve")).url
    page = visitor.press(login, "Sign in", username="approver", password=PASSWORD)
    assert "Approve" in page.buttons


@pytest.mark.parametrize("name", ["approver", "nobody"])
def test_a_wrong_password_and_an_unknown_name_get_the_same_answer(approver, name):
    visitor, page = attempt(name, "wrong")
    assert "That username and password do not match." in page.text
    assert not visitor.signed_in


def test_five_failures_pause_that_name_alone_and_for_a_while(approver):
    signin.set_password(factories.user("admin"), PASSWORD)
    for _ in range(5):
        attempt("approver", "wrong")
    visitor, page = attempt("approver", PASSWORD)
    assert (page.status, visitor.signed_in) == (429, False)
    assert "up to 15 minutes" in page.text
    assert attempt("admin", PASSWORD)[0].signed_in
    AccessAttempt.objects.update(attempt_time=F("attempt_time") - timedelta(minutes=16))
    assert attempt("approver", PASSWORD)[0].signed_in


def test_another_spelling_of_the_name_does_not_escape_the_pause(approver):
    for _ in range(5):
        attempt("approver", "wrong")
    for spelling in (" approver ", "\N{FULLWIDTH LATIN SMALL LETTER A}pprover"):
        assert not attempt(spelling, PASSWORD)[0].signed_in


def test_failures_under_another_spelling_count_too(approver):
    for spaces in range(1, 6):
        attempt("approver" + " " * spaces, "wrong")
    assert not attempt("approver", PASSWORD)[0].signed_in


def test_disabling_a_user_ends_their_sign_in_and_their_links(approver):
    visitor, link = Visitor("approver"), local(signin.set_password_url(approver))
    users.disable_user(approver, by=factories.CLI)
    assert not visitor.signed_in
    assert stranger().open(link).status == 410
    assert not attempt("approver", PASSWORD)[0].signed_in


def test_the_setup_link_creates_one_operator():
    link, visitor = local(signin.setup_url()), stranger()
    assert "already a user" in visitor.press(link, "Create account", username="admin", **TWICE).text
    visitor.press(link, "Create account", username="root", **TWICE)
    assert visitor.signed_in
    assert Visitor().submit(link, username="second", **TWICE).status == 410
    assert User.objects.get(is_superuser=True).username == "root"


def test_the_set_password_link_works_once():
    link, visitor = local(signin.set_password_url(factories.user("owner"))), stranger()
    visitor.press(link, "Set password", **TWICE)
    assert visitor.signed_in
    assert factories.user("owner").check_password(PASSWORD)
    assert Record.objects.get(event="user.password_set").actor == "owner"
    assert Visitor().submit(link, **TWICE).status == 410


@pytest.mark.parametrize(
    ("first", "second", "fault"), [("short", "short", "too short"), (PASSWORD, "other", "differ")]
)
def test_a_refused_password_leaves_the_link_alive(first, second, fault):
    link, visitor = local(signin.set_password_url(factories.user("owner"))), stranger()
    page = visitor.press(link, "Set password", new_password1=first, new_password2=second)
    assert fault in page.text
    assert not visitor.signed_in
    assert visitor.open(link).status == 200


def test_the_sign_in_link_survives_a_preview_and_works_once():
    url = page_url(factories.approval())
    link, preview = local(signin.sign_in_url(factories.user("approver"), url)), stranger()
    assert preview.open(link).status == 200
    assert preview.submit(link).status == 403
    assert not preview.signed_in
    assert "Approve" in stranger().press(link, "Sign in").buttons
    assert Visitor().submit(link).status == 410


@pytest.mark.parametrize("elsewhere", ["https://example.com/", "//example.com", "/a\nb"])
def test_a_link_leads_nowhere_but_the_console(elsewhere):
    link = local(signin.sign_in_url(factories.user("approver"), elsewhere))
    assert Visitor().post(link).url == "/admin/"


def test_a_link_that_is_old_altered_or_for_another_purpose_is_dead(monkeypatch):
    owner, admin = factories.user("owner"), factories.user("admin")
    link = local(signin.sign_in_url(owner))
    monkeypatch.setitem(signin.LIFETIMES, signin.SIGN_IN, timedelta(seconds=-1))
    for dead in (
        local(signin.sign_in_url(owner)),
        link.replace(f"/{owner.pk}-", f"/{admin.pk}-"),
        link.replace(signin.SIGN_IN, signin.SET_PASSWORD),
        link.replace(signin.SIGN_IN, signin.SETUP),
        "/admin/sign-in/%C3%A9/",
    ):
        assert Visitor().submit(dead, username="root", **TWICE).status == 410


def test_changing_the_password_needs_the_old_one_and_ends_other_sign_ins(approver):
    here, elsewhere, url = Visitor("approver"), Visitor("approver"), "/admin/password_change/"
    new = dict.fromkeys(TWICE, PASSWORD[::-1])
    refused = here.press(url, "Change password", old_password="wrong", **new)
    assert "not your current password" in refused.text
    here.press(url, "Change password", old_password=PASSWORD, **new)
    assert (here.signed_in, elsewhere.signed_in) == (True, False)
