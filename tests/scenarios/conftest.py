import pytest

from tests.e2e.harness.gateway import Gateway
from tests.e2e.harness.tenant import Tenant
from tests.scenarios.office import Office


@pytest.fixture(scope="module")
def office(tmp_path_factory):
    """On a gateway of its own, since one attack waits for a crash."""
    with Gateway(tmp_path_factory.mktemp("gateway"), store_seconds=30) as gateway:
        tenant = Tenant(gateway)
        with Office(tenant, tmp_path_factory) as made, tenant:
            yield made
