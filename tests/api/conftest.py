import pytest
from django.test import Client

from governance.accounts import users
from tests import factories


@pytest.fixture
def api(db):
    """Makes a client that carries the named person's token."""
    factories.install()

    def client_of(name):
        token = users.create_token(factories.user(name), by=factories.CLI)
        return Client(headers={"Authorization": f"Bearer {token}"}, enforce_csrf_checks=True)

    return client_of
