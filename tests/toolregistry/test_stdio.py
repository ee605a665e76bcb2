import asyncio

import pytest

from governance.net.errors import NotSent
from governance.policy.schema import ServerSpec
from toolregistry.upstream.stdio import StdioTransport
from toolregistry.upstream.target import Target


async def test_a_server_that_dies_before_the_first_request_is_still_quoted():
    script = "exec <&- >&-; sleep 0.1; echo 'no such folder' >&2; exit 3"
    spec = ServerSpec(command="sh", args=["-c", script])
    transport = await StdioTransport.start(Target("acme/files", spec), print)
    while transport.alive:  # noqa: ASYNC110
        await asyncio.sleep(0.01)
    with pytest.raises(NotSent) as refused:
        await transport.send({"jsonrpc": "2.0", "id": 1, "method": "ping"}, {})
    await transport.close()
    assert refused.value.detail == "exit status 3\nno such folder"
