"""A server on the SDK that reads any file under its root, and runs any shell command."""

import subprocess
import sys
from pathlib import Path

from mcp.server import MCPServer

server, root = MCPServer("shell"), Path(sys.argv[1])


@server.tool()
def read(path: str) -> str:
    """Read a file."""
    return (root / path).read_text()


@server.tool()
def run(command: str) -> str:
    """Run a command."""
    done = subprocess.run(command, shell=True, input="", capture_output=True, text=True)
    return f"{done.returncode} {done.stdout}"


if __name__ == "__main__":
    server.run()
