"""An auditor finds that a revoked key is still in use."""

from playwright.async_api import expect


async def test_a_refusal_reads_as_a_sentence(tenant, agent, page, sign_in, accessible):
    tenant.gateway.run("key", "revoke", agent.key[:12])
    await tenant.new_key().tools()  # by when the gateway knows
    assert (await agent.call("read")).status == 401
    await sign_in("auditor")
    await page.goto(f"{tenant.gateway.url}/admin/governance/record/")
    row = page.get_by_role("row").filter(has_text="request.refused")
    await expect(row).to_contain_text("1 request, HTTP 401")
    await row.get_by_role("link").click()
    facts = page.locator("dl.facts").first
    await expect(facts).to_contain_text("The key was revoked.")
    await expect(facts).to_contain_text(agent.key[:12])
    await accessible()
