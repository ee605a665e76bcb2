from playwright.async_api import expect

from tests.factories import MARKUP


async def test_the_policy_form_previews_patterns_and_marks_a_mistake(
    page, sign_in, accessible, tenant, agent
):
    await sign_in("admin")
    for link in ("Policies", f"{tenant.name}/bot", "Change"):
        await page.get_by_role("link", name=link, exact=True).click()
    matches = page.locator(".matches")
    await expect(matches.locator("li", has_text="main/write")).to_contain_text("asks")
    await page.get_by_label("Deny", exact=True).fill(f"main/write\nmain/{MARKUP}")
    await expect(matches.locator("li", has_text="main/write")).to_contain_text("denied")
    await expect(matches).to_contain_text(f"main/{MARKUP} matches nothing")

    await page.get_by_role("button", name="Add rate limit").click()
    await page.keyboard.type("main/read")
    await page.get_by_label("Calls", exact=True).fill("0")
    await page.get_by_label("In seconds").fill("3600")
    for noun in ("budget", "exception"):
        await page.get_by_role("button", name=f"Add {noun}").click()
    await page.get_by_role("button", name="Save").click()
    await expect(page.get_by_label("Calls", exact=True)).to_be_focused()
    await accessible()

    await page.get_by_label("Calls", exact=True).fill("1")
    await page.get_by_role("button", name="Save").click()
    await expect(page.get_by_role("status")).to_have_text(f"Saved {tenant.name}/bot.")
    agent = tenant.new_key()
    codes = [(await agent.call(tool)).code for tool in ("read", "read", "write")]
    assert codes == [None, "RATE_LIMITED", "OUT_OF_SCOPE"]


async def test_the_later_of_two_editors_sees_what_the_other_saved(
    page, sign_in, accessible, tenant, agent
):
    await sign_in("admin")
    for link in ("Tenants", tenant.name, "Change"):
        await page.get_by_role("link", name=link, exact=True).click()
    await page.get_by_role("button", name="Add budget").click()
    await page.keyboard.type("500")
    tenant.spec["pii_patterns"] = {"BADGE": r"E-\d{6}"}
    tenant.apply()
    await page.get_by_role("button", name="Save").click()
    await expect(page.get_by_role("alert")).to_contain_text("Someone else changed this")
    await expect(page.locator("pre")).to_contain_text("BADGE")
    await expect(page.get_by_label("Requests")).to_have_value("500")
    await accessible()
