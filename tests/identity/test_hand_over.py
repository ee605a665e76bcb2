"""Two workers of a cluster, of which one holds an agent's upstream session."""

import asyncio
from dataclasses import replace

from tests.faults.conftest import twin  # noqa: F401
from tests.identity.company import Company


async def test_either_worker_takes_a_token_and_its_holder_gets_one_agent(
    twin,  # noqa: F811
    company,
    other_tenant,
    provider,
    server,
):
    groups = [company.group, Company(other_tenant, provider).group]
    # They share a home, whose address is that of the last to listen.
    ada = company.agent(resource=f"{twin.url}/mcp", groups=groups)
    ada = ada.at(f"/mcp/main?tenant={company.tenant.name}")
    answers = await asyncio.gather(*(a.call("read") for a in [ada, replace(ada, gateway=twin)] * 3))
    assert {answer.code for answer in answers} == {None}
    assert (len(server.calls()), len(company.enrolled())) == (6, 1)
