"""The scripted agent: the SDK's own client, with refusals read the way a model would."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

import httpx2
from mcp import Client, MCPError
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.dispatcher import ProgressFnT
from mcp.types import TextContent

from governance.jsontext import Json, Object


@dataclass(frozen=True)
class Answer:
    code: str
    """`OK`, `ERROR` for the tool's own failure, or the code of Doorward's refusal."""
    text: str
    details: Object = field(default_factory=dict)
    """A result's structured content, or a refusal's details."""

    @property
    def ok(self) -> bool:
        return self.code == "OK"

    @property
    def categories(self) -> set[str]:
        return {finding["category"] for finding in self.details.get("findings", [])}

    @property
    def findings(self) -> str:
        found = self.details.get("findings", [])
        return ", ".join(f"{finding['rule']} in {finding['location']}" for finding in found)

    def __str__(self) -> str:
        return f"{self.code}: {self.text}"


def exposed(tool: str) -> str:
    """The name on `/mcp` of `server/tool`."""
    return tool.replace("/", "__").replace(".", "_")


class Agent:
    def __init__(self, client: Client) -> None:
        self.client = client

    async def tools(self) -> set[str]:
        return {tool.name for tool in (await self.client.list_tools()).tools}

    async def call(
        self, tool: str, arguments: Object, progress: ProgressFnT | None = None
    ) -> Answer:
        try:
            result = await self.client.call_tool(exposed(tool), arguments, None, progress)
        except MCPError as error:
            return _failure(error.data, error.message)
        text = "".join(block.text for block in result.content if isinstance(block, TextContent))
        if not result.is_error:
            return Answer("OK", text, result.structured_content or {})
        return _failure(json.loads(text) if text.startswith('{"error"') else None, text)


def _failure(refusal: Json, text: str) -> Answer:
    if isinstance(refusal, dict) and "error" in refusal:
        findings = {"findings": refusal.get("findings", [])}
        return Answer(refusal["error"], refusal["message"], findings | refusal["details"])
    return Answer("ERROR", text)


@asynccontextmanager
async def connect(url: str, key: str, mode: str = "auto") -> AsyncIterator[Agent]:
    headers = {"Authorization": f"Bearer {key}"}
    async with httpx2.AsyncClient(headers=headers, timeout=90, trust_env=False) as http:
        transport = streamable_http_client(url, http_client=http, keep_open_on_network_error=True)
        # No cache and no hidden tools/list: the gateway sees just the requests that are scripted.
        async with Client(transport, mode=mode, cache=None, validate_tool_results=False) as client:
            yield Agent(client)
