from playwright.async_api import expect


async def test_the_sign_in_page_is_accessible_with_its_error_too(page, accessible, gateway):
    await page.goto(f"{gateway.url}/admin/")
    await page.locator("input[name=username]").fill("nobody")
    await page.locator("input[type=password]").fill("not the password")
    await page.locator("form button").click()
    await expect(page.get_by_role("alert")).to_be_visible()
    await accessible()
