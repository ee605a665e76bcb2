import pytest

from tests import factories


@pytest.fixture(autouse=True)
def _installed(db):
    factories.install()
