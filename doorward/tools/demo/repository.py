"""A throwaway git repository for mcp-server-git to work on."""

import os
import shutil
import subprocess
import sysconfig
from pathlib import Path

FIRST_COMMIT = "Write down the returns policy"


def missing_program() -> str | None:
    """Whichever of git and its MCP server is not where the gateway would look."""
    path = os.pathsep.join([os.environ.get("PATH", os.defpath), sysconfig.get_path("scripts")])
    if not shutil.which("git"):
        return "git"
    return None if shutil.which("mcp-server-git", path=path) else "mcp-server-git"


class Repository:
    """One commit, and one change that is staged for the next."""

    def __init__(self, path: Path) -> None:
        self.path = path
        path.mkdir()
        self._git("init", "--template=")
        self._git("config", "user.name", "Doorward demo")
        self._git("config", "user.email", "demo@example.com")
        self._stage("Goods may be returned within 14 days.\n")
        self._git("commit", "--message", FIRST_COMMIT)
        self._stage("Goods may be returned within 30 days.\n")

    def commits(self) -> list[str]:
        """Subjects, oldest first, from git itself."""
        return self._git("log", "--reverse", "--format=%s").splitlines()

    def _stage(self, text: str) -> None:
        (self.path / "RETURNS.md").write_text(text)
        self._git("add", "RETURNS.md")

    def _git(self, *arguments: str) -> str:
        env = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        return subprocess.run(
            ["git", *arguments], cwd=self.path, env=env, check=True, capture_output=True, text=True
        ).stdout
