"""A server that costs almost nothing, so that what stands in front of it can be measured."""

import json
import os
import sys
from functools import cache

from toolregistry.wire import eras

TOOL = {
    "name": "read_notes",
    "description": "Return an order's notes, cut to the given size.",
    "inputSchema": {
        "type": "object",
        "properties": {
            "order_id": {"type": "string", "pattern": "^ORD-[0-9]+$"},
            "bytes": {"type": "integer", "minimum": 1},
        },
        "required": ["order_id", "bytes"],
        "additionalProperties": False,
    },
    "annotations": {"readOnlyHint": True},
}
OTHERS = [TOOL | {"name": f"other_{n}"} for n in range(1, int(os.environ.get("BENCH_TOOLS", 1)))]
UNCACHED = {"ttlMs": 0, "cacheScope": "private"}
CAPABILITIES = {"capabilities": {"tools": {}}}
RESULTS = {
    "server/discover": {"supportedVersions": [eras.MODERN], **CAPABILITIES, **UNCACHED},
    "initialize": {
        "protocolVersion": eras.LEGACY[-1],
        "serverInfo": {"name": "notes", "version": "1"},
        **CAPABILITIES,
    },
    "tools/list": {"tools": [TOOL, *OTHERS], **UNCACHED},
    "ping": {},
}


@cache
def notes(size):
    sentence = "The parcel left the depot on time and was signed for at the door. "
    return (sentence * (size // len(sentence) + 1))[:size]


def answer(request):
    if request["method"] == "tools/call":
        text = notes(request["params"]["arguments"]["bytes"])
        result = {"content": [{"type": "text", "text": text}]}
    elif (result := RESULTS.get(request["method"])) is None:
        return {"error": {"code": -32601, "message": "Method not found"}}
    return {"result": {"resultType": "complete", **result}}


def response(request):
    return json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer(request)})


async def read_body(receive):
    chunks = [await receive()]
    while chunks[-1].get("more_body"):
        chunks.append(await receive())
    return b"".join(chunk.get("body", b"") for chunk in chunks)


async def reply(send, status, body):
    headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})


async def app(scope, receive, send):
    if scope["method"] != "POST":
        await reply(send, 405, b"")
    elif "id" in (request := json.loads(await read_body(receive))):
        await reply(send, 200, response(request).encode())
    else:
        await reply(send, 202, b"")


if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            print(response(request), flush=True)
