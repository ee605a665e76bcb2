"""The real mcp-server-git and the shop, through one endpoint."""

import asyncio

import pytest

from tests.servers import ERAS

pytestmark = pytest.mark.any_store


@pytest.mark.promise(3)
async def test_a_commit_runs_only_if_approved_whatever_the_clients_era(
    tenant, repository, http_shop
):
    tenant.add_server("git", repository)
    tenant.add_server("shop", http_shop)
    agent = tenant.add_agent(approval={"hold_seconds": 60}).at("/mcp")
    here = {"repo_path": repository.path}
    for era in ERAS:
        async with agent.client(era) as client:
            log = await client.call_tool("git__git_log", here | {"max_count": "1"})
            assert repository.subjects()[0] in log.content[0].text
            order = await client.call_tool("shop__orders_get_order", {"order_id": "ORD-1001"})
            assert order.structured_content["order_id"] == "ORD-1001"
            commit = client.call_tool("git__git_commit", here | {"message": era})
            verdict = "deny" if era == ERAS[0] else "approve"
            result, _ = await asyncio.gather(commit, tenant.decide(verdict))
            assert result.is_error == (verdict == "deny")
    assert repository.subjects() == [ERAS[1], "Start"]
    assert tenant.endings() == ["ok", "ok", "CONFIRMATION_DENIED", "ok", "ok", "ok"]
