"""The demo's last step: a refund waits for the user to approve or deny it."""

import asyncio
from urllib.parse import urlsplit

from doorward.tools.demo.agent import Answer
from doorward.tools.demo.setup import VISITOR, Demo
from governance.accounts.lookup import find_user
from governance.accounts.signin import LIFETIMES, SIGN_IN, sign_in_url

ORDER = "ORD-1002"
REFUND = {"order_id": ORDER, "amount": 4200, "reason": "Arrived with a cracked lid"}


async def play(demo: Demo, *, scripted: bool) -> None:
    say = demo.say
    say.heading("Your turn", f"The agent wants to refund $42.00 of {ORDER}.")
    async with asyncio.TaskGroup() as tasks:
        call = tasks.create_task(_refund(demo))
        approval = await demo.approver.next_request(call)
        page = urlsplit(approval["url"]).path
        link = await asyncio.to_thread(lambda: sign_in_url(find_user(VISITOR), page))
        if scripted:
            await demo.approver.decide(approval["id"], "approve", "The photo shows the crack")
        else:
            minutes = LIFETIMES[SIGN_IN].seconds // 60
            say.remark(
                f"\n  Approve or deny it. This signs you in, once, within {minutes} minutes:", ""
            )
            say.copyable("Open", link)
            say.remark("\n  To try your own MCP client, over Streamable HTTP:", "")
            say.copyable("URL", f"{demo.gateway.url}/mcp")
            say.copyable("Header", f"Authorization: Bearer {demo.keys['your-client']}")
            say.remark("\n  The agent is waiting for you. Ctrl-C stops the demo.\n")
    answer = call.result()

    # The newest, because a retry after the first one lapsed has asked anew.
    asked = await demo.approver.get("approvals", agent=approval["agent"], tool=approval["tool"])
    votes = asked["results"][0]["votes"]
    ran = demo.shop.received["orders.refund_order"].count(REFUND)
    if votes and votes[0]["approves"]:
        say.check(f"{votes[0]['user']} approved, and the shop got the call once", ran == 1, answer)
        say.quote(f"{ORDER}: $42.00 refunded" if answer.ok else answer.text)
        if scripted:
            refunded = demo.shop.data.orders[ORDER].refunded_cents
            say.check("the shop's books agree", refunded == REFUND["amount"], f"{refunded} cents")
    else:
        what = f"{votes[0]['user']} denied it" if votes else "nobody decided"
        say.check(f"{what}: {answer.code}, and nothing was refunded", not ran, answer)
        say.quote(answer.text)


async def _refund(demo: Demo) -> Answer:
    """Retry whenever a hold ends undecided, as a model is told to."""
    while True:
        answer = await demo.agent.call("shop/orders.refund_order", REFUND)
        if answer.code != "CONFIRMATION_REQUIRED":
            return answer
        await asyncio.sleep(answer.details["retry_after_ms"] / 1000)
