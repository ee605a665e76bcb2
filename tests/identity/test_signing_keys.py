"""A provider that rotates its keys, or is down."""

import asyncio
import time

import pytest

from tests.e2e.harness import eventually
from tests.e2e.harness.gateway import Gateway

pytestmark = pytest.mark.any_store

PAUSE = 1


@pytest.fixture
def gateway(tmp_path, request):
    limits = {"store_seconds": 30, "provider_pause_seconds": PAUSE} | getattr(request, "param", {})
    with Gateway(tmp_path, jobs=False, **limits) as made:
        yield made


async def answered(agent, status):
    async def probe():
        answer = await agent.request("tools/list")
        return answer.status == status and answer

    return await eventually(probe)


async def test_keys_are_read_only_for_a_token_that_no_known_key_signed(company, provider, server):
    old = company.agent()
    for agent in (old, old, company.agent("bob")):
        assert (await agent.call("read")).code is None
    assert len(provider.requests("/jwks")) == 1

    provider.rotate_keys()
    for agent in (company.agent(), old):
        assert (await agent.call("read")).code is None
    assert len(provider.requests("/jwks")) == 2

    unknown = [company.signed(header={"kid": f"unknown-{n}"}) for n in range(30)]
    began = time.monotonic()
    answers = await asyncio.gather(*(agent.call("read") for agent in unknown))
    assert {answer.status for answer in answers} == {401}
    assert len(provider.requests("/jwks")) <= 3 + (time.monotonic() - began) / PAUSE

    provider.rotate_keys()
    newest, keyed = company.agent(), company.tenant.add_agent()
    provider.set(down=True)
    calls = len(server.calls())
    answer = await newest.call("read")
    assert (answer.status, answer.code) == (503, "GATEWAY_UNAVAILABLE")
    assert (len(server.calls()), "identity provider" in answer.body) == (calls, True)
    assert "answered HTTP 503" in company.gateway.log()
    assert [(await agent.call("read")).code for agent in (old, keyed)] == [None, None]

    provider.set(down=False)
    assert (await newest.call("read")).code is None


@pytest.mark.promise(2)
@pytest.mark.parametrize(
    "gateway", [{"provider_keys_seconds": 0.5, "provider_stale_seconds": 3}], indirect=True
)
async def test_a_withdrawn_key_and_keys_too_old_to_trust_end_tokens_in_use(company, provider):
    old = company.agent()
    await answered(old, 200)
    provider.rotate_keys(keep_old=False)
    await answered(old, 401)

    new = company.agent()
    await answered(new, 200)
    provider.set(down=True)
    assert (await answered(new, 503)).code == "GATEWAY_UNAVAILABLE"
