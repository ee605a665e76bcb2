"""Rules as bubblewrap's options: a view of the file system, made of mounts."""

import os
from collections.abc import Iterator
from pathlib import Path

from toolregistry.sandbox.paths import ROOT, within
from toolregistry.sandbox.rules import Rules

DEV = Path("/dev")


def options(rules: Rules, cwd: Path) -> list[str]:
    empty = [path for path in rules.hidden if path.is_dir()]
    words: list[str | Path] = [] if rules.network else ["--unshare-net"]
    for option in _view(rules, empty, cwd):
        words += option
    for folder in [*empty, ROOT] if not within(ROOT, [*rules.read, *rules.write]) else empty:
        words += ["--remount-ro", folder]
    return [*map(str, words), "--chdir", str(cwd)]


def _view(rules: Rules, empty: list[Path], cwd: Path) -> Iterator[list[str | Path]]:
    """Outermost first, since a mount covers what was mounted below it."""
    read = [path for path in rules.read if not within(path, rules.write)]
    bound = dict.fromkeys((*read, *rules.code), "--ro-bind")
    bound |= dict.fromkeys(rules.write, "--dev-bind")
    mounts: dict[Path, list[str | Path]] = {path: [how, path, path] for path, how in bound.items()}
    if ROOT not in rules.write:
        mounts[DEV] = ["--dev", DEV]
    mounts.setdefault(DEV, ["--dev-bind", DEV, DEV])
    mounts[DEV][:0] = _rename_blockers(rules)
    for path in rules.hidden:
        if path in empty:
            mounts[path] = ["--tmpfs", path]
        elif within(path, rules.write):
            mounts[path] = ["--ro-bind", os.devnull, path]

    def is_there(path: Path) -> bool:
        return next((step in bound for step in (path, *path.parents) if step in mounts), False)

    made: dict[Path, list[str | Path]] = {
        link: ["--symlink", link.readlink(), link] for link in rules.links if not is_there(link)
    }
    if not is_there(cwd):
        made[cwd] = ["--dir", cwd]
    yield from (option for _, option in sorted((made | mounts).items()))


def _rename_blockers(rules: Rules) -> list[str | Path]:
    """Keeps the folders above Doorward's files from being renamed.

    A folder cannot be renamed while something is mounted on it, in any view. Mounted where the
    server works, these would make `rename` across them fail, so they go in a second view, which
    /dev then covers.
    """
    movable = rules.folders_above(rules.protected)
    movable = [f for f in movable if f != ROOT and os.access(f.parent, os.W_OK)]
    words: list[str | Path] = ["--bind", ROOT, DEV] if movable else []
    for folder in reversed(movable):
        words += ["--tmpfs", DEV / folder.relative_to(ROOT)]
    return words
