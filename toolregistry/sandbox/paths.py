"""Where paths lie in relation to each other, and where their links lead."""

import os
from collections.abc import Iterable
from pathlib import Path

ROOT = Path("/")


def real(path: Path) -> Path:
    """Unlike `Path.resolve`, this does not raise for a loop of links."""
    return Path(os.path.realpath(path))


def within(path: Path, folders: Iterable[Path]) -> bool:
    return any(map(path.is_relative_to, folders))


def outermost(paths: Iterable[Path]) -> list[Path]:
    kept: list[Path] = []
    for path in sorted(paths):
        if not within(path, kept):
            kept.append(path)
    return kept


def links_to(paths: Iterable[Path]) -> list[Path]:
    """Every symbolic link that is followed on the way to these, each in its real folder."""
    links: list[Path] = []
    pending = list(paths)
    for path in pending:
        for step in (path, *path.parents):
            if os.path.islink(step) and (link := real(step.parent) / step.name) not in links:  # noqa: PTH114
                links.append(link)
                pending.append(link.parent / link.readlink())
    return links
