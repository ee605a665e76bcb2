import asyncio

from doorward.tools.demo import approver
from doorward.tools.demo.repository import FIRST_COMMIT, missing_program
from doorward.tools.demo.setup import Demo

MESSAGE = "Extend returns to 30 days"


async def play(demo: Demo) -> None:
    say, repository = demo.say, demo.repository
    if repository is None:
        say.heading("Approval", f"Skipped: {missing_program()} is not installed.")
        return
    say.heading("Approval", "On the real mcp-server-git, a read passes and a write waits.")
    where = {"repo_path": str(repository.path)}
    answer = await demo.agent.call("git/git_log", where)
    say.check("git_log passes", answer.ok and FIRST_COMMIT in answer.text, answer)

    async with asyncio.TaskGroup() as tasks:
        arguments = where | {"message": MESSAGE}
        call = tasks.create_task(demo.agent.call("git/git_commit", arguments))
        approval = await demo.approver.next_request(call)
        say.check(
            f'git_commit "{MESSAGE}" waits, and the repository is unchanged',
            approval["arguments"] == arguments and repository.commits() == [FIRST_COMMIT],
            f"{approval['arguments']} waiting, and the commits {repository.commits()}",
        )
        await demo.approver.decide(approval["id"], "approve", "Agreed at the weekly review")
    say.check(
        f"{approver.NAME} approves: the same call goes on, and git has one new commit",
        call.result().ok and repository.commits() == [FIRST_COMMIT, MESSAGE],
        f"{call.result()}, and the commits {repository.commits()}",
    )
    say.quote(call.result().text)
