"""Starting and ending a server's process."""

import asyncio
import contextlib
import os
import sysconfig
from asyncio.subprocess import PIPE, Process

from governance import system
from governance.policy.schema import ServerSpec

INHERITED = ("HOME", "LANG", "LC_ALL", "LOGNAME", "PATH", "SHELL", "TMPDIR", "USER")
GRACE_SECONDS = 1


async def start(spec: ServerSpec) -> Process:
    env = {name: os.environ[name] for name in INHERITED if name in os.environ}
    # A server installed beside Doorward is found even when that environment is not activated.
    env["PATH"] = os.pathsep.join([env.get("PATH", os.defpath), sysconfig.get_path("scripts")])
    return await asyncio.create_subprocess_exec(
        spec.command or "",
        *spec.args,
        cwd=spec.cwd,
        env=env | spec.env,
        stdin=PIPE,
        stdout=PIPE,
        stderr=PIPE,
        **system.IN_OWN_GROUP,
    )


async def end(process: Process) -> None:
    """Close its input, then signal its whole group: its children go with it."""
    try:
        if process.stdin:
            process.stdin.close()
        await exited(process, GRACE_SECONDS)
        system.end_group(process.pid)
        await exited(process, GRACE_SECONDS)
    finally:
        system.end_group(process.pid, force=True)


async def exited(process: Process, seconds: float) -> None:
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(process.wait(), seconds)
