"""Three real clients behind one interface.

`play(spec, steps, folder)` returns, for each step, the notices and questions that the client's
user would have seen, and then the result or error.
"""

import json
import os
import uuid
from dataclasses import dataclass

import mcp
from mcp import types
from mcp.client.oauth import BearerAuth

from tests.conformance import programs
from tests.servers import LEGACY, MODERN


def answers(folder):
    """What every client says to each kind of question."""
    sampled = {"type": "text", "text": "A trapdoor."}
    return {
        "elicitation/create": {"action": "accept", "content": {"name": "Zoë", "color": "red"}},
        "sampling/createMessage": {"role": "assistant", "content": sampled, "model": "none"},
        "roots/list": {"roots": [{"uri": folder.as_uri(), "name": "Workspace"}]},
    }


@dataclass
class PythonSdk:
    revision: str
    name = "Python SDK"
    brief = False

    async def play(self, spec, steps, folder):
        heard, outcomes = [], []

        def answering(method, kind):
            async def answer(context, params=None):
                heard.append({"method": method, "params": _plain(params) if params else {}})
                return kind.model_validate(answers(folder)[method])

            return answer

        async def log(params):
            heard.append({"method": "notifications/message", "params": _plain(params)})

        async def progress(*values):
            params = dict(zip(("progress", "total", "message"), values, strict=True))
            heard.append({"method": "notifications/progress", "params": params})

        with open(os.devnull, "w") as nowhere:  # noqa: ASYNC230, PTH123
            async with mcp.Client(
                spec.get("url") or mcp.stdio_client(mcp.StdioServerParameters(**spec), nowhere),
                mode="auto" if self.revision == MODERN else "legacy",
                auth=BearerAuth(spec["key"]) if "key" in spec else None,
                cache=None,
                log_level="info",
                logging_callback=log,
                elicitation_callback=answering("elicitation/create", types.ElicitResult),
                sampling_callback=answering("sampling/createMessage", types.CreateMessageResult),
                list_roots_callback=answering("roots/list", types.ListRootsResult),
            ) as client:
                assert "key" not in spec or client.protocol_version == self.revision
                for step in steps:
                    heard.clear()
                    try:
                        last = {"result": _plain(await _send(client, step, progress))}
                    except mcp.MCPError as error:
                        last = {"error": _plain(error.error)}
                    outcomes.append([*heard, last])
        return outcomes


class TypeScriptSdk:
    name, revision, brief = "TypeScript SDK", LEGACY, False

    async def play(self, spec, steps, folder):
        if "key" in spec:
            spec = spec | {"headers": {"Authorization": f"Bearer {spec['key']}"}}
        job = _file(folder, {"spec": spec, "steps": steps, "answers": answers(folder)})
        script = programs.HERE / "typescript_client.js"
        ran = await programs.run(programs.NODE, script, job, home=folder)
        assert ran.code == 0, ran.err
        return json.loads(ran.out)


class Inspector:
    name, revision, brief = "Inspector CLI", LEGACY, True

    async def play(self, spec, steps, folder):
        if "url" in spec:
            headers = {"Authorization": f"Bearer {spec['key']}"} if "key" in spec else {}
            spec = {"type": "streamable-http", "url": spec["url"], "headers": headers}
        config = _file(folder, {"mcpServers": {"it": spec}})
        command = [*programs.npm_program("mcp-inspector"), "--cli", "--quiet"]
        command += ["--config", config, "--server", "it", "--connect-timeout", "0"]
        outcomes = []
        for step in steps:
            ran = await programs.run(*command, "--method", step.method, *_flags(step), home=folder)
            assert ran.code == 0, ran.out + ran.err
            outcomes.append([{"result": json.loads(ran.out)}])
        return outcomes


CLIENTS = (PythonSdk(LEGACY), PythonSdk(MODERN), TypeScriptSdk(), Inspector())


def _send(client, step, progress):
    params = step.params
    match step.method:
        case "tools/call":
            return client.call_tool(**params, progress_callback=progress)
        case "prompts/get":
            return client.get_prompt(**params)
        case "resources/read":
            return client.read_resource(**params)
        case "completion/complete":
            return client.complete(types.PromptReference(**params["ref"]), params["argument"])
    return {
        "tools/list": client.list_tools,
        "prompts/list": client.list_prompts,
        "resources/list": client.list_resources,
        "resources/templates/list": client.list_resource_templates,
    }[step.method]()


def _file(folder, value):
    (file := folder / f"{uuid.uuid4()}.json").write_text(json.dumps(value))
    return file


def _plain(model):
    return model.model_dump(mode="json", by_alias=True, exclude_unset=True)


def _flags(step):
    match step.method, step.params:
        case "tools/call", {"name": name, "arguments": arguments}:
            return ["--tool-name", name, "--tool-args-json", json.dumps(arguments)]
        case "prompts/get", {"name": name, "arguments": arguments}:
            return ["--prompt-name", name, "--prompt-args", *map("=".join, arguments.items())]
        case "resources/read", {"uri": uri}:
            return ["--uri", uri]
    return []
