"""What one server may reach, in the form that every mechanism reads."""

import json
from pathlib import Path
from typing import NamedTuple

from toolregistry.sandbox.paths import ROOT, within

SERVERS_VARIABLE = "FOR_SERVER_"
"""Goes before each name until the server is confined, so that LD_PRELOAD loads nothing earlier."""


class CannotConfine(Exception):
    """The server is not started. The message is for the operator."""


class Rules(NamedTuple):
    """Every path is real. Where they nest, `hidden` and `code` beat `read` and `write`."""

    read: list[Path]
    write: list[Path]
    hidden: list[Path]
    code: list[Path]
    """Readable, even inside what is hidden, and never writable."""
    home_links: list[Path]
    """Symbolic links that lead to the home. Whoever replaces one gives Doorward another home."""
    links: list[Path]
    """Symbolic links that lead to any of the rest."""
    network: bool = True

    @property
    def narrowed(self) -> bool:
        return ROOT not in self.write

    @property
    def protected(self) -> list[Path]:
        return [*self.hidden, *self.code, *self.home_links]

    @property
    def code_in_home(self) -> list[Path]:
        return [path for path in self.code if within(path.parent, self.hidden)]

    def folders_above(self, paths: list[Path]) -> list[Path]:
        """The folders that hold these, at any depth, and that the server may write in."""
        above = {folder for path in paths for folder in path.parents}
        return sorted(folder for folder in above if within(folder, self.write))

    def dumps(self) -> str:
        return json.dumps(self, default=str)

    @classmethod
    def loads(cls, text: str) -> "Rules":
        *lists, network = json.loads(text)
        return cls._make([*([*map(Path, paths)] for paths in lists), network])
