import pytest

from governance.accounts import users
from tests import factories
from tests.console.conftest import db, world  # noqa: F401
from tests.console.pages import Visitor


@pytest.fixture
def api(db):  # noqa: F811
    """Makes a client that carries the named person's token."""

    def client_of(name):
        token = users.create_token(factories.user(name), by=factories.CLI)
        return Visitor(headers={"Authorization": f"Bearer {token}"}, enforce_csrf_checks=True)

    return client_of
