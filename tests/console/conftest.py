import pytest

from tests import factories
from tests.installation import undone


@pytest.fixture(scope="module")
def world(django_db_setup, django_db_blocker):
    """What each test of a module starts from."""
    with django_db_blocker.unblock(), undone():
        yield factories.install()


@pytest.fixture
def db(world):
    """In place of pytest-django's, which would close the connection that holds `world`."""
    with undone():
        yield


@pytest.fixture(autouse=True)
def _installed(db):
    pass
