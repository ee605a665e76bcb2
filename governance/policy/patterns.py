"""Globs over `server/tool`, `server/prompt:NAME` and `server/resource:URI`."""

from collections.abc import Iterable

import re2


class Patterns:
    """A set of globs. `*` is any run of characters, `?` is one; the rest is literal."""

    def __init__(self, globs: Iterable[str]) -> None:
        self.globs = tuple(globs)
        self._regex = re2.compile("(?s)" + "|".join(map(_translate, self.globs)))

    def __contains__(self, subject: str) -> bool:
        return bool(self.globs and self._regex.fullmatch(_well_formed(subject)))

    def may_match_under(self, server: str) -> bool:
        """Whether any subject of this server could match."""
        return any(_may_start_with(glob, f"{server}/") for glob in self.globs)


def _well_formed(text: str) -> str:
    return text.encode(errors="replace").decode()


def _translate(glob: str) -> str:
    wildcards = {"*": ".*", "?": "."}
    return "".join(wildcards.get(char) or re2.escape(char) for char in _well_formed(glob))


def _may_start_with(glob: str, prefix: str) -> bool:
    server, slash, _ = glob.partition("/")
    if slash:
        return prefix in Patterns([f"{server}/"])
    return prefix.startswith(glob.partition("*")[0].partition("?")[0])
