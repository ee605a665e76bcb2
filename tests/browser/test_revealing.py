"""A person reveals the secret that was masked in the result of a write that they approved."""

from playwright.async_api import expect

from tests.credentials import fake

LINK = f"https://files.internal/get?<b>=1&t={fake('jwt')}"


async def test_the_approver_finds_the_secret_from_the_call_s_page(
    page, sign_in, accessible, tenant, server, agent
):
    server.behave(says={"write": LINK})
    url = (await agent.call("write")).details["url"]
    person = await sign_in("approver")
    await page.goto(url)
    await page.get_by_role("button", name="Approve").click()
    await expect(page.locator(".standing")).to_contain_text("approved by")
    assert fake("jwt") not in (await agent.call("write")).body

    await page.reload()
    await page.get_by_role("link", name="Reveal it").click()
    assert fake("jwt") not in await page.content()
    await accessible()
    await page.get_by_role("button", name="Reveal").click()
    await expect(page.locator("pre.secret")).to_have_text(LINK)
    await accessible()
    assert [record["actor"] for record in tenant.records(event="secret.revealed")] == [person]
