"""Draws the README's pictures from the demo's data: `python -m tests.browser.screenshots`."""

import asyncio
import os
import shutil
import tempfile
from pathlib import Path

import django
from playwright.async_api import async_playwright, expect

from doorward.tools.demo.gateway import environment
from tests.browser.conftest import NAMES, OFFLINE

IMAGES = Path(__file__).parents[2] / "docs" / "images"


async def draw(folder):
    # These import models.
    from doorward.tools.demo import interactive
    from doorward.tools.demo.chapters import pins
    from doorward.tools.demo.narrator import Narrator
    from doorward.tools.demo.setup import VISITOR, set_up
    from governance.accounts.lookup import find_user
    from governance.accounts.signin import sign_in_url

    async with set_up(Narrator(), folder, 0) as demo, async_playwright() as playwright:
        chromium = next(filter(None, map(shutil.which, NAMES)))
        browser = await playwright.chromium.launch(executable_path=chromium, args=OFFLINE)
        page = await browser.new_page(viewport={"width": 1200, "height": 780})
        await page.goto(await asyncio.to_thread(lambda: sign_in_url(find_user(VISITOR))))
        if "sign" in page.url:
            await page.locator("form button").click()
        await page.get_by_role("link", name="Approvals").first.click()

        for tool in ("get_order", "check_return"):
            await demo.agent.call(f"shop/orders.{tool}", {"order_id": interactive.ORDER})
        calls = {
            "shop/orders.refund_order": interactive.REFUND,
            "git/git_commit": {
                "repo_path": ".",
                "message": "Extend returns to 30 days\n\nAgreed at the weekly\u200b review.",
            },
        }
        held = []
        for tool, arguments in calls.items():
            held.append(asyncio.create_task(demo.agent.call(tool, arguments)))
            await expect(page.locator(".primary").nth(len(held) - 1)).to_be_enabled()
        await page.mouse.move(0, 0)
        await page.set_viewport_size({"width": 1200, "height": 930})
        await page.screenshot(path=IMAGES / "queue.png")
        for approval in await demo.approver.pending():
            await demo.approver.decide(approval["id"], "deny", "Only a picture.")
        await asyncio.gather(*held)

        await pins.play(demo)
        await page.goto(f"{demo.gateway.url}/admin/toolregistry/pin/?status=changed")
        await page.get_by_role("link", name=pins.TOOL).click()
        await page.wait_for_load_state()
        await page.set_viewport_size({"width": 1200, "height": 604})
        await page.screenshot(path=IMAGES / "diff.png")
        await browser.close()


def main():
    with tempfile.TemporaryDirectory() as name:
        own = environment(Path(name) / "home")
        os.environ.clear()
        os.environ.update(own)
        os.environ["LOGNAME"] = "operator"  # The diff names who pinned the tool.
        django.setup()
        asyncio.run(draw(Path(name).resolve()))


if __name__ == "__main__":
    main()
