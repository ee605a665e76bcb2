import pytest
from playwright.async_api import expect


async def test_the_sign_in_page_is_accessible_with_its_error_too(page, accessible, gateway):
    await page.goto(f"{gateway.url}/admin/")
    await page.locator("input[name=username]").fill("nobody")
    await page.locator("input[type=password]").fill("not the password")
    await page.locator("form button").click()
    await expect(page.get_by_role("alert")).to_be_visible()
    await accessible()


@pytest.mark.promise(7)
async def test_a_secret_link_is_in_no_referer_for_a_proxy_to_log(page, sign_in, gateway, agent):
    requests = []
    page.on("request", lambda request: requests.append(request))
    await sign_in("approver")
    assert "/set-password/" in requests[0].url
    referers = {request.headers.get("referer") for request in requests}
    assert referers - {None, ""} == {f"{gateway.url}/"}
