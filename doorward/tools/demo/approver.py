"""The scripted approver, who uses the HTTP API as any other program could."""

import asyncio
from typing import Any, Literal

import httpx

from doorward.tools.demo.narrator import Failed
from governance.jsontext import Object

NAME = "shift-lead"
POLL_SECONDS = 0.05


class Approver:
    def __init__(self, api: httpx.AsyncClient) -> None:
        self.api = api

    async def next_request(self, call: asyncio.Future[Any]) -> Object:
        """The approval that a call in flight is waiting for."""
        while not (waiting := await self.pending()):
            if call.done():
                raise Failed("the call waits for a person", call.result())
            await asyncio.sleep(POLL_SECONDS)
        return waiting[0]

    async def pending(self) -> list[Object]:
        waiting: list[Object] = (await self.get("approvals", status="pending"))["results"]
        return waiting

    async def decide(self, id: str, verdict: Literal["approve", "deny"], reason: str) -> None:
        answer = await self.api.post(f"approvals/{id}/{verdict}", json={"reason": reason})
        _body(answer)

    async def get(self, route: str, **filters: str) -> Object:
        return _body(await self.api.get(route, params=filters))


def _body(answer: httpx.Response) -> Object:
    if not answer.is_success:
        raise Failed(f"the API answers {answer.url.path}", f"{answer.status_code} {answer.text}")
    body: Object = answer.json()
    return body
