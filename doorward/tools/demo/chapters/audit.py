import json

from doorward.exit_codes import CHECK_FAILED
from doorward.tools.demo import approver
from doorward.tools.demo.setup import TENANT, Demo, doorward


async def play(demo: Demo) -> None:
    say = demo.say
    say.heading("Audit", "Every call is on a hash chain, with who approved what.")
    checkpoint, copy = demo.folder / "checkpoint.json", demo.folder / "edited.jsonl"
    checkpoint.write_text(await doorward("audit", "checkpoint", TENANT))
    export = await doorward("audit", "export", TENANT)
    calls = [
        record
        for record in map(json.loads, export.splitlines())
        if record["event"] == "call" and record["method"] == "tools/call"
    ]
    allowed = [call for call in calls if call["decision"] == "allowed"]
    recorded = sum(call["tool"].startswith("shop/") for call in allowed)
    received = sum(map(len, demo.shop.received.values()))
    say.check(
        f"{len(calls) - len(allowed)} denied and {len(allowed)} allowed calls are on record, "
        f"among them all {received} that the shop received",
        recorded == received,
        f"{recorded} allowed calls to the shop",
    )

    writes = [call for call in allowed if call["approval"]]
    votes = [vote for call in writes for vote in call["approval"]["approvers"]]
    say.check(
        "each write that ran names its approver",
        [vote["user"] for vote in votes] == [approver.NAME] * (2 if demo.repository else 1),
        votes,
    )
    for call, vote in zip(writes, votes, strict=True):
        say.quote(f'#{call["seq"]} {call["tool"]}, by {vote["user"]}: "{vote["reason"]}"')

    verdict = await doorward("audit", "verify", TENANT, "--checkpoint", str(checkpoint))
    say.check("the chain verifies against a signed checkpoint", verdict.startswith("OK"), verdict)

    copy.write_text(export.replace("Arrived late", "Arrived damaged") + "\n")
    verdict = await doorward("audit", "verify", "--file", str(copy), status=CHECK_FAILED)
    say.check("an export with one word changed does not", verdict.startswith("FAILED"), verdict)
    say.quote(verdict.removeprefix("FAILED: "))
