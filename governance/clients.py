"""The config that points each MCP client at Doorward."""

import json
from typing import NamedTuple

NAME = "doorward"
KEY_VARIABLE = "DOORWARD_KEY"


class Client(NamedTuple):
    label: str
    file: str
    variable: str = ""
    """How its config spells the environment variable `%s` within a text."""
    reads_variables: bool = True


CLIENTS = {
    "claude-code": Client("Claude Code", ".mcp.json", "${%s}"),
    "claude-desktop": Client("Claude Desktop", "claude_desktop_config.json", reads_variables=False),
    "cursor": Client("Cursor", "~/.cursor/mcp.json", "${env:%s}"),
    "vscode": Client("VS Code", ".vscode/mcp.json", "${env:%s}"),
    "codex": Client("Codex", "~/.codex/config.toml"),
    "gemini": Client("Gemini CLI", "~/.gemini/settings.json", "${%s}"),
}


def config_for(client: str, url: str, key: str | None = None, program: str = NAME) -> str:
    """The text for one of `CLIENTS`. With no key, the client reads it from `DOORWARD_KEY`."""
    if client == "claude-desktop":  # It only starts commands.
        bridge = {"command": program, "args": ["stdio", url], "env": {KEY_VARIABLE: key or "KEY"}}
        return json.dumps({"mcpServers": {NAME: bridge}}, indent=2) + "\n"
    if client == "codex":
        bearer = f'bearer_token_env_var = "{KEY_VARIABLE}"'
        if key:
            bearer = f"http_headers = {{ Authorization = {_toml(f'Bearer {key}')} }}"
        return f"[mcp_servers.{NAME}]\nurl = {_toml(url)}\n{bearer}\n"
    address = {"cursor": {"url": url}, "gemini": {"httpUrl": url}}.get(
        client, {"type": "http", "url": url}
    )
    headers = {"Authorization": f"Bearer {key or CLIENTS[client].variable % KEY_VARIABLE}"}
    servers = {NAME: {**address, "headers": headers}}
    return json.dumps({"servers" if client == "vscode" else "mcpServers": servers}, indent=2) + "\n"


def _toml(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
