"""Running the npm packages that package.json pins."""

import asyncio
import os
import shutil
from pathlib import Path
from subprocess import PIPE

from tests.e2e.harness.gateway import Ran

HERE = Path(__file__).parent
PACKAGES = HERE / "node_modules" / "@modelcontextprotocol"
NODE = shutil.which("node")
PATIENCE_SECONDS = 300


def npm_program(name):
    """The command that starts it, whatever the PATH is."""
    return [NODE, str((HERE / "node_modules" / ".bin" / name).resolve())]


async def run(*command, home):
    """`home` keeps a program away from the user's own settings."""
    env = {"PATH": os.environ["PATH"], "HOME": str(home), "NO_COLOR": "1"}
    env["NODE_COMPILE_CACHE"] = str(home / "compiled")
    process = await asyncio.create_subprocess_exec(*command, env=env, stdout=PIPE, stderr=PIPE)
    try:
        out, err = await asyncio.wait_for(process.communicate(), PATIENCE_SECONDS)
    finally:
        if process.returncode is None:
            process.kill()
    return Ran(process.returncode, out.decode(), err.decode())
