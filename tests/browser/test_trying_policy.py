from playwright.async_api import expect

from tests.factories import MARKUP


async def follow(page, *links):
    for link in links:
        await page.get_by_role("link", name=link, exact=True).click()


async def test_a_change_is_tried_then_saved_then_undone(page, sign_in, accessible, tenant, agent):
    for name in ("read", "write"):
        await agent.call(name, {"text": MARKUP})
    await sign_in("admin")
    await follow(page, "Policies", f"{tenant.name}/bot", "Change")
    trying = page.get_by_role("button", name="Try on recent calls")
    await trying.click()
    await expect(page.get_by_role("status")).to_contain_text("No difference in 2 calls.")
    await page.get_by_label("Deny", exact=True).fill("read")
    await trying.click()
    await expect(page.get_by_label("Deny", exact=True)).to_be_focused()

    await page.get_by_label("Deny", exact=True).fill("main/read")
    await page.get_by_label("Treat as read-only").fill("main/write")
    await trying.click()
    await expect(page.get_by_role("status")).to_contain_text("1 newly denied, 1 newly allowed")
    await page.locator(".replay summary", has_text="main/read").click()
    await expect(page.locator(".replay li").first).to_contain_text("<script>alert(1)</script>")
    await accessible()
    assert (await tenant.new_key().call("read")).code is None

    await page.get_by_role("button", name="Save").click()
    await expect(page.get_by_role("status")).to_have_text(f"Saved {tenant.name}/bot.")
    assert (await tenant.new_key().call("read")).code == "OUT_OF_SCOPE"
    await follow(page, f"Revisions of {tenant.name}")
    await page.locator("tbody th a").first.click()
    await expect(page.locator(".diff ins", has_text="main/read")).to_be_visible()
    await follow(page, "The one before")
    await accessible()
    await page.get_by_role("button", name="Restore").click()
    await expect(page.get_by_role("status")).to_contain_text(f"changed policy {tenant.name}/bot")
    assert (await tenant.new_key().call("read")).code is None


async def test_a_restore_is_refused_once_someone_else_has_saved(page, sign_in, tenant, agent):
    tenant.add_agent(deny="main/read")
    await sign_in("admin")
    await follow(page, "Tenants", tenant.name, "revisions")
    await page.locator("tbody th a").nth(1).click()
    restore = page.get_by_role("button", name="Restore")
    await expect(restore).to_be_visible()
    tenant.add_agent(deny="main/*")
    await restore.click()
    await expect(page.get_by_role("alert")).to_contain_text("after you opened this page")
    assert (await tenant.new_key().at("/mcp").call("main__write")).code == "OUT_OF_SCOPE"


async def test_an_auditor_has_a_call_explained(page, sign_in, accessible, tenant, server):
    rule = {"name": "large", "tools": "main/write", "when": "args.n > 5", "then": "ask"}
    flow = {"private": "main/read", "outbound": "main/write"}
    agent = tenant.add_agent(rules=rule, flow=flow, budgets={"requests": 50, "per": "day"})
    await agent.call("read")
    await sign_in("auditor")
    await follow(page, "Agents", f"{tenant.name}/bot", "Explain a call")
    await page.get_by_label("Tool").fill("main/write")
    await page.get_by_label("Arguments").fill("{n: 9}")
    await page.get_by_role("button", name="Explain").click()
    await expect(page.locator(".errorlist")).to_contain_text("not JSON")
    await page.get_by_label("Arguments").fill('{"n": 9}')
    await page.get_by_role("button", name="Explain").click()
    await expect(page.get_by_role("status")).to_contain_text("The rule large asks for a person")
    await accessible()
    assert (server.calls(), await tenant.approvals()) == ([{}], [])
