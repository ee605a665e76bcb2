"""From an empty installation to a governed call, with no command but `serve`."""

import json
import secrets

import pytest
from playwright.async_api import expect

from tests.credentials import secret_of
from tests.e2e.harness import eventually
from tests.e2e.harness.agent import Agent
from tests.e2e.harness.gateway import Gateway


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    with Gateway(tmp_path_factory.mktemp("gateway")) as running:
        yield running
    assert "Traceback" not in running.log()


@pytest.mark.timeout(600)  # axe runs 24 times
async def test_the_checklist_leads_to_a_governed_call(page, accessible, scripted, gateway):
    server, token, password = scripted(), secret_of("github"), secrets.token_urlsafe()

    async def press(role, name):
        await page.get_by_role(role, name=name).first.click()
        await page.wait_for_load_state()

    await page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    await page.goto(gateway.setup_link())
    await page.get_by_label("Username").fill("olga")
    for field in await page.locator("input[type=password]").all():
        await field.fill(password)
    await press("button", "Create account")
    await expect(page.locator("[aria-current=step]")).to_contain_text("Add a server")
    await accessible()

    await press("link", "Add a server")
    await page.get_by_label("Name", exact=True).fill("shop")
    await page.get_by_label("URL", exact=True).fill(server.spec["url"])
    await press("button", "Add header")
    await page.keyboard.type("Authorization")
    await page.get_by_label("Value").fill(f"Bearer {token}")
    await accessible()
    await page.keyboard.press("Enter")
    await expect(page.get_by_text("Bearer <stored>")).to_be_visible()
    await accessible()

    await press("link", "Review 5 definitions")
    await press("button", "Approve these")
    await press("link", "Create an agent")
    await page.get_by_label("Name", exact=True).fill("helpdesk")
    await accessible()
    await press("button", "Save")
    await press("link", "Doorward")
    await expect(page.locator(".checklist .done")).to_have_count(3)
    await press("link", "Copy the client config")
    await press("button", "Create key")
    await press("button", "Copy config")
    await expect(page.get_by_role("button", name="Copied")).to_be_visible()
    config = json.loads(await page.evaluate("navigator.clipboard.readText()"))
    await accessible()

    entry = config["mcpServers"]["doorward"]
    key = entry["headers"]["Authorization"].removeprefix("Bearer ")
    agent = Agent(gateway, key, entry["url"].removeprefix(gateway.url))
    async with agent.client() as client:
        assert not (await client.call_tool("shop__read", {"n": 1})).is_error
    (call,) = server.received("tools/call")
    assert token in json.dumps(call["headers"])
    assert key not in json.dumps(call)

    await press("link", "Back to default/helpdesk")
    await press("button", "Pause")
    await expect(page.get_by_text("Calls are refused")).to_be_visible()
    await accessible()

    async def paused():
        return (await agent.call("shop__read")).code == "PAUSED"

    await eventually(paused)
    await press("link", "Doorward")
    await expect(page.get_by_text("shop/read").first).to_be_visible()
    await expect(page.locator(".checklist")).to_have_count(0)
