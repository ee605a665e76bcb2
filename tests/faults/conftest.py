import copy
import os

import pytest

from tests import stores


@pytest.fixture(scope="module")
def twin(gateway):
    """A second `serve` of the same cluster, on a port of its own, so a test can choose a worker."""
    if not stores.CLUSTER:
        pytest.skip("needs DOORWARD_TEST_CLUSTER=1")
    second = copy.copy(gateway)
    second.start()
    yield second
    second.stop()


@pytest.fixture
def kills():
    return int(os.environ.get("DOORWARD_TEST_KILLS", "3"))
