"""`doorward stdio` as a client starts it: under the SDK, or line by line."""

import asyncio
import json
from asyncio.subprocess import PIPE
from contextlib import asynccontextmanager

from tests.e2e.harness import PATIENCE_SECONDS
from tests.e2e.harness.agent import IDENTITY
from tests.e2e.harness.gateway import DOORWARD
from tests.servers import LEGACY


def sdk_client(agent, era, *flags, **options):
    from mcp import Client, StdioServerParameters

    arguments = [*DOORWARD[1:], "stdio", agent.gateway.url + agent.path, *flags]
    bridge = StdioServerParameters(
        command=DOORWARD[0], args=arguments, env={"DOORWARD_KEY": agent.key}
    )
    return Client(bridge, mode="legacy" if era == LEGACY else era, cache=None, **options)


class Pipe:
    def __init__(self, process):
        self.process = process

    def write(self, message):
        text = message if isinstance(message, str) else json.dumps(message)
        self.process.stdin.write(f"{text}\n".encode())

    async def line(self):
        return (await asyncio.wait_for(self.process.stdout.readline(), PATIENCE_SECONDS)).decode()

    async def read(self):
        return json.loads(await self.line())

    async def ask(self, message):
        self.write(message)
        return await self.read()

    async def greet(self):
        params = {"protocolVersion": LEGACY, "capabilities": {}, "clientInfo": IDENTITY}
        answer = await self.ask(
            {"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params}
        )
        self.write({"jsonrpc": "2.0", "method": "notifications/initialized"})
        return answer

    async def end(self):
        """Close its input. Returns its exit code, and the rest of its output and of its errors."""
        self.process.stdin.close()
        out, err = await asyncio.wait_for(self.process.communicate(), PATIENCE_SECONDS)
        return self.process.returncode, out.decode(), err.decode()


@asynccontextmanager
async def piped(url, key, *flags, **environ):
    process = await asyncio.create_subprocess_exec(
        *(*DOORWARD, "stdio", url, *flags),
        env={"DOORWARD_KEY": key} | environ,
        stdin=PIPE,
        stdout=PIPE,
        stderr=PIPE,
        limit=2**26,
    )
    try:
        yield Pipe(process)
    finally:
        if process.returncode is None:
            process.kill()
            await process.communicate()
