import pytest

from governance.accounts import keys, users
from tests import factories
from tests.console.pages import Visitor


def bearing(secret):
    return Visitor(headers={"Authorization": f"Bearer {secret}"})


def with_token_after(end):
    user = factories.user("admin")
    secret = users.create_token(user, by=factories.CLI)
    end(user)
    return bearing(secret)


REFUSED = {
    "nothing": Visitor,
    "an agent's key": lambda: bearing(keys.create_key(factories.agent(), by=factories.CLI)),
    "a console session": lambda: Visitor("admin"),
    "an empty token": lambda: bearing(""),
    "a token that is not ASCII": lambda: bearing("é"),
    "a revoked token": lambda: with_token_after(
        lambda user: users.revoke_token(user.tokens.get(), by=user)
    ),
    "a disabled user's token": lambda: with_token_after(
        lambda user: users.disable_user(user, by=factories.CLI)
    ),
}


@pytest.mark.parametrize("credential", REFUSED)
def test_only_a_live_user_token_is_accepted(api, credential):
    approval, client = factories.approval(), REFUSED[credential]()
    one = f"/api/v1/approvals/{approval.pk}"
    answers = [client.get(url) for url in ("/api/v1/approvals", one, "/api/v1/audit")]
    answers += [client.post(f"{one}/{verb}") for verb in ("approve", "deny")]
    assert {(a.status_code, a["WWW-Authenticate"]) for a in answers} == {(401, "Bearer")}
    approval.refresh_from_db()
    assert approval.status == "pending"
