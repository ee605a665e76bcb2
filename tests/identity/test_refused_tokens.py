"""A refused access token is recorded if its issuer signed it, and it maps to an agent."""

import time

from cryptography.hazmat.primitives.asymmetric import rsa


def refusals(company):
    recorded = company.tenant.records(event="request.refused")
    return [(r["agent"], r["details"]["status"], r["code"], r["details"]["key"]) for r in recorded]


async def test_its_holder_is_named(company, server):
    accepted, expired = company.signed(), company.signed(exp=int(time.time()) - 3600)
    assert (await accepted.at("/mcp/absent").call("read")).status == 404
    assert (await expired.call("read")).status == 401
    assert (await company.signed(scope="other").call("read")).status == 403
    assert (await accepted.call("read", headers={"origin": "https://x.example"})).status == 403
    assert (await company.signed("newcomer", scope="other").call("read")).status == 403
    (ada,) = (made["name"] for made in company.enrolled())
    assert refusals(company) == [
        (ada, 404, "OUT_OF_SCOPE", None),
        (ada, 401, "TOKEN_REFUSED", None),
        (ada, 403, "TOKEN_REFUSED", None),
        (ada, 403, "FOREIGN_ORIGIN", None),
        (None, 403, "TOKEN_REFUSED", None),
    ]
    assert server.calls() == []
    assert expired.key.split(".")[1] not in company.tenant.trail()


async def test_a_forged_or_unmapped_one_cannot_write_in_the_trail(company, server):
    await company.signed().tools()
    forged = company.signed(key=rsa.generate_private_key(65537, 2048))
    assert (await forged.call("read")).status == 401
    assert (await company.signed("outsider", groups=["others"]).call("read")).status == 403
    assert refusals(company) == []
    assert server.calls() == []
