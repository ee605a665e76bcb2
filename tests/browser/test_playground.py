from playwright.async_api import expect

from tests import credentials, factories


async def test_a_message_is_inspected_as_it_is_typed(page, sign_in, accessible, tenant, server):
    tenant.add_agent(inspection={"secrets": "redact"})
    await sign_in("auditor")
    await page.get_by_role("link", name="Playground").click()
    verdict = page.locator("#trial-said")
    await page.get_by_role("button", name="Poisoned tool").click()
    await expect(verdict).to_have_text("Withheld")
    await accessible()

    key = credentials.fake("github")
    await page.get_by_label("Message").fill(f"{factories.MARKUP} {key}")
    await expect(verdict).to_have_text("Blocked")
    await page.get_by_label("Policy").select_option(label=f"{tenant.name}/bot")
    await expect(verdict).to_have_text("Passes, redacted")
    await expect(page.locator(".outcome")).to_contain_text(f"{factories.MARKUP} [REDACTED:")
    await accessible()
    assert key not in tenant.gateway.log() + tenant.trail()
