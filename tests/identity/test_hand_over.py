"""Two workers of a cluster, of which one holds an agent's upstream session."""

import asyncio
from dataclasses import replace

import pytest

from tests import stores
from tests.e2e.harness.gateway import Gateway
from tests.faults.conftest import twin  # noqa: F401
from tests.identity.company import Company

pytestmark = pytest.mark.skipif(not stores.CLUSTER, reason="needs DOORWARD_TEST_CLUSTER=1")
PUBLIC_URL = "https://mcp.example.com"


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    made = Gateway(tmp_path_factory.mktemp("gateway"), jobs=False, store_seconds=30)
    made.env["DOORWARD_PUBLIC_URL"] = PUBLIC_URL
    with made:
        yield made


async def test_either_worker_takes_a_token_and_its_holder_gets_one_agent(
    twin,  # noqa: F811
    company,
    other_tenant,
    provider,
    server,
):
    groups = [company.group, Company(other_tenant, provider).group]
    ada = company.agent(resource=f"{PUBLIC_URL}/mcp", groups=groups)
    ada = ada.at(f"/mcp/main?tenant={company.tenant.name}")
    answers = await asyncio.gather(*(a.call("read") for a in [ada, replace(ada, gateway=twin)] * 3))
    assert {answer.code for answer in answers} == {None}
    assert (len(server.calls()), len(company.enrolled())) == (6, 1)
