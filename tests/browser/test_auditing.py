"""An auditor answers questions about real calls."""

import asyncio
import csv

from playwright.async_api import expect

from doorward.operations.audit_maintenance import SHORT_CHAIN


async def refund(tenant, agent, order, verdict):
    await agent.call("write", {"refund": order})
    await tenant.decide(verdict, "Checked with the customer.")
    await agent.call("write", {"refund": order})


async def test_who_approved_a_refund_and_was_the_log_altered_takes_three_clicks(
    page, sign_in, accessible, tenant, server, agent
):
    await refund(tenant, agent, "ORD-1001", "deny")
    await refund(tenant, agent, "ORD-1002", "approve")
    await sign_in("auditor")

    await page.get_by_role("link", name="Audit", exact=True).click()
    await expect(page.get_by_role("searchbox")).to_be_focused()
    await page.keyboard.type("ORD-1002")
    await page.get_by_role("button", name="Search").click()
    await page.wait_for_url("**q=ORD-1002*")
    await page.get_by_role("button", name="Verify chain").click()

    await expect(page.get_by_text(f"The chain of {tenant.name} verifies")).to_be_visible()
    newest = page.locator("tbody tr").first
    await expect(newest).to_contain_text("ORD-1002")
    await expect(newest).to_contain_text(f"approved by {tenant.approver}")
    await expect(page.locator("tbody")).not_to_contain_text("ORD-1001")
    await page.get_by_text("Filter", exact=True).click()
    await accessible()

    await newest.get_by_role("link").click()
    await expect(page.get_by_text("Checked with the customer.")).to_be_visible()
    await expect(page.locator(".guards dd").last).to_have_text("asked for approval")
    await expect(page.locator(".timeline a")).to_have_text(
        ["approval.requested", "call", "approval.approved", "intent", "call"]
    )
    await accessible()

    await page.locator("a[href*='/session/']").click()
    await expect(page.locator(".timeline")).to_contain_text(f"denied by {tenant.approver}")
    await accessible()


async def test_a_long_chain_is_verified_with_a_bar_and_taken_away_with_its_checkpoint(
    page, sign_in, gateway, tenant, server, agent, tmp_path
):
    for _ in range(SHORT_CHAIN // 20):
        await asyncio.gather(*(agent.call("absent") for _ in range(20)))
    await sign_in("auditor")
    await page.get_by_role("link", name="Audit", exact=True).click()

    async def download(button):
        async with page.expect_download() as started:
            await page.get_by_role("button", name=button).click()
        file = await started.value
        await file.save_as(path := tmp_path / file.suggested_filename)
        return path

    await page.get_by_role("button", name="Verify chain").click()
    await expect(page.get_by_role("progressbar", name="Verifying")).to_be_visible()
    await expect(page.get_by_text(f"The chain of {tenant.name} verifies")).to_be_visible()

    checkpoint, lines = await download("Download checkpoint"), await download("Export JSONL")
    count = len(tenant.records())
    await expect(page.get_by_text(f"Records exported: {count:,}.")).to_be_visible()
    said = gateway.run("audit", "verify", "--file", str(lines), "--checkpoint", str(checkpoint))
    assert said.startswith(f"OK: {count} records")
    rows = csv.DictReader((await download("Export CSV")).read_text().splitlines())
    assert len(list(rows)) == count
