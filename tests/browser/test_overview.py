from playwright.async_api import expect


async def test_a_bar_of_the_overview_leads_to_its_records(
    page, sign_in, accessible, tenant, server
):
    agent = tenant.add_agent(allow="main/read", budgets={"requests": 4, "per": "month"})
    await agent.call("read"), await agent.call("write")
    await sign_in("admin")
    await expect(page.get_by_text("2 of 4 requests per month")).to_be_visible()
    await page.get_by_text("As a table").click()
    await accessible()
    await page.get_by_role("link", name="30 days").click()
    await page.locator(".denied .plot a").click()
    await expect(page.locator("tbody tr")).to_have_count(1)
    await expect(page.locator("tbody tr")).to_contain_text("main/write")
